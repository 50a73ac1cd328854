"""A label for each unit, from labelled rows."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.fitted_map import FittedMap
from flashsom.labels import encode
from flashsom.sources import Chunk, Source
from flashsom.tallies import cross_counts

# Distances held at once while looking for each unit's nearest row.
_BLOCK_CELLS = 1 << 20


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
    some = FittedMap(_core.Grid(1, len(units)), fitted.space, fitted.flat_weights[None, units])
    least, nearest = np.full(len(units), np.inf), np.zeros(len(units), np.int64)
    for distances, rows in source.map(partial(_nearest_in_chunk, some, allowed)):
        nearer = distances < least
        least[nearer], nearest[nearer] = distances[nearer], rows[nearer]
    return nearest


def _nearest_in_chunk(
    fitted: FittedMap, allowed: NDArray[np.bool_], device: _core.Device, chunk: Chunk
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    units = fitted.grid.units
    least, nearest = np.full(units, np.inf), np.zeros(units, np.int64)
    candidates = np.flatnonzero(allowed[chunk.span])
    step = max(1, _BLOCK_CELLS // units)
    for first in range(0, len(candidates), step):
        rows = candidates[first : first + step]
        distances = fitted.chunk_distances(device, Chunk(chunk.values[rows]))[:, 0]
        best = np.fmin.reduce(distances, axis=0)
        nearer = np.flatnonzero(best < least)
        least[nearer] = best[nearer]
        nearest[nearer] = chunk.start + rows[(distances[:, nearer] == best[nearer]).argmax(axis=0)]
    return least, nearest
