"""The rows that the page lists for each unit."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom.dataset import Dataset
from flashsom.explorer.numbers import rounded, to_json
from flashsom.labels import encode
from flashsom.plot.keys import name_of, shorten
from flashsom.plot.subjects import feature_names
from flashsom.som import SOM
from flashsom.sources import Source
from flashsom.sources.matrices import dense

_MOST_PER_UNIT = 10
_MOST_ANNOTATIONS = 12
_LONGEST_TEXT = 80
_DIGITS = 5


def _described_by(X: Any, labels: Any, count: int) -> dict[str, Any]:
    """The columns that say which row is which: its key, its label and its annotations."""
    columns: dict[str, Any] = {}
    if isinstance(X, pd.DataFrame) and not X.index.equals(pd.RangeIndex(count)):
        columns[name_of(X.index) or "index"] = X.index.to_flat_index()
    if isinstance(X, Dataset):
        notes = X.annotations.iloc[:, :_MOST_ANNOTATIONS]
        columns |= {str(name): values for name, values in notes.items()}
    if labels is not None:
        codes, found = encode(labels, count)
        columns[name_of(labels) or "label"] = pd.Categorical.from_codes(codes, found)
    return columns


def _texts(values: Any, rows: NDArray[Any]) -> list[str | None]:
    chosen = pd.Series(values).iloc[rows]
    words = zip(chosen.astype(object), chosen.isna(), strict=True)
    return [None if missing else shorten(str(word), _LONGEST_TEXT) for word, missing in words]


def nearest_rows(
    som: SOM,
    X: Any,
    source: Source,
    labels: Any,
    distances: NDArray[np.float64],
    units: NDArray[np.int64],
    features: list[int],
    room: int,
) -> dict[str, Any]:
    """By unit, the nearest of the rows that it wins: one, and up to ten that fit `room` bytes."""
    order = np.lexsort((distances, units))
    order = order[units[order] >= 0]
    rank = np.arange(len(order)) - np.searchsorted(units[order], units[order])
    described, names = _described_by(X, labels, len(units)), feature_names(som)

    def table(rows: NDArray[Any]) -> list[tuple[Any, ...]]:
        values = dense(source.take(np.sort(rows)).values[:, features])[rows.argsort().argsort()]
        columns = [
            rows.tolist(),
            rounded(distances[rows], 3),
            *(_texts(column, rows) for column in described.values()),
            *(rounded(column, _DIGITS) for column in values.T),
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
        "columns": ["row", "distance", *described, *(names[column] for column in features)],
        "rows": by_unit,
    }
