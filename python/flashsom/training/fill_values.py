"""Numbers that files hold in place of missing cells, such as -9999 and 9.97e36.

They are a column's rare, far cells, whatever their value. Common cells are data, unless they are so
large that they can only be a code. The column statistics clear ordinary data without a pass.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flashsom import _core, spaces
from flashsom.choices import ANGULAR
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk, Source, open_source, sizes
from flashsom.sources.chunk import plain_space
from flashsom.sources.gpu_arrays import GpuMatrix
from flashsom.sources.matrices import dense

# Columns of smaller numbers are not searched, since sparse counts all look as if they held one.
_SMALLEST = 999
# Fill values are at most this share of a column, and this many ranges of its other cells away.
_RARE = 0.02
_FAR = 10
# Cells that move their column's mean by this many spreads drag off a fifth of a small map, even
# through a Gaussian's tail.
_BEARABLE = 1e5
# A target is averaged into predictions, which bear far less.
_BEARABLE_TARGET = 300
# Common cells are a code if they lie this many ranges from the others, and either all repeat one
# huge number, or pass every count and timestamp.
_CODE_GAP = 1e8
_HUGE = 1e9
_UNCOUNTABLE = 1e19
# Each pass sets aside the cells in the outer half of a column, and so one size of fill value.
_MOST_PASSES = 3


class ColumnStatistics(NamedTuple):
    """Each column's statistics, without its fill values unless all its other cells are equal."""

    weight: NDArray[np.float64]
    variance: NDArray[np.float64]
    minimum: NDArray[np.float64]
    maximum: NDArray[np.float64]
    spread: NDArray[np.float64]  # the standard deviation of the other cells, even if that is 0
    fill: NDArray[np.float64]  # the furthest fill value, or NaN
    gap: NDArray[np.float64]  # from the other cells to that one, or 0
    share: NDArray[np.float64]  # of the column that they fill


def find(
    source: Source, plain: _core.Summary, units: NDArray[Any] | None = None, mild: bool = True
) -> ColumnStatistics:
    """A map's `units` count as rows. Without `mild`, only what may be refused is worth a pass."""
    if units is not None:
        unit_weights = np.full(len(units), plain.total_weight / len(source) or 1)
        plain = plain + _statistics(units, unit_weights)
    variance, low, high = plain.variance.copy(), plain.minimum.copy(), plain.maximum.copy()
    nowhere = np.full(len(low), np.nan), np.zeros(len(low)), np.ones(len(low))
    found = ColumnStatistics(plain.weight, variance, low, high, np.sqrt(variance), *nowhere)
    columns, rest, searched = np.arange(len(low)), plain, np.ones(len(low), bool)
    floor, ceiling = np.full(len(low), -np.inf), np.full(len(low), np.inf)
    for _ in range(_MOST_PASSES):
        suspect, center = _suspects(rest, len(source), mild)
        if not (suspect := suspect & searched).any():
            break
        columns, center = columns[suspect], center[suspect]
        low, high = rest.minimum[suspect], rest.maximum[suspect]
        reach = np.maximum(high / 2 - center / 2, center / 2 - low / 2)
        floor[columns] = np.maximum(floor[columns], center - reach)
        ceiling[columns] = np.minimum(ceiling[columns], center + reach)
        ends = floor[columns], ceiling[columns]
        parts = source.reduce(partial(_split_chunk, columns, *ends))
        if units is not None:
            parts = parts + _split(units[:, columns], unit_weights, *ends)
        rest = parts.inner
        with np.errstate(over="ignore"):
            gap = np.fmax(rest.minimum - low, high - rest.maximum)
            extent = rest.maximum - rest.minimum
        rare = rest.weight >= (1 - _RARE) * plain.weight[columns]
        least = np.where(parts.outer.minimum == parts.outer.maximum, _HUGE, _UNCOUNTABLE)
        code = parts.outer.minimum >= least
        filled = rare & (gap / _FAR > extent) | code & (gap / _CODE_GAP > extent)
        _leave_out(found, plain, columns, rest, filled)
        found.share[columns[filled]] = (parts.outer.weight / plain.weight[columns])[filled]
        searched = rare | code
    return found


def refuse_unbearable(
    source: Source, found: ColumnStatistics, metric: str, factors: NDArray[np.float64]
) -> None:
    """Refuses fill values whose scaled pull on the mean dwarfs the spread of every column."""
    fill, gap = found.fill, found.gap
    if metric in ANGULAR:
        # A column that is filled throughout, such as land, would be every row's direction.
        whole = (found.minimum == found.maximum) & (abs(found.maximum) >= _UNCOUNTABLE)
        fill, gap = np.where(whole, found.maximum, fill), np.where(whole, abs(found.maximum), gap)
    if gap.any() and (spread := np.fmax.reduce(found.spread * factors)) > 0:
        _refuse_first(source, fill, gap / _BEARABLE * found.share * factors > spread, "X")


def check_new_rows(source: Source, plain: _core.Summary, earlier: FittedMap) -> None:
    found = find(source, plain, earlier.flat_weights, mild=False)
    refuse_unbearable(source, found, earlier.space.metric, earlier.space.factors)


