"""The estimator that clusters a map's units, by any of the methods beside it."""

import copy
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClusterMixin, clone

from flashsom import _core
from flashsom.analysis import tallies
from flashsom.analysis.summaries import BinnedRows
from flashsom.analysis.training_errors import with_errors
from flashsom.choices import CLUSTER_METHODS
from flashsom.clustering import graph, linkage, votes
from flashsom.clustering.names import named, renamed
from flashsom.clustering.occupied import OccupiedUnits
from flashsom.clustering.watershed import watershed_tree
from flashsom.fitted_map import ClusterTree, FittedMap
from flashsom.help_text import documented
from flashsom.messages import Message, Option
from flashsom.readers.objects import is_field
from flashsom.som import SOM
from flashsom.som_access import source_for
from flashsom.som_summaries import aggregated, binned, split_columns
from flashsom.sources import Chunk, open_source
from flashsom.sources.gpu_arrays import to_host
from flashsom.storage.archive import Arrays
from flashsom.training.hits import count_hits
from flashsom.wrapper import MapWrapper, map_of

if TYPE_CHECKING:
    import pandas as pd

# Each gives a cluster for each occupied unit, given their count.
_CUTS: dict[str, Callable[[OccupiedUnits, int], NDArray[np.int32]]] = {
    "ward": linkage.ward,
    "kmeans": linkage.kmeans,
    "watershed": lambda occupied, count: linkage.cut(watershed_tree(occupied), count),
    "average": partial(linkage.agglomerate, "average"),
    "complete": partial(linkage.agglomerate, "complete"),
    "consensus": linkage.consensus,
}


