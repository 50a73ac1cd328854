"""Distances in a map's space to points that are not its units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom import _core
from flashsom.fitted_map import FittedMap
from flashsom.sources import Chunk, sizes
from flashsom.system.memory import require_memory


def as_map(space: _core.Space, points: NDArray[Any]) -> FittedMap:
    """(m, features) points as a 1×m map, so that they can be searched like units."""
    return FittedMap(_core.Grid(1, len(points)), space, points[None])


def between_rows(
    fitted: FittedMap, device: _core.Device, chunk: Chunk
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The (m, m) distances between the m rows that take part, and those rows' winners.

    Two rows may have no observed feature in common, so each is compared with the other as filled
    in from its winner, and the two distances are averaged.
    """
    winners = fitted.chunk_units(device, chunk)
    kept = np.flatnonzero(winners >= 0)
    count, winners, chunk = len(kept), winners[kept], Chunk(chunk.values[kept])
    require_memory(40 * count**2, f"Comparing {count:,} rows in pairs", "Use fewer rows.")
    table = np.empty((count, count))
    # Sparse rows are dense only a block at a time.
    step = max(1, sizes.CHUNK_BYTES // (8 * fitted.weights.shape[2]))
    for first in range(0, count, step):
        block = slice(first, first + step)
        rows = device.gather(chunk.rows(device, fitted.space), np.arange(count)[block])
        np.copyto(rows, fitted.flat_weights[winners[block]], where=np.isnan(rows))
        table[:, block] = as_map(fitted.space, rows).chunk_distances(device, chunk)[:, 0]
    np.fill_diagonal(table, 0)
    return (table + table.T) / 2, winners
