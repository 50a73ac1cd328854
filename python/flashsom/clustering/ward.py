"""Compact clusters of units: Ward's tree, and k-means from a cut of it."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import ward
from scipy.cluster.vq import kmeans, vq
from scipy.spatial.distance import squareform
from sklearn.cluster import ward_tree
from sklearn.metrics import euclidean_distances

from flashsom import _core
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk
from flashsom.unit_graph import adjacency, components, lattice_links, links_to, nearest_members

# The free tree takes units² time and memory. On a larger map, clusters merge only where they
# hold neighbours on the map or near units in the data.
_MOST_FREE_UNITS = 3000
_NEAREST = 8


class Ward:
    def __init__(self, fitted: FittedMap, device: _core.Device) -> None:
        self._points = _scaled_units(fitted, device)
        units = fitted.grid.units
        if units > _MOST_FREE_UNITS:
            nearest = nearest_members(fitted, device, np.arange(units), _NEAREST + 1)
            links = np.hstack([lattice_links(fitted.grid), links_to(nearest)])
            children = ward_tree(self._points, connectivity=adjacency(links, units))[0]
        else:
            # A matrix product is many times faster than SciPy's own distances on wide data.
            distances = squareform(euclidean_distances(self._points), checks=False)
            children = ward(distances)[:, :2] if units > 1 else []
        # Merge i makes node units + i, with a link to each of its two children.
        parents = np.arange(units, 2 * units - 1).repeat(2)
        self._merges = np.array([parents, np.ravel(children)], np.intp)

    def cut(self, count: int) -> NDArray[np.int32]:
        """Each unit's cluster."""
        units = len(self._points)
        return components(self._merges[:, : 2 * (units - count)], 2 * units - count)[:units]


class KMeans(Ward):
    """Ward's clusters are a better start than random ones, and make the result the same each time.

    This is SciPy's k-means, since scikit-learn's uses OpenMP, which hangs after a fork.
    """

    def cut(self, count: int) -> NDArray[np.int32]:
        start = super().cut(count)
        if count == 1:
            return start
        centers = np.array([self._points[start == i].mean(axis=0) for i in range(count)])
        centers = kmeans(self._points, centers, thresh=1e-7)[0]
        labels: NDArray[np.int32] = vq(self._points, centers)[0]
        # Units that coincide leave k-means with too few clusters.
        return labels if len(np.unique(labels)) == count else start


def _scaled_units(fitted: FittedMap, device: _core.Device) -> NDArray[np.float64]:
    """The units as distances see them, centred and of size 1, in no more columns than units."""
    space, units = fitted.space, fitted.grid.units
    prepared = device.gather(Chunk(fitted.flat_weights).rows(device, space), np.arange(units))
    points = np.nan_to_num(prepared * space.factors)
    points -= points.mean(axis=0)
    points /= np.abs(points).max() or 1
    if points.shape[1] > units:
        spreads, axes = np.linalg.eigh(points @ points.T)
        points = axes * np.sqrt(spreads.clip(0))
    return points
