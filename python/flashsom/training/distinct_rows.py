"""A unit for each of a few distinct rows.

Two rows that share a winner pull it and its neighbours alike, so training may never part them,
however many units are empty. One-hot rows, which are all equally far apart, often end so.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.choices import ANGULAR
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk, Source

# This bounds the rows that are looked at to tell that data is ordinary.
_MOST_DISTINCT = 2048
# Rows that are repeated less often than this are ordinary data, whose map a unit for each would
# tear, unless they are very few and the map has twice their number.
_REPEATS = 4
_MOST_UNREPEATED = 256
# Distances this close are a tie, which the lowest index wins on any device and in any chunks.
_TIE = 1e-5
_BLOCK_CELLS = 1 << 16


def separated(fitted: FittedMap, source: Source, row_count: float) -> FittedMap:
    """The map with empty units moved onto rows that share a winner, if there are enough."""
    units = fitted.grid.units
    few = max(min(_MOST_UNREPEATED, units // 2), int(row_count // _REPEATS))
    most = min(few, units, _MOST_DISTINCT)
    if most < 2 or source.peek(partial(_has_more, fitted.space, most)):
        return fitted
    rows = source.reduce(partial(_distinct_in_chunk, _landmark(fitted), fitted.space, most)).rows
    return fitted if rows is None else _with_own_units(fitted, rows, source.device)


def _has_more(space: _core.Space, most: int, device: _core.Device, chunk: Chunk) -> bool:
    """Whether a few rows from across the chunk already hold more than `most` distinct ones."""
    which = np.arange(0, len(chunk), max(1, len(chunk) // (2 * most)))
    if chunk.weights is not None:
        which = which[chunk.weights[which] > 0]
    rows, seen = chunk.rows(device, space), set[int]()
    step = max(1, _BLOCK_CELLS // len(space.factors))
    for first in range(0, len(which), step):
        seen.update(map(hash, _patterns(device.gather(rows, which[first : first + step]))))
        if len(seen) > most:
            return True
    return False


def _patterns(rows: NDArray[np.float64]) -> list[bytes]:
    """The bytes of each prepared row that takes part, with one form for zero and one for NaN."""
    gaps = np.isnan(rows)
    cells = np.where(gaps, np.nan, rows + 0.0)[~gaps.all(axis=1)]
    patterns: list[bytes] = cells.view(f"V{8 * rows.shape[1]}").ravel().tolist()
    return patterns


class _Distinct:
    """The patterns of some rows, or `None` once they are more than `most`."""

    def __init__(self, patterns: set[bytes] | None, most: int) -> None:
        self.patterns = None if patterns is None or len(patterns) > most else patterns
        self.most = most

    def __add__(self, other: "_Distinct") -> "_Distinct":
        if self.patterns is None or other.patterns is None:
            return _Distinct(None, self.most)
        return _Distinct(self.patterns | other.patterns, self.most)

    @property
    def rows(self) -> NDArray[np.float64] | None:
        """Sorted by their values, so that the order of the data does not matter."""
        if not self.patterns:
            return None
        rows = np.array([np.frombuffer(pattern) for pattern in self.patterns])
        return rows[np.lexsort(rows.T[::-1])]


def _landmark(fitted: FittedMap) -> FittedMap:
    """A point of no special place near the map, so that distinct rows differ in their distances."""
    space, weights = fitted.space, fitted.flat_weights.astype(np.float64)
    factors = np.where(space.factors > 0, space.factors, np.nan)
    reach = np.nanmax(abs(weights - space.origin) * factors) or 1
    point = weights[0] + np.random.default_rng(0).normal(size=len(factors)) * reach / factors
    if space.metric not in ANGULAR:
        # Under a metric such as Manhattan, many rows of whole numbers are equally far from a point.
        space = _core.Space("euclidean", space.factors, space.origin)
    return FittedMap(_core.Grid(1, 1), space, point[None, None])


def _distinct_in_chunk(
    landmark: FittedMap, space: _core.Space, most: int, device: _core.Device, chunk: Chunk
) -> _Distinct:
    """Only one row at each distance from the landmark is made dense and brought to the host."""
    distances = landmark.chunk_distances(device, chunk).ravel()
    counted = np.flatnonzero(~np.isnan(distances) & (chunk.weights is None or chunk.weights > 0))
    distances = distances[counted]
    levels = np.unique(distances)
    if len(levels) > most:
        return _Distinct(None, most)
    which = np.empty(len(levels), np.int64)
    which[np.searchsorted(levels, distances)] = counted
    return _Distinct(set(_patterns(device.gather(chunk.rows(device, space), which))), most)


def _with_own_units(
    fitted: FittedMap, rows: NDArray[np.float64], device: _core.Device
) -> FittedMap:
    """A row that has a unit on it keeps it, but that unit may draw others, so this repeats."""
    chunk, placed = Chunk(rows), np.zeros(len(rows), bool)
    while True:
        winners = fitted.chunk_units(device, chunk)
        sharing = np.bincount(winners)[winners] > 1
        if not len(moving := np.flatnonzero(sharing & ~placed)):
            return fitted
        taken = np.zeros(fitted.grid.units, bool)
        taken[winners[~sharing | placed]] = True
        weights: NDArray[Any] = fitted.flat_weights.copy()
        for row in rows[moving]:
            distances = fitted.chunk_distances(device, Chunk(row[None])).ravel()
            distances[taken] = np.inf
            unit = np.argmax(distances <= distances.min() * (1 + _TIE))
            taken[unit] = True
            np.copyto(weights[unit], row, "same_kind", ~np.isnan(row))
        placed[moving] = True
        fitted = FittedMap(fitted.grid, fitted.space, weights.reshape(fitted.weights.shape))
