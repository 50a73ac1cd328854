"""Values for each unit from what a plot is given: arrays, clusters and counts of labels."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from flashsom.clustering import SOMClustering
from flashsom.plot.drawing.colors import Categories
from flashsom.som import SOM

Clusters: TypeAlias = int | SOMClustering | ArrayLike


def per_unit(som: SOM, values: ArrayLike, name: str) -> NDArray[Any]:
    """One value for each unit, in a line."""
    array = np.asanyarray(values)
    grid = som.map_.grid
    if array.shape not in (grid.shape, (grid.units,)):
        raise ValueError(
            f"{name} must have one value for each unit, in the shape {grid.shape} or "
            f"({grid.units},), but has the shape {array.shape}."
        )
    return array.ravel()


def counts_by_label(
    som: SOM, units: NDArray[Any], categories: Categories
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Each pair of a unit and a label's code that some rows have, in order, and how many do."""
    known = (units >= 0) & (categories.codes >= 0)
    shape = (som.map_.grid.units, max(1, len(categories.names)))
    pairs = np.ravel_multi_index((units[known], categories.codes[known]), shape)
    found, counts = np.unique(pairs, return_counts=True)
    unit, code = np.unravel_index(found, shape)
    return unit, code, counts


def clusters_of(som: SOM, clusters: Clusters | None, X: Any = None) -> Categories:
    """Each unit's cluster, from a count, a clustering or an array.

    `None` takes the labels that the map was saved with, if every unit has one, and otherwise
    chooses the count. Rows in `X` make the clusters more exact.
    """
    if clusters is None and som.unit_labels_ is not None:
        saved = Categories.of(som.unit_labels_.ravel(), som.map_.grid.units)
        if (saved.codes >= 0).all():
            return saved
    if clusters is None or isinstance(clusters, int | np.integer):
        count = None if clusters is None else int(clusters)
        clusters = SOMClustering(som, count, prefit=True).fit(X if _needs_rows(som, X) else None)
    if isinstance(clusters, SOMClustering):
        check_is_fitted(clusters)
        codes = per_unit(som, clusters.unit_codes_, "The clusters").astype(np.intp)
        return Categories.named(codes, [str(name) for name in clusters.cluster_names_])
    return Categories.of(per_unit(som, clusters, "The clusters"), som.map_.grid.units)


def borders_of(som: SOM, borders: Clusters | None, X: Any = None) -> NDArray[np.intp] | None:
    return None if borders is None else clusters_of(som, borders, X).codes


def _needs_rows(som: SOM, X: Any) -> bool:
    """Not if the map keeps its tree of clusters, nor if the rows reach only a part of it."""
    fitted = som.map_
    if X is None or fitted.cluster_tree:
        return False
    occupied = fitted.grid.units / 2 if fitted.hits is None else np.count_nonzero(fitted.hits)
    return bool(2 * np.count_nonzero(som.hits(X)) > occupied)
