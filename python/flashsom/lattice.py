"""How a map's rows lie in the plane, as the core places them."""

from functools import cache

from flashsom._core import Grid


@cache
def row_step(lattice: str) -> tuple[float, float]:
    """How far an odd row lies to the right of the row above it, and how far below."""
    shift, height = Grid(2, 1, lattice).positions()[1, 0].tolist()
    return shift, height


def wraps(grid: Grid) -> tuple[bool, bool]:
    """Whether the rows wrap, and whether the columns do."""
    return grid.boundary == "torus", grid.boundary != "planar"


def period(grid: Grid) -> tuple[float, float]:
    """The x, y step from a unit to its next copies, on a map that wraps."""
    rows, cols = grid.shape
    return cols, rows * row_step(grid.lattice)[1]
