"""The words that each of a map's parameters takes. The core lists those that it implements."""

from flashsom import _core

CHOICES = {
    "lattice": _core.LATTICES,
    "boundary": _core.BOUNDARIES,
    "neighborhood": _core.NEIGHBORHOODS,
    "metric": _core.METRICS,
    "algorithm": ("batch", "online"),
    "init": _core.INITS,
    "scale": ("std", "range"),
}
CLUSTER_METHODS = ("graph", "ward", "kmeans", "watershed", "average", "complete", "consensus")
# The metrics that compare rows as directions, and those of them that first subtract a row's mean.
ANGULAR = _core.ANGULAR_METRICS
CENTERED = _core.CENTERED_METRICS
