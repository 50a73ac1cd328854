"""Pictures of a fitted map. Each returns its Axes, or a Figure of panels, and shows nothing."""

from flashsom.plot.codebook import codes
from flashsom.plot.data_space import mesh
from flashsom.plot.glyphs import pies
from flashsom.plot.mosaic import images
from flashsom.plot.progress import history
from flashsom.plot.regions import clusters, labels
from flashsom.plot.rows import embedding, trajectory
from flashsom.plot.shaded import components, heatmap, hits, umatrix

__all__ = [
    "clusters",
    "codes",
    "components",
    "embedding",
    "heatmap",
    "history",
    "hits",
    "images",
    "labels",
    "mesh",
    "pies",
    "trajectory",
    "umatrix",
]
