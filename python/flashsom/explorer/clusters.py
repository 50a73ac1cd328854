"""The clusters on the page: where they lie, and their table."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from flashsom import _core
from flashsom.analysis.summaries import BinnedRows
from flashsom.explorer.numbers import DIGITS, cells
from flashsom.plot.drawing.colors import Categories
from flashsom.plot.drawing.geometry import CellGeometry
from flashsom.plot.features import feature_names
from flashsom.readers.user_columns import UserColumn
from flashsom.som import SOM
from flashsom.som_access import schema_of
from flashsom.sources import Chunk, Source, open_source
from flashsom.sources.matrices import stack
from flashsom.system.devices import thread_count

_MOST_IN_TABLE = 200


def cluster_content(
    som: SOM, groups: Categories, source: Source, units: NDArray[Any], columns: list[UserColumn]
) -> dict[str, Any]:
    """`medians` has a list for each of `columns`, with a value for each cluster in `listed`."""
    geometry = CellGeometry(som.map_.grid)
    borders = geometry.borders(groups.codes)
    found = np.append(groups.codes, -1)[units]
    rows = np.bincount(found + 1, minlength=len(groups.names) + 1)[1:]
    listed = np.sort(np.argsort(-rows, kind="stable")[:_MOST_IN_TABLE])
    lines = np.full(len(rows) + 1, -1)
    lines[listed] = np.arange(len(listed))
    return {
        "names": groups.names,
        "colors": groups.colors,
        "codes": groups.codes.tolist(),
        "borders": borders.round(2).tolist(),
        "inmost": _inmost_first(geometry, borders, groups.codes).tolist(),
        "rows": rows.tolist(),
        "listed": listed.tolist(),
        "medians": _medians(som, source, lines[found], listed, columns),
    }


def _inmost_first(geometry: CellGeometry, borders: NDArray[Any], codes: NDArray[Any]) -> Any:
    """All units, in the order in which they are tried as the place for their cluster's name."""
    centers = geometry.centers
    to_border = KDTree(borders.mean(axis=1)).query(centers)[0]
    depth = np.minimum(to_border, np.abs(centers[:, None] - geometry.bounds).min(axis=(1, 2)))
    sums = np.column_stack([np.bincount(codes + 1, axis) for axis in centers.T])
    middles = sums[codes + 1] / np.bincount(codes + 1)[codes + 1, None]
    return np.lexsort((np.linalg.norm(centers - middles, axis=1), -np.round(2 * depth)))


def _medians(
    som: SOM, source: Source, found: NDArray[Any], bins: NDArray[Any], columns: list[UserColumn]
) -> list[list[Any]]:
    """What `describe` gives, without the cost of the columns that the page leaves out."""
    if not (columns and len(bins)):
        return [[] for _ in columns]
    features = np.r_[tuple(column.features for column in columns)]
    names = np.array(feature_names(som), object)[features]
    if len(features) < som.n_features_in_:
        source = open_source(stack([chunk.values[:, features] for chunk in source.chunks()]))
    schema = replace(schema_of(som), features=len(features), names=names)
    assign, threads = partial(_of_chunk, found), thread_count(som.n_jobs)
    table = BinnedRows(source, assign, bins, "cluster", schema, threads).describe()
    return [cells(values, DIGITS) for _, values in table.iloc[:, -len(columns) :].items()]


def _of_chunk(found: NDArray[Any], device: _core.Device, chunk: Chunk) -> NDArray[Any]:
    return found[chunk.span]
