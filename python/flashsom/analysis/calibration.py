"""A label for each unit, from labelled rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.analysis.labels import encode
from flashsom.analysis.pairwise import as_map
from flashsom.analysis.tallies import cross_counts
from flashsom.choices import ANGULAR
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk, Source
from flashsom.spaces import takes_part

# Values held at once while looking for each unit's nearest row.
_BLOCK_CELLS = 1 << 18


def calibrate(fitted: FittedMap, source: Source, y: Any, rule: str, fill: bool) -> NDArray[Any]:
    if rule not in ("nearest", "majority"):
        raise ValueError(f"rule must be 'nearest' or 'majority', but got {rule!r}.")
    codes, values = encode(y, len(source))
    units = fitted.grid.units
    if rule == "majority":
        counts = cross_counts(source, fitted.chunk_units, units, codes, max(1, len(values)))
        chosen, won = counts.argmax(axis=0), counts.any(axis=0)
        wanted = ~won & fill
    else:
        chosen = np.zeros(units, np.intp)
        won = cross_counts(source, fitted.chunk_units, units, np.minimum(codes, 0), 1)[0] > 0
        wanted = won | fill
    if not won.any():
        raise ValueError("No row has both a label in y and something observed in X.")
    if wanted.any():
        chosen[wanted] = codes[nearest_rows(fitted, source, np.flatnonzero(wanted), codes >= 0)]
    labels: NDArray[Any] = values.to_numpy()[chosen]
    if isinstance(y, np.ndarray):
        labels = labels.astype(y.dtype)
    if not fill:
        labels = labels.astype(object)
        labels[~won] = None
    return labels.reshape(fitted.grid.shape)


def nearest_rows(
    fitted: FittedMap, source: Source, units: NDArray[np.intp], allowed: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """For each of `units`, the nearest of the `allowed` rows: the earliest on a tie."""
    some = as_map(fitted.space, fitted.flat_weights[units])
    nearest = source.reduce(partial(_nearest_in_chunk, some, allowed))
    return nearest.rows


@dataclass(frozen=True)
class _Nearest:
    distances: NDArray[np.float64]
    rows: NDArray[np.int64]

    def __add__(self, other: "_Nearest") -> "_Nearest":
        """Each unit's nearer row."""
        tied = (other.distances == self.distances) & (other.rows < self.rows)
        taken = (other.distances < self.distances) | tied
        return _Nearest(
            np.where(taken, other.distances, self.distances), np.where(taken, other.rows, self.rows)
        )


def _nearest_in_chunk(
    fitted: FittedMap, allowed: NDArray[np.bool_], device: _core.Device, chunk: Chunk
) -> _Nearest:
    units, space, X = fitted.grid.units, fitted.space, chunk.values
    wanted = allowed[chunk.span].copy()
    plain: Any = np.zeros(len(chunk), bool)
    if isinstance(X, np.ndarray):
        plain = ~np.isnan(X[:, space.factors > 0] if not space.factors.all() else X).any(axis=1)
    if space.metric in ANGULAR:
        wanted &= takes_part(space, device, chunk)
    nearest = _Nearest(np.full(units, np.inf), np.zeros(units, np.int64))
    # Without gaps the metrics are symmetric, so the units can search a map made of rows.
    searchers = Chunk(fitted.flat_weights)
    for rows in _blocks(wanted & plain, X.shape[1]):
        distances, places = as_map(space, X[rows]).chunk_winners(1, device, searchers)
        # A unit with no direction is at a right angle to every row.
        found = np.nan_to_num(distances[:, 0], nan=1), rows[places[:, 0].clip(0)] + chunk.start
        nearest += _Nearest(*found)
    for rows in _blocks(wanted & ~plain, units):
        table = fitted.chunk_distances(device, Chunk(X[rows]))[:, 0]
        least = np.fmin.reduce(table, axis=0)
        nearest += _Nearest(least, rows[(table == least).argmax(axis=0)] + chunk.start)
    return nearest


def _blocks(chosen: NDArray[np.bool_], width: int) -> list[NDArray[np.intp]]:
    rows, step = np.flatnonzero(chosen), max(1, _BLOCK_CELLS // width)
    return [rows[first : first + step] for first in range(0, len(rows), step)]