@documented
class SOMClustering(ClusterMixin, MapWrapper):  # type: ignore[misc]
    """Clusters of a map's units, and through them of the rows.

    It trains a map, groups its units, and gives each row the cluster of its best-matching unit.
    Only units that win rows are clustered, so every cluster holds rows. An empty unit takes the
    cluster of the nearest of them. `X` is anything that `SOM` takes.

    Parameters
    ----------
    $untrained
    n_clusters : int, optional
        The number of clusters, at most that of the units that win rows. By default every named
        method takes the count at which the `"graph"` method's clusters are most clearly apart.
        Treat that count as a first look, since it is unstable where groups touch.
    method : str or scikit-learn clusterer, default="graph"
        How the units are grouped. None of the named methods is random.

        - `"graph"` joins units that many rows lie between. It finds clusters of any shape and size,
          including small cell populations.
        - `"ward"` finds compact clusters of similar size, by Ward's linkage. It also divides data
          that has no gaps into even parts.
        - `"kmeans"` refines Ward's clusters by k-means.
        - `"average"` and `"complete"` are those linkages. Average linkage gives outliers clusters
          of their own.
        - `"consensus"` makes metaclusters as FlowSOM does. It clusters 100 resamples of 90% of the
          units by average linkage, and then links the units by how often they shared a cluster.
        - `"watershed"` finds the basins of the U-matrix. It spends no cluster on an outlier.
        - A scikit-learn clusterer is cloned and fitted to the scaled units, with `n_clusters` if
          you give one. What it calls noise has the cluster -1.
    prefit : bool, default=False
        Whether `som` is trained already. It is then used as it is, so another count costs little.
    $random_state

    Attributes
    ----------
    som_ : SOM
        The trained map.
    n_clusters_ : int
        The number of clusters.
    cluster_names_ : ndarray of shape (n_clusters,)
        The names, in the order of every table and array. They are numbers from 0, in the order of
        the clusters' first units, or what `relabel` has given.
    labels_ : ndarray of shape (n_samples,)
        Each training row's cluster, equal to `predict(X)`.
    unit_labels_ : ndarray of shape (rows, cols)
        The name of each unit's cluster.
    unit_codes_ : ndarray of shape (rows, cols)
        The place of that name in `cluster_names_`, or -1 for noise.
    $features_in

    Notes
    -----
    Where several counts are clear, the largest is chosen. It can reach one cluster for every five
    rows, but a count above twice the square root of the occupied units is taken only if it is very
    clear. Data that only repeats up to ten distinct rows, or one-hot rows, gets a cluster for each,
    unless they fall clearly into larger groups.

    The linkages, k-means and the consensus use the Euclidean distance between the scaled units, or
    between their directions under `"cosine"` and `"correlation"`. They compare all pairs of units,
    and the consensus does so a hundred times, so it suits small maps. With more than 3,000 occupied
    units, Ward merges only clusters that hold neighbours on the map, or a unit and one of its 8
    nearest in the data.

    The watershed floods a landscape whose height is the distance between neighbouring units, in the
    map's metric. Each unit is also linked to its 4 nearest in the data, so that a cluster which the
    map has torn stays one. Where two lakes meet, the volume (rows × depth) of the smaller one rates
    the border between them, and the borders that are rated highest are kept.

    Examples
    --------
    >>> import flashsom
    >>> from sklearn.datasets import load_wine
    >>> X = load_wine(as_frame=True).data
    >>> clusters = flashsom.SOMClustering(flashsom.SOM(scale="std"), n_clusters=3).fit(X)
    >>> clusters.describe(X).columns[:3].tolist()
    ['rows', 'share', 'alcohol']
    >>> named = clusters.relabel({0: "a", 1: "b", 2: "b"})
    >>> named.cluster_names_.tolist()
    ['a', 'b']
    """

    _KIND = "clustering"
    _LEARNED = ("unit_codes", "cluster_names")

    n_clusters_: int
    cluster_names_: NDArray[Any]
    unit_labels_: NDArray[Any]
    unit_codes_: NDArray[np.int64]
    labels_: NDArray[Any]

    def __init__(
        self,
        som: SOM | None = None,
        n_clusters: int | None = None,
        method: str | ClusterMixin = "graph",
        prefit: bool = False,
        random_state: Any = None,
    ) -> None:
        self.som = som
        self.n_clusters = n_clusters
        self.method = method
        self.prefit = prefit
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train the map, unless `prefit`, and cluster its units.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or None
            The rows, in any form that `SOM` takes. With `prefit`, `None` uses what the map keeps of
            its rows, and `labels_` then has an entry for each unit.
        $ignored
        $sample_weight

        Returns
        -------
        SOMClustering
            This estimator, fitted.

        Notes
        -----
        With the default method, what `fit(None)` gives depends on where the map comes from.

        - A map from `flashsom train`, or the `som_` of a clustering by the graph method, keeps the
          order of all merges. It gives the same clusters as its rows would.
        - A map from any other training, including Dask and `partial_fit`, keeps each unit's hits.
          (In a stream, earlier hits fade as their unit moves.) Its clusters are less exact, since
          the units stand in for their rows.
        - A map from `SOM.from_weights` or another program's file keeps nothing, even after
          `partial_fit`. It gives Ward's clusters of all units, some of which may hold no rows.
        """
        self._check_parameters()
        X = to_host(X)
        if self.prefit:
            # The copy shares the weights, and keeps them if the original is trained again.
            som = copy.copy(map_of(self.som))
        else:
            som = self._untrained().fit(X, sample_weight=sample_weight)
        return self._fit_units(som, X, sample_weight, None if self.prefit else som.labels_)

    def _fit_units(self, som: SOM, X: Any, sample_weight: ArrayLike | None, winners: Any) -> Self:
        """`winners` are those of the rows, or `None` if they have yet to be found."""
        fitted = som.map_
        if X is None:
            source = open_source(fitted.flat_weights, device=som.device, n_jobs=som.n_jobs)
        else:
            source = source_for(som, X, sample_weight)
        winners = np.asarray(fitted.predict(source) if winners is None else winners)
        method = self.method
        if X is None and fitted.hits is None and method == "graph":
            # Without hits, the empty units between clusters would join them.
            method = "ward"
        if X is not None or fitted.hits is None:
            fitted = fitted.with_hits(count_hits(winners, source.weights, fitted.grid.units))
        if fitted.hits is None:
            raise ValueError("No row of X takes part: nothing is observed.")
        occupied, tree = OccupiedUnits(fitted, source.device), fitted.cluster_tree
        self._check_count(occupied)
        own_count = self.n_clusters is None and isinstance(method, str)
        if tree is None and (own_count or method == "graph"):
            cast = (
                votes.of_units(occupied) if X is None else votes.of_rows(occupied, source, winners)
            )
            tree = graph.cluster_tree(occupied, cast)
        if X is not None:
            som.map_ = with_errors(fitted.with_hits(fitted.hits, tree), source)
        clusters = _numbered(_cluster(occupied, method, self.n_clusters, tree)[occupied.nearest])
        codes, names = clusters.reshape(fitted.grid.shape), np.arange(clusters.max() + 1)
        labels = np.append(clusters, -1)[winners]
        return self._restore(som, {"unit_codes": codes, "cluster_names": names, "labels": labels})

    def predict(self, X: Any) -> Any:
        """Give each row the cluster of its best-matching unit.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (n_samples,)
            Names from `cluster_names_`. Noise, and a row without a unit, have -1, or `None` if the
            names are text.
        """
        som, table = map_of(self), named(self.cluster_names_, self._codes)
        return source_for(som, X).collect(partial(_look_up, som.map_, table), (), table.dtype)

    def relabel(self, mapping: Any) -> Self:
        """Name clusters, and merge those that are given the same name.

        Parameters
        ----------
        mapping : dict or Series
            From clusters to their new names, which are text or whole numbers from 0. A cluster that
            it leaves out keeps its name. If any name is text, all are: cluster 3 is then `"3"`, and
            a later mapping may call it either.

        Returns
        -------
        SOMClustering
            A new fitted clustering on the same map. This one is unchanged. Numbers are sorted, and
            text keeps the order of the old clusters. Fitting it again forgets the names.
        """
        import pandas as pd

        som = copy.copy(map_of(self))
        names, places = renamed(self.cluster_names_, mapping)
        codes = np.append(places, -1)
        learned = {"unit_codes": codes[self.unit_codes_], "cluster_names": names}
        if hasattr(self, "labels_"):
            labels = pd.Index(self.labels_, dtype=self.labels_.dtype, copy=False)
            found = pd.Index(self.cluster_names_, dtype=labels.dtype).get_indexer(labels)
            learned["labels"] = named(names, codes)[found]
        twin: Self = clone(self)
        return twin._restore(som, learned)

    def describe(self, X: Any, by: Any = None) -> "pd.DataFrame":
        """Tabulate each cluster's size and typical values.

        Parameters
        ----------
        $X
        $by

        Returns
        -------
        DataFrame
            A line for each cluster: its `rows`, its `share` of the rows in all clusters, and each
            column's exact median in the file's units, or a category's commonest value. With `by`,
            there is a line for every group and cluster, and `share` is of the group's rows. A
            feature called `rows` or `share` becomes `rows (feature)` or `share (feature)`.
        """
        X, by = split_columns(map_of(self), to_host(X), by)
        return self._by_cluster(X).describe(by)

    def hits(self, X: Any, by: Any = None) -> Any:
        """Count the rows in each cluster.

        Parameters
        ----------
        $X
        $by

        Returns
        -------
        ndarray of shape (n_clusters,), or DataFrame
            In the order of `cluster_names_`. With `by`, a DataFrame of groups × clusters.
        """
        X, by = split_columns(map_of(self), X, by)
        return self._by_cluster(X).hits(by)

    def aggregate(
        self, X: Any, values: Any = None, stat: tallies.Statistic = "mean", by: Any = None
    ) -> Any:
        """Compute a statistic of each cluster's rows.

        Parameters
        ----------
        $X
        $values
        $stat
        $by

        Returns
        -------
        ndarray of shape (n_clusters, ...), or DataFrame
            In the order of `cluster_names_`. With `by`, a DataFrame with a line for every group and
            cluster. The units are those of `SOM.aggregate`.
        """
        som, sizes = map_of(self), {"cluster": self.n_clusters_}
        result = aggregated(som, self._by_cluster, sizes, X, values, stat, by)
        if is_field(result):
            return result.assign_coords({result.dims[0]: self.cluster_names_})
        return result

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Older pickles have only numbers."""
        if "n_clusters_" in state:
            numbers = np.arange(state["n_clusters_"])
            state = {"unit_codes_": state["unit_labels_"], "cluster_names_": numbers} | state
        super().__setstate__(state)

    def __sklearn_clone__(self) -> Any:
        twin = super().__sklearn_clone__()
        if self.prefit:
            twin.som = copy.copy(self.som)
        return twin

    @property
    def _codes(self) -> NDArray[np.int64]:
        """One for each unit, and a last one for unit -1."""
        return np.append(self.unit_codes_, -1)

    def _by_cluster(self, X: Any) -> BinnedRows:
        som = map_of(self)
        assign = partial(_look_up, som.map_, self._codes)
        return binned(som, X, assign, self.cluster_names_, "cluster")

    def _restore(self, som: SOM, learned: Arrays) -> Self:
        names = learned["cluster_names"]
        derived: dict[str, Any] = {
            "n_clusters": len(names),
            "unit_labels": named(names, learned["unit_codes"]),
        }
        return super()._restore(som, learned | derived)

    def _check_parameters(self) -> None:
        method, count = self.method, self.n_clusters
        if not (
            method in CLUSTER_METHODS if isinstance(method, str) else hasattr(method, "fit_predict")
        ):
            raise ValueError(
                f"method must be one of {', '.join(map(repr, CLUSTER_METHODS))}, or a "
                f"scikit-learn clusterer, but got {method!r}."
            )
        whole = isinstance(count, Integral) and not isinstance(count, bool)
        if count is not None and not (whole and count >= 1):
            raise ValueError(
                f"n_clusters must be None or a whole number of at least 1, but got {count!r}."
            )
        if not isinstance(method, str):
            _with_count(method, count)

    def _check_count(self, occupied: OccupiedUnits) -> None:
        if self.n_clusters and self.n_clusters > len(occupied):
            raise ValueError(
                Message(
                    Option("n_clusters", int(self.n_clusters)),
                    " is too many: each cluster needs a unit that wins rows, and of the map's "
                    f"{len(occupied.nearest)} units {len(occupied)} do. Use fewer clusters, or a "
                    "larger shape.",
                )
            )


