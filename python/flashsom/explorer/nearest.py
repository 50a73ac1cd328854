"""The rows that the page lists for each unit."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom.analysis.labels import encode
from flashsom.dataset import Dataset
from flashsom.explorer.columns import values_of
from flashsom.explorer.numbers import cells, rounded, to_json
from flashsom.plot.drawing.text import name_of
from flashsom.readers.user_columns import UserColumn
from flashsom.som import SOM
from flashsom.sources import Source

_MOST_PER_UNIT = 10
_MOST_ANNOTATIONS = 12
_LEAST_TEXT = 80
_ROWS_COMPARED = 10_000
_DIGITS = 5

Columns = list[tuple[str, "pd.Series[Any]"]]


def _is_measurement(values: "pd.Series[Any]") -> bool:
    """Numbers, other than whole ones that tell the rows apart."""
    kind = values.dtype.kind
    return kind == "f" or (kind in "iu" and not values.iloc[:_ROWS_COMPARED].is_unique)


def _beside_features(X: Any, labels: Any, count: int) -> tuple[Columns, Columns]:
    """The columns that say which row is which, and the measurements that the map does not use."""
    before: Columns = []
    after: Columns = []
    if isinstance(X, pd.DataFrame) and not X.index.equals(pd.RangeIndex(count)):
        before.append((name_of(X.index) or "index", pd.Series(X.index.to_flat_index())))
    if isinstance(X, Dataset):
        for name, values in X.annotations.items():
            (after if _is_measurement(values) else before).append((str(name), values))
    before = before[:_MOST_ANNOTATIONS]
    after = after[: _MOST_ANNOTATIONS - len(before)]
    if labels is not None:
        codes, found = encode(labels, count)
        title = name_of(labels) or "label"
        column = pd.Series(pd.Categorical.from_codes(codes, found))
        namesakes = [encode(values, count) for name, values in before + after if name == title]
        if not any(np.array_equal(codes, own) and found.equals(names) for own, names in namesakes):
            before.append((f"{title} (labels)" if namesakes else title, column))
    return before, after


def nearest_rows(
    som: SOM,
    X: Any,
    source: Source,
    labels: Any,
    distances: NDArray[np.float64],
    units: NDArray[np.int64],
    features: list[UserColumn],
    room: int,
) -> dict[str, Any]:
    """By unit, the nearest of the rows that it wins: one, and up to ten that fit `room` bytes."""
    order = np.lexsort((distances, units))
    order = order[units[order] >= 0]
    rank = np.arange(len(order)) - np.searchsorted(units[order], units[order])
    before, after = _beside_features(X, labels, len(units))
    # A category is among both the features and the annotations.
    shown = {column.name for column in features if column.levels}
    before, after = ([pair for pair in side if pair[0] not in shown] for side in (before, after))
    # Text is cut only where one row for each unit would not fit otherwise.
    longest = max(_LEAST_TEXT, room // (int(np.sum(rank == 0)) * max(1, len(before))))

    def table(rows: NDArray[Any]) -> list[tuple[Any, ...]]:
        values, places = source.take(np.sort(rows)).values, rows.argsort().argsort()
        columns = [
            rows.tolist(),
            rounded(distances[rows], 3),
            *(cells(column.iloc[rows], _DIGITS, longest) for _, column in before),
            *(cells(pd.Series(values_of(som, c, values)[places]), _DIGITS) for c in features),
            *(cells(column.iloc[rows], _DIGITS, longest) for _, column in after),
        ]
        return list(zip(*columns, strict=True))

    trial = order[:: 1 + len(order) // 500]
    row_bytes = len(to_json(table(trial))) / len(trial)
    rows_up_to = np.cumsum(np.bincount(rank)[:_MOST_PER_UNIT])
    kept = order[rank < max(1, int(np.sum(rows_up_to * row_bytes <= room)))]
    by_unit: list[list[tuple[Any, ...]]] = [[] for _ in range(som.map_.grid.units)]
    for unit, row in zip(units[kept], table(kept), strict=True):
        by_unit[unit].append(row)
    return {
        "columns": [
            "row",
            "distance",
            *(name for name, _ in before),
            *(column.name for column in features),
            *(name for name, _ in after),
        ],
        "rows": by_unit,
    }
