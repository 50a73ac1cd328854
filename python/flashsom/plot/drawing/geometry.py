"""Where a map's cells and cluster borders lie in the plane."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom import lattice
from flashsom._core import Grid

Floats = NDArray[np.float64]

_SQUARE: Floats = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_HEXAGON: Floats = np.array([(0, -2), (1, -1), (1, 1), (0, 2), (-1, 1), (-1, -1)]) / (2, 12**0.5)


@dataclass(frozen=True)
class CellGeometry:
    """The cells of a map, twice over along each wrapping side when `tile` is set."""

    grid: Grid
    tile: bool = False

    def __post_init__(self) -> None:
        if self.tile and self.grid.boundary == "planar":
            raise ValueError("tile=True needs a map whose boundary is 'torus' or 'cylinder'.")

    @property
    def row_shift(self) -> float:
        return lattice.row_step(self.grid.lattice)[0]

    @property
    def row_height(self) -> float:
        return lattice.row_step(self.grid.lattice)[1]

    @property
    def corners(self) -> Floats:
        """The outline of a cell around its centre."""
        return _HEXAGON if self.row_shift else _SQUARE

    @property
    def copies(self) -> tuple[int, int]:
        """How often the map is drawn, down and across."""
        down, across = lattice.wraps(self.grid)
        return 1 + (self.tile and down), 1 + (self.tile and across)

    @cached_property
    def units(self) -> NDArray[np.intp]:
        """The unit that each cell shows, by the cell's row and column."""
        return np.tile(np.arange(self.grid.units).reshape(self.grid.shape), self.copies)

    @cached_property
    def centers(self) -> Floats:
        """(cells, 2), in the order of `units`."""
        rows, cols = self.units.shape
        return Grid(rows, cols, self.grid.lattice).positions().reshape(-1, 2)

    @cached_property
    def bounds(self) -> Floats:
        """The least and the greatest x, y that a cell covers."""
        reach = self.corners.max(axis=0)
        return np.array([self.centers.min(axis=0) - reach, self.centers.max(axis=0) + reach])

    @property
    def extent(self) -> Floats:
        """The width and the height that the cells cover."""
        return np.diff(self.bounds, axis=0).ravel()

    def per_cell(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values given by unit along the first axis, for each cell."""
        return values[self.units.ravel()]

    def repeat(self, points: Floats) -> Floats:
        """Points (n, ..., 2) on the map, once for each copy of it."""
        steps = [(across, down) for down, across in np.ndindex(self.copies)]
        shifts = np.multiply(steps, lattice.period(self.grid))
        return np.concatenate([points + shift for shift in shifts])

    def borders(self, groups: NDArray[Any], corners: Floats | None = None) -> Floats:
        """(n, 2, 2): the sides of cells that part two groups. A seam shows on both edges."""
        outline = self.corners if corners is None else corners
        ends = np.stack([outline, np.roll(outline, -1, axis=0)], axis=1)
        steps = self.corners + np.roll(self.corners, -1, axis=0)
        x, y = (self.centers[:, None] + steps).transpose(2, 0, 1)
        # x is a column plus 0 or 1/2, so a quarter keeps the floor clear of rounding.
        row, col = np.rint(y / self.row_height).astype(int), np.floor(x + 0.25).astype(int)
        rows, cols = self.units.shape
        row_inside, col_inside = (row >= 0) & (row < rows), (col >= 0) & (col < cols)
        rows_wrap, cols_wrap = lattice.wraps(self.grid)
        exists = (row_inside | rows_wrap) & (col_inside | cols_wrap)
        across = row % rows * cols + col % cols
        group = self.per_cell(groups.ravel())
        drawn_by_other = row_inside & col_inside & (across < np.arange(len(group))[:, None])
        cell, side = np.nonzero(exists & ~drawn_by_other & (group[across] != group[:, None]))
        sides: Floats = self.centers[cell, None] + ends[side]
        return sides


class FineCellGeometry(CellGeometry):
    """Cells of half the size, on each unit and between each two, as in the full U-matrix."""

    @property
    def corners(self) -> Floats:
        return super().corners / 2

    @cached_property
    def units(self) -> NDArray[np.intp]:
        rows, cols = self.grid.shape
        return np.tile(np.arange((2 * rows - 1) * (2 * cols - 1)), (*self.copies, 1))

    @cached_property
    def centers(self) -> Floats:
        rows, cols = self.grid.shape
        row, col = np.indices((2 * rows - 1, 2 * cols - 1)).reshape(2, -1)
        shift = np.array([0, 0.5, 1, 0.5])[row % 4] * self.row_shift
        return self.repeat(np.column_stack([col / 2 + shift, row / 2 * self.row_height]))


def wedge_outlines(turns: Floats, radii: Floats, arc_points: int) -> Floats:
    """Wedges at the origin between the two `turns` of each, clockwise from the top. y is down."""
    angles = 2 * np.pi * np.linspace(turns[:, 0], turns[:, 1], arc_points, axis=1)
    arcs = radii[:, None, None] * np.stack([np.sin(angles), -np.cos(angles)], axis=-1)
    return np.asarray(np.insert(arcs, 0, 0, axis=1))