def fit_to_training_rows(clustering: SOMClustering, X: Any) -> SOMClustering:
    """`fit` with `prefit`, less its search: `X` is what the map has just been trained on."""
    som = copy.copy(map_of(clustering.som))
    return clustering._fit_units(som, X, None, som.labels_)


def _cluster(
    occupied: OccupiedUnits, method: Any, count: int | None, tree: ClusterTree | None
) -> NDArray[np.integer]:
    """Each occupied unit's cluster."""
    if not isinstance(method, str):
        return np.asarray(_with_count(method, count).fit_predict(occupied.scaled()))
    count = count or (tree.n_clusters if tree else 1)
    if count == 1:
        return np.zeros(len(occupied), np.int32)
    if tree and method == "graph":
        return linkage.cut(tree.links, count)
    return _CUTS[method](occupied, count)


def _with_count(clusterer: Any, count: int | None) -> Any:
    twin = clone(clusterer)
    if count is None:
        return twin
    if "n_clusters" not in twin.get_params():
        raise ValueError(f"{clusterer!r} has no parameter n_clusters. Use n_clusters=None.")
    return twin.set_params(n_clusters=count)


def _numbered(clusters: NDArray[np.integer]) -> NDArray[np.int64]:
    """From 0 in the order of their first units. Noise stays -1."""
    numbers, known = np.full(len(clusters), -1, np.int64), clusters >= 0
    _, first_units, codes = np.unique(clusters[known], return_index=True, return_inverse=True)
    numbers[known] = np.argsort(np.argsort(first_units))[codes]
    return numbers


def _look_up(
    fitted: FittedMap, table: NDArray[Any], device: _core.Device, chunk: Chunk
) -> NDArray[Any]:
    return table[fitted.chunk_units(device, chunk)]
