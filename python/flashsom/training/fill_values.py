"""Numbers that files hold in place of missing cells, such as -9999 and 9.97e36.

A fill value is a column's largest magnitude, far beyond all its other cells. The column statistics
clear ordinary data, which costs no further pass.
"""

from collections.abc import Iterator
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from flashsom import _core, spaces
from flashsom.gpu_arrays import GpuMatrix
from flashsom.sources import Chunk, Source, open_source, sizes
from flashsom.sources.matrices import dense

_SMALLEST = 999
# A fill value lies this many ranges of the other cells away from them.
_GAP = 10
# A Gaussian's tail times a cell this many times the others drags away a fifth of a small map.
_REFUSED_RATIO = 1e8
# A column of zeros and one other number is ordinary, unless that number passes this.
_LARGEST_PLAUSIBLE = 1e15
# The mean of (maximum - x)(x - minimum) / range² is small where cells crowd at a column's ends. A
# long tail gives small values too, so only 999, 9999 and their like are suspected sooner.
_CROWDED = 1e-4
_NINES = (10.0 ** np.c_[3:10] - [1, 0.1, 0.01]).astype(np.float32)


class FilledColumns(NamedTuple):
    """Some columns, the statistics of their other cells, and which of them hold a fill value."""

    columns: NDArray[np.intp]
    others: _core.Summary
    filled: NDArray[np.bool_]


def find(
    source: Source, plain: _core.Summary, units: NDArray[Any] | None = None, targets: bool = False
) -> FilledColumns | None:
    """Refuses a fill value that training cannot bear. A map's `units` count as other cells.

    Among `targets` even -9999 is refused, since it would be averaged into predictions.
    """
    if units is not None:
        plain = plain + _statistics(units)
    largest = _magnitude(plain)
    if not (largest >= _SMALLEST).any() or not len(columns := _suspects(plain, largest)):
        return None
    fills = largest[columns]
    others = source.reduce(partial(_other_cells, columns, fills))
    if units is not None:
        others = others + _statistics(units[:, columns])
    low, high, usual = others.minimum, others.maximum, _magnitude(others)
    gap = np.fmax(low - plain.minimum[columns], plain.maximum[columns] - high)
    filled = (high > low) & (gap / _GAP > high - low)
    beside_zeros = max(_LARGEST_PLAUSIBLE / _REFUSED_RATIO, largest[largest > 0].min())
    refused = fills / _REFUSED_RATIO > np.where(usual > 0, usual, beside_zeros)
    refused |= targets & filled & _are_nines(fills)
    if refused.any():
        first = refused.argmax()
        _refuse(source, columns[first], fills[first], "y" if targets else "X")
    return FilledColumns(columns, others, filled)


def _are_nines(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    with np.errstate(over="ignore"):
        return np.isin(values.astype(np.float32), _NINES)


def _magnitude(summary: _core.Summary) -> NDArray[np.float64]:
    return np.fmax(summary.maximum, -summary.minimum)


def _suspects(plain: _core.Summary, largest: NDArray[np.float64]) -> NDArray[np.intp]:
    low, high = plain.minimum, plain.maximum
    with np.errstate(all="ignore"):
        place = (plain.mean - low) / (high - low)
        inner = place * (1 - place) - plain.variance / (high - low) ** 2
    # Squares that overflow leave NaN, which clears nothing.
    cleared = (inner > np.where(_are_nines(largest), 1 / _GAP, _CROWDED)) & (low != -high)
    return np.flatnonzero((largest >= _SMALLEST) & (high / 2 - low / 2 > largest / 4) & ~cleared)


def _statistics(cells: NDArray[Any], weights: NDArray[np.float64] | None = None) -> _core.Summary:
    source = open_source(cells, n_jobs=1, purpose="search")
    source.weights = weights
    return spaces.column_statistics(source)


def _blocks(
    columns: NDArray[np.intp], device: _core.Device, chunk: Chunk
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float64]]]:
    """Row numbers and those rows' cells in `columns`, a block at a time."""
    X = chunk.values
    held = chunk.rows(device, spaces.plain_space(X.shape[1])) if isinstance(X, GpuMatrix) else None
    step = max(1, sizes.CHUNK_BYTES // (8 * (len(columns) if held is None else X.shape[1])))
    for first in range(0, len(chunk), step):
        rows = np.arange(first, min(first + step, len(chunk)))
        cells = X[first : first + step] if held is None else device.gather(held, rows)
        yield rows, dense(cells[:, columns]).astype(np.float64)


def _other_cells(
    columns: NDArray[np.intp], fills: NDArray[np.float64], device: _core.Device, chunk: Chunk
) -> _core.Summary:
    parts = (
        _statistics(
            np.where(abs(cells) < fills, cells, np.nan),
            None if chunk.weights is None else chunk.weights[rows],
        )
        for rows, cells in _blocks(columns, device, chunk)
    )
    return reduce(add, parts)


def _first_cell(
    column: int, fill: float, device: _core.Device, chunk: Chunk
) -> tuple[int, float] | None:
    for rows, cells in _blocks(np.array([column]), device, chunk):
        found = (abs(cells[:, 0]) == fill) & (chunk.weights is None or chunk.weights[rows] > 0)
        if found.any():
            return chunk.start + rows[found.argmax()], cells[found.argmax(), 0]
    return None


def _refuse(source: Source, column: int, fill: float, name: str) -> NoReturn:
    row, value = next(filter(None, source.map(partial(_first_cell, column, fill))))
    label = int(column) if source.layout.names is None else source.layout.names[column]
    raise ValueError(
        f"{name} holds {value:.6g} at row {row}, column {label!r}, which dwarfs every other number "
        "in that column and would ruin the map. If it stands for a missing cell, replace it with "
        "NaN."
    )
