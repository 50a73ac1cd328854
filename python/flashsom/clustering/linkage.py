"""Clusters from the distances between units alone: the usual linkages, k-means and consensus."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy, vq
from scipy.spatial.distance import squareform
from sklearn.cluster import ward_tree
from sklearn.metrics import euclidean_distances

from flashsom.analysis.unit_graph import Links, adjacency, components
from flashsom.clustering.occupied import OccupiedUnits
from flashsom.system.memory import require_memory

# A table of all pairs takes units² time and memory. With more units than this, Ward's clusters
# merge only where they hold neighbours on the map or near units in the data.
_MOST_FREE_UNITS = 3000
_NEAREST = 8
# FlowSOM's values.
_RESAMPLES = 100
_RESAMPLED_SHARE = 0.9


def cut(tree: Links, count: int) -> NDArray[np.int32]:
    """Each node's cluster, once a spanning tree has lost its first `count - 1` links."""
    return components(tree[:, count - 1 :], tree.shape[1] + 1)


def agglomerate(method: str, occupied: OccupiedUnits, count: int) -> NDArray[np.int32]:
    """One of SciPy's linkages."""
    return _link(method, _distances(occupied), count)


def ward(occupied: OccupiedUnits, count: int) -> NDArray[np.int32]:
    if len(occupied) <= _MOST_FREE_UNITS:
        return agglomerate("ward", occupied, count)
    allowed = adjacency(occupied.links(_NEAREST), len(occupied))
    return _cut_merges(ward_tree(occupied.points(), connectivity=allowed)[0], count)


def kmeans(occupied: OccupiedUnits, count: int) -> NDArray[np.int32]:
    """Ward's clusters are a better start than random ones, and make the result the same each time.

    This is SciPy's k-means, since scikit-learn's uses OpenMP, which hangs after a fork.
    """
    points, start = occupied.points(), ward(occupied, count)
    centers = np.array([points[start == i].mean(axis=0) for i in range(count)])
    labels: NDArray[np.int32] = vq.vq(points, vq.kmeans(points, centers, thresh=1e-7)[0])[0]
    # Units that coincide leave k-means with too few clusters.
    return labels if len(np.unique(labels)) == count else start


def consensus(occupied: OccupiedUnits, count: int) -> NDArray[np.int32]:
    """Average linkage by how seldom two units share a cluster, over resamples that hold both."""
    distances, units = _distances(occupied), len(occupied)
    size = max(count, int(_RESAMPLED_SHARE * units))
    together, drawn = np.zeros((2, units, units), np.uint8)
    random = np.random.default_rng(0)
    for _ in range(_RESAMPLES):
        chosen = np.sort(random.choice(units, size, replace=False))
        labels = np.full(units, -1)
        labels[chosen] = _link("average", distances[chosen][:, chosen], count)
        both = np.outer(labels >= 0, labels >= 0)
        drawn += both
        together += both & (labels[:, None] == labels)
    return _link("average", 1 - together / np.maximum(drawn, 1), count)


def _distances(occupied: OccupiedUnits) -> NDArray[np.float64]:
    purpose = f"Comparing {len(occupied):,} units in pairs"
    require_memory(32 * len(occupied) ** 2, purpose, "Use method='graph', or a smaller map.")
    # A matrix product is many times faster than SciPy's own distances on wide data.
    distances: NDArray[np.float64] = euclidean_distances(occupied.points())
    return distances


def _link(method: str, distances: NDArray[np.float64], count: int) -> NDArray[np.int32]:
    return _cut_merges(hierarchy.linkage(squareform(distances, checks=False), method)[:, :2], count)


def _cut_merges(children: NDArray[Any], count: int) -> NDArray[np.int32]:
    """Merge i joins two children into node `leaves + i`. All but the last `count - 1` are made."""
    leaves = len(children) + 1
    made = np.ravel(children[: leaves - count])
    links = np.array([leaves + np.arange(len(made)) // 2, made], np.intp)
    return components(links, 2 * leaves - count)[:leaves]
