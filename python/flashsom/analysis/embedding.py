"""Continuous positions between units, from each row's nearest units."""

import numpy as np
from numpy.typing import NDArray

from flashsom import lattice
from flashsom._core import Grid

# The last of these only sets the radius at which weights fade out, so eight units carry a row.
NEIGHBORS = 9

# A near unit more than 3 from the winner on the map lies across a fold. Averaging it in would put
# the row among units that it has nothing in common with. Squared map distances are quarters.
_FOLD_SQUARED = 9.125

# Keeps the temporaries in the cache.
_BLOCK_ROWS = 2048


def positions(
    grid: Grid, distances: NDArray[np.float64], units: NDArray[np.int64]
) -> NDArray[np.float64]:
    """(n, 2): x, y from the `min(NEIGHBORS, grid.units)` nearest units; NaN for unit -1.

    A row lies at the weighted mean of those units, each reached from the winner the shorter way.
    """
    sites = grid.positions().reshape(-1, 2).T.copy()
    periods = lattice.period(grid)[: sum(lattice.wraps(grid))]
    # On a line, two units carry a row.
    count = NEIGHBORS if min(grid.shape) > 1 else 3
    points = np.empty((len(units), 2))
    for start in range(0, len(units), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        # With the rows on the last axis, every operation runs along long vectors.
        weights = _weights(distances[block, :count].T.copy())
        near = sites.take(units[block, : len(weights)].T, axis=1, mode="clip")
        steps = near - near[:, :1]
        for axis, period in enumerate(periods):
            steps[axis] -= period * np.rint(steps[axis] / period)
        weights *= steps[0] ** 2 + steps[1] ** 2 < _FOLD_SQUARED
        points[block] = (near[:, 0] + np.einsum("kn,ckn->cn", weights, steps) / weights.sum(0)).T
    for axis, period in enumerate(periods):
        # Back into the period that is centred on the units.
        points[:, axis] -= period * np.rint((points[:, axis] - sites[axis].max() / 2) / period)
    points[units[:, 0] < 0] = np.nan
    return points


def _weights(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """(1 - d²/radius²)² / d, with the winner's at 1. The radius is the last of three or more.

    The first factor lets units enter and leave without a jump, and is blind to the part of d²
    that points away from the map. The second puts a row that equals a unit exactly on it.
    """
    with np.errstate(invalid="ignore"):
        weights: NDArray[np.float64] = distances[0] / distances
        if len(distances) > 2:
            fade = (1 - (distances[:-1] / distances[-1]) ** 2) ** 2
            weights = weights[:-1] * fade / fade[0]
    # 0/0 arises for a row on a unit, or as far from all as from one. Both stay on the winner.
    weights[0] = 1
    np.fmax(weights, 0, out=weights)
    return weights
