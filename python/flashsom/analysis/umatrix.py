"""Distances between neighbouring units."""

import numpy as np
from numpy.typing import NDArray

from flashsom.analysis.unit_graph import lattice_links
from flashsom.fitted_map import FittedMap


def umatrix(fitted: FittedMap) -> NDArray[np.float64]:
    """(rows, cols): each unit's mean distance to its neighbours, and 0 for a map of one unit."""
    grid = fitted.grid
    first, second = links = lattice_links(grid)
    distances = fitted.unit_distances(first, second)
    total = np.bincount(first, distances, grid.units) + np.bincount(second, distances, grid.units)
    means: NDArray[np.float64] = total / np.maximum(1, np.bincount(links.ravel(), None, grid.units))
    return means.reshape(grid.shape)


def full_umatrix(fitted: FittedMap) -> NDArray[np.float64]:
    """(2·rows − 1, 2·cols − 1): `umatrix` in the even cells, and single distances between them."""
    rows, cols = fitted.grid.shape
    unit = np.arange(rows * cols).reshape(rows, cols)

    def between(a: NDArray[np.int64], b: NDArray[np.int64]) -> NDArray[np.float64]:
        return fitted.unit_distances(a.ravel(), b.ravel()).reshape(a.shape)

    full = np.empty((2 * rows - 1, 2 * cols - 1))
    full[::2, ::2] = umatrix(fitted)
    full[::2, 1::2] = between(unit[:, :-1], unit[:, 1:])
    full[1::2, ::2] = between(unit[:-1], unit[1:])
    falling, rising = between(unit[:-1, :-1], unit[1:, 1:]), between(unit[:-1, 1:], unit[1:, :-1])
    if fitted.grid.lattice == "hexagonal":
        # Odd rows are shifted right, so only one diagonal of each four units joins neighbours.
        full[1::2, 1::2] = np.where(np.arange(rows - 1)[:, None] % 2, falling, rising)
    else:
        full[1::2, 1::2] = (falling + rising) / 2
    return full
