"""Clusters of units, and through them of rows."""

import copy
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClusterMixin
from sklearn.metrics import silhouette_score

from flashsom import _core, tallies
from flashsom.clustering.ward import KMeans, Ward
from flashsom.clustering.watershed import Watershed
from flashsom.fitted_map import FittedMap
from flashsom.gpu_arrays import to_host
from flashsom.pairwise import between_rows
from flashsom.som import SOM
from flashsom.sources import Chunk, Source, open_source
from flashsom.sources.source import Job
from flashsom.wrapper import MapWrapper, map_of

METHODS = ("ward", "kmeans", "watershed")
_MOST_CHOSEN = 30
_SILHOUETTE_ROWS = 600


class SOMClustering(ClusterMixin, MapWrapper):  # type: ignore[misc]
    """Clusters a map's units in scaled space, and gives each row its winner's cluster.

    Args:
        som: the map, which is cloned and trained. `None` is `SOM()`.
        n_clusters: `None` chooses the count, up to 30.
        method: `"ward"` or `"kmeans"` for compact clusters, or `"watershed"` for the basins of
            the U-matrix, which may have any shape.
        prefit: whether `som` is trained already. `fit(None)` then lets the units stand for rows.
        random_state: if given, replaces the map's. Clustering the units is not random.

    Attributes:
        som_: the trained map.
        n_clusters_: the count, with any clusters that hold no rows. Those are numbered last.
        unit_labels_: `(rows, cols)`: each unit's cluster.
        labels_: each training row's cluster, or -1 for a row that takes no part.
    """

    n_clusters_: int
    unit_labels_: NDArray[np.int64]
    labels_: NDArray[np.int64]

    def __init__(
        self,
        som: SOM | None = None,
        n_clusters: int | None = None,
        method: str = "ward",
        prefit: bool = False,
        random_state: Any = None,
    ) -> None:
        self.som = som
        self.n_clusters = n_clusters
        self.method = method
        self.prefit = prefit
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train the map unless `prefit`, and cluster its units."""
        self._check_parameters()
        X = to_host(X)
        if self.prefit:
            # The copy shares the weights, and keeps them if the original is trained again.
            som = copy.copy(map_of(self.som))
        else:
            som = self._untrained().fit(X, sample_weight=sample_weight)
        fitted = som.map_
        if X is None:
            source = open_source(fitted.flat_weights, device=som.device, n_jobs=som.n_jobs)
        else:
            source = som._source(X, sample_weight)
        winners = np.asarray(fitted.predict(source) if self.prefit else som.labels_)
        weights = np.where(winners >= 0, 1.0 if source.weights is None else source.weights, 0)
        mass = np.bincount(winners + 1, weights, fitted.grid.units + 1)[1:].astype(np.float64)
        if not mass.any():
            raise ValueError("No row of X takes part: nothing is observed.")
        clusters = _numbered(self._cluster(fitted, source, weights, mass), mass)
        return self._adopt(
            som,
            n_clusters_=int(clusters.max()) + 1,
            unit_labels_=clusters.reshape(fitted.grid.shape),
            labels_=np.append(clusters, -1)[winners],
        )

    def predict(self, X: Any) -> Any:
        """Each row's cluster, or -1 for a row that takes no part."""
        return self._source(X).collect(self._assign, (), np.int64)

    def hits(self, X: Any, by: Any = None) -> Any:
        """Rows in each cluster; with a group for each row, a DataFrame of groups × clusters."""
        X, by = map_of(self)._labelled(X, by)
        if by is None:
            return tallies.hits(self._source(X), self._assign, self.n_clusters_)
        return tallies.hits_by(self._source(X), self._assign, self.n_clusters_, by, "cluster")

    def aggregate(
        self, X: Any, values: Any = None, stat: tallies.Statistic = "mean"
    ) -> NDArray[np.float64]:
        """`(clusters, ...)`: a statistic of each cluster's rows, as in `SOM.aggregate`."""
        X, values = map_of(self)._labelled(X, values)
        return tallies.aggregate(self._source(X), self._assign, self.n_clusters_, values, stat)

    def __sklearn_clone__(self) -> Any:
        twin = super().__sklearn_clone__()
        if self.prefit:
            twin.som = copy.copy(self.som)
        return twin

    @property
    def _assign(self) -> Job[NDArray[np.int64]]:
        return partial(_look_up, self.som_.map_, np.append(self.unit_labels_, -1))

    def _check_parameters(self) -> None:
        if self.method not in METHODS:
            choices = ", ".join(map(repr, METHODS))
            raise ValueError(f"method must be one of {choices}, but got {self.method!r}.")
        count = self.n_clusters
        whole = isinstance(count, Integral) and not isinstance(count, bool)
        if count is not None and not (whole and count >= 1):
            raise ValueError(
                f"n_clusters must be None or a whole number of at least 1, but got {count!r}."
            )

    def _cluster(
        self,
        fitted: FittedMap,
        source: Source,
        weights: NDArray[np.float64],
        mass: NDArray[np.float64],
    ) -> NDArray[np.int32]:
        count, device = self.n_clusters, source.device
        if count and count > fitted.grid.units:
            raise ValueError(
                f"n_clusters={count} is more than the map's {fitted.grid.units} units. "
                "Use fewer clusters or a larger shape."
            )
        if self.method == "watershed":
            basins = Watershed(fitted, device, mass)
            return basins.cut(count or basins.natural_count(_MOST_CHOSEN))
        tree = (Ward if self.method == "ward" else KMeans)(fitted, device)
        if count:
            return tree.cut(count)
        distances, winners = between_rows(fitted, device, _sample(source, weights))
        cuts = map(tree.cut, range(1, min(_MOST_CHOSEN, fitted.grid.units) + 1))
        return max(cuts, key=lambda clusters: _silhouette(distances, clusters[winners]))


def _sample(source: Source, weights: NDArray[np.float64]) -> Chunk:
    """Rows from across the data, as often as their weight: a few whole weights repeat exactly."""
    ends = np.cumsum(weights)
    count = min(_SILHOUETTE_ROWS, max(round(ends[-1]), np.count_nonzero(weights)))
    marks = (np.arange(count) + np.random.default_rng(0).random(count)) * (ends[-1] / count)
    return source.take(np.searchsorted(ends, marks))


def _silhouette(distances: NDArray[np.float64], labels: NDArray[np.int32]) -> float:
    """Rounded, so that the same partition of the rows is a tie, which fewer clusters win."""
    if not 1 < len(np.unique(labels)) < len(labels):
        return 0.0
    return round(float(silhouette_score(distances, labels, metric="precomputed")), 9)


def _numbered(clusters: NDArray[np.int32], mass: NDArray[np.float64]) -> NDArray[np.int64]:
    """Clusters that hold rows first, and otherwise in the order of their first units."""
    _, first_units, codes = np.unique(clusters, return_index=True, return_inverse=True)
    order = np.lexsort((first_units, np.bincount(codes, mass) == 0))
    return np.argsort(order)[codes]


def _look_up(
    fitted: FittedMap, table: NDArray[np.int64], device: _core.Device, chunk: Chunk
) -> NDArray[np.int64]:
    return table[fitted.chunk_units(device, chunk)]
