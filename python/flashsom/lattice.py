"""How a map's rows lie in the plane, as the core places them."""

import numpy as np
from numpy.typing import NDArray

from flashsom._core import Grid


def row_step(grid: Grid) -> tuple[float, float]:
    """How far an odd row lies to the right of the row above it, and how far below."""
    shift, height = Grid(2, 1, grid.lattice).positions()[1, 0].tolist()
    return shift, height


def wraps(grid: Grid) -> tuple[bool, bool]:
    """Whether the rows wrap, and whether the columns do."""
    return grid.boundary == "torus", grid.boundary != "planar"


def period(grid: Grid) -> NDArray[np.float64]:
    """The x, y step from a unit to its next copies, on a map that wraps."""
    rows, cols = grid.shape
    return np.array([cols, rows * row_step(grid)[1]])
