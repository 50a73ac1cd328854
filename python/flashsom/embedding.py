"""Continuous positions between units, from each row's nearest units."""

import numpy as np
from numpy.typing import NDArray

from flashsom._core import Grid

# The last of these only sets the radius at which weights fade out, so eight units carry a row.
NEIGHBORS = 9

# A near unit farther than this from the winner on the map lies across a fold. Averaging it in
# would put the row among units that it has nothing in common with.
_FOLD = 3.0

# Keeps the temporaries in the cache.
_BLOCK_ROWS = 4096


def positions(
    grid: Grid, distances: NDArray[np.float64], units: NDArray[np.int64]
) -> NDArray[np.float64]:
    """(n, 2): x, y from the `min(NEIGHBORS, grid.units)` nearest units; NaN for unit -1."""
    if min(grid.shape) == 1:
        # On a line, two units carry a row.
        distances, units = distances[:, :3], units[:, :3]
    sites = grid.positions().reshape(-1, 2)
    result = np.empty((len(units), 2))
    for start in range(0, len(units), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        near = np.maximum(units[block], 0)
        result[block] = sites[near[:, 0]] + _shift(grid, distances[block], near)
    result[units[:, 0] < 0] = np.nan
    return _wrap(grid, result)


def _shift(
    grid: Grid, distances: NDArray[np.float64], units: NDArray[np.int64]
) -> NDArray[np.float64]:
    """The mean step from the winner to the near units, weighted by (1 - d²/radius²)² / d.

    The first factor lets units enter and leave without a jump, and is blind to the part of d²
    that points away from the map. The second puts a row that equals a unit exactly on it.
    """
    steps = grid.offset(units[:, :1], units)
    radius = distances[:, -1:] if grid.units > 2 else np.inf
    # 0/0 arises for a row on a unit, or as far from all as from one. Both stay on the winner.
    with np.errstate(invalid="ignore"):
        weights = (1 - (distances / radius) ** 2) ** 2 * (distances[:, :1] / distances)
        weights *= steps[..., 0] ** 2 + steps[..., 1] ** 2 <= _FOLD**2 + 1e-9
        shift = np.einsum("nk,nkc->nc", weights, steps) / weights.sum(axis=1, keepdims=True)
    return np.asarray(np.nan_to_num(shift))


def _wrap(grid: Grid, points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Bring points that crossed a seam back into the period that is centred on the units."""
    rows, cols = grid.shape
    periods = (cols, rows * (np.sqrt(0.75) if grid.lattice == "hexagonal" else 1.0))
    extents = grid.positions().max(axis=(0, 1))
    for axis in range(("planar", "cylinder", "torus").index(grid.boundary)):
        low = (extents[axis] - periods[axis]) / 2
        points[:, axis] = (points[:, axis] - low) % periods[axis] + low
    return points