def check_targets(source: Source, plain: _core.Summary) -> None:
    found = find(source, plain)
    refused = (found.spread > 0) & (found.gap / _BEARABLE_TARGET > found.spread)
    _refuse_first(source, found.fill, refused, "y")


def _suspects(
    cells: _core.Summary, rows: int, mild: bool
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """The columns whose statistics allow a fill value, and a point among their other cells."""
    low, high, mean = cells.minimum, cells.maximum, cells.mean
    largest = np.fmax(high, -low)
    if not (largest >= _SMALLEST).any():
        return np.zeros(len(low), bool), mean
    with np.errstate(all="ignore"):
        deviation = np.sqrt(cells.variance)
        near, far = np.sort([mean - low, high - mean], axis=0) / deviation
        # Rare cells make most of the variance if the others lie well within one deviation, or if
        # the furthest alone makes a third of it.
        lopsided = (far**2 > 0.8 / _RARE) & ((near < 2 / 3) | (far**2 > rows / 3))
        # The mean of (maximum - x)(x - minimum) is about 0 where cells crowd at the two ends.
        crowded = near * far - 1 < 1e-6 * (near + far) ** 2
    huge = largest >= _HUGE
    coded = huge & ((np.fmin(abs(low), abs(high)) < largest / _CODE_GAP) | (low == -high))
    suspect = lopsided & (largest >= _SMALLEST) & (mild | crowded | huge) | coded
    return suspect, np.where(lopsided, mean, 0)


def _leave_out(
    found: ColumnStatistics,
    plain: _core.Summary,
    columns: NDArray[np.intp],
    others: _core.Summary,
    filled: NDArray[np.bool_],
) -> None:
    low, high, which = plain.minimum[columns], plain.maximum[columns], columns[filled]
    below, above = others.minimum - low, high - others.maximum
    found.fill[which] = np.where(below > above, low, high)[filled]
    found.gap[which] = np.maximum(below, above)[filled]
    found.spread[which] = np.sqrt(others.variance[filled])
    varied = filled & (others.maximum > others.minimum)
    for name in ("variance", "minimum", "maximum"):
        getattr(found, name)[columns[varied]] = getattr(others, name)[varied]


def _statistics(cells: NDArray[Any], weights: NDArray[np.float64] | None = None) -> _core.Summary:
    source = open_source(cells, n_jobs=1, purpose="search")
    source.weights = weights
    return spaces.column_statistics(source)


def _blocks(
    columns: NDArray[np.intp], device: _core.Device, chunk: Chunk
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float64]]]:
    """Row numbers and those rows' cells in `columns`, a block at a time."""
    X = chunk.values
    held = chunk.rows(device, plain_space(X.shape[1])) if isinstance(X, GpuMatrix) else None
    step = max(1, sizes.CHUNK_BYTES // (8 * (len(columns) if held is None else X.shape[1])))
    for first in range(0, len(chunk), step):
        rows = np.arange(first, min(first + step, len(chunk)))
        cells = X[first : first + step] if held is None else device.gather(held, rows)
        yield rows, dense(cells[:, columns]).astype(np.float64)


@dataclass(frozen=True)
class _Split:
    inner: _core.Summary
    outer: _core.Summary  # of their magnitudes

    def __add__(self, other: "_Split") -> "_Split":
        return _Split(self.inner + other.inner, self.outer + other.outer)


def _split(
    cells: NDArray[Any],
    weights: NDArray[np.float64] | None,
    floor: NDArray[np.float64],
    ceiling: NDArray[np.float64],
) -> _Split:
    inner = (floor < cells) & (cells < ceiling)
    sides = np.where(inner, cells, np.nan), np.where(inner, np.nan, abs(cells))
    return _Split(*(_statistics(side, weights) for side in sides))


def _split_chunk(
    columns: NDArray[np.intp],
    floor: NDArray[np.float64],
    ceiling: NDArray[np.float64],
    device: _core.Device,
    chunk: Chunk,
) -> _Split:
    parts = (
        _split(cells, None if chunk.weights is None else chunk.weights[rows], floor, ceiling)
        for rows, cells in _blocks(columns, device, chunk)
    )
    return reduce(add, parts)


def _first_row(column: int, fill: float, device: _core.Device, chunk: Chunk) -> int | None:
    for rows, cells in _blocks(np.array([column]), device, chunk):
        found = (cells[:, 0] == fill) & (chunk.weights is None or chunk.weights[rows] > 0)
        if found.any():
            return int(chunk.start + rows[found.argmax()])
    return None


def _refuse_first(
    source: Source, fills: NDArray[np.float64], refused: NDArray[np.bool_], name: str
) -> None:
    for column in np.flatnonzero(refused).tolist():
        rows = source.map(partial(_first_row, column, fills[column]))
        # No row holds a value that came from a map's units.
        if (row := next((row for row in rows if row is not None), None)) is not None:
            label = column if source.schema.names is None else source.schema.names[column]
            raise ValueError(
                f"{name} holds {fills[column]:.6g} at row {row}, column {label!r}, which is so far "
                "from the other numbers that it would ruin the map. If it stands for a missing "
                "cell, replace it with NaN. Otherwise, transform that column."
            )
