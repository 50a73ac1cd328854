from itertools import combinations, product

import numpy as np
import pytest

from flashsom._core import Grid
from flashsom.lattice import period, wraps
from flashsom.plot.drawing.geometry import CellGeometry, FineCellGeometry

LATTICES = ["rectangular", "hexagonal"]
GRIDS = [
    (rows, cols, lattice, boundary)
    for (rows, cols), lattice, boundary in product(
        [(1, 1), (1, 6), (6, 1), (2, 2), (4, 5)], LATTICES, ["planar", "cylinder", "torus"]
    )
    if (lattice, boundary, rows % 2) != ("hexagonal", "torus", 1)
]


def as_set(points):
    return {tuple(point) for point in np.round(points, 6).reshape(-1, 2)}


def test_hexagons_are_regular_and_as_wide_as_the_spacing_of_units():
    corners = CellGeometry(Grid(2, 2, "hexagonal")).corners
    sides = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1)
    np.testing.assert_allclose([sides, np.linalg.norm(corners, axis=1)], 3**-0.5)
    assert np.ptp(corners[:, 0]) == 1


@pytest.mark.parametrize("lattice", LATTICES)
def test_cells_share_a_side_exactly_when_their_units_are_one_apart(lattice):
    grid = Grid(4, 5, lattice)
    geometry = CellGeometry(grid)
    outlines = [as_set(center + geometry.corners) for center in geometry.centers]
    for a, b in combinations(range(grid.units), 2):
        assert (len(outlines[a] & outlines[b]) == 2) == (grid.distance(a, b) == 1)


@pytest.mark.parametrize("geometry", GRIDS, ids=str)
def test_borders_lie_between_the_touching_cells_of_different_groups(geometry):
    grid = Grid(*geometry)
    groups = np.random.default_rng(0).integers(3, size=grid.units)
    geometry, positions = CellGeometry(grid), grid.positions().reshape(-1, 2)
    down, across = ([-1, 0, 1] if side else [0] for side in wraps(geometry.grid))
    expected = [
        (positions[a] + twin) / 2
        for a, b, shift in product(range(grid.units), range(grid.units), product(across, down))
        if groups[a] != groups[b]
        and np.isclose(
            np.linalg.norm(
                (twin := positions[b] + np.multiply(shift, period(geometry.grid))) - positions[a]
            ),
            1,
        )
    ]
    middles = geometry.borders(groups).mean(axis=1)
    assert as_set(middles) == as_set(expected)
    assert len(middles) == len(as_set(middles))


@pytest.mark.parametrize("lattice", LATTICES)
@pytest.mark.parametrize(("boundary", "copies"), [("torus", 4), ("cylinder", 2)])
def test_tiles_repeat_each_unit_a_whole_period_apart(lattice, boundary, copies):
    grid = Grid(4, 5, lattice, boundary)
    geometry = CellGeometry(grid, tile=True)
    for unit, position in enumerate(grid.positions().reshape(-1, 1, 2)):
        places = as_set(geometry.centers[geometry.units.ravel() == unit])
        assert len(places) == copies
        assert places == as_set(geometry.repeat(position))


@pytest.mark.parametrize("lattice", LATTICES)
def test_fine_cells_lie_on_the_units_and_midway_between_neighbors(lattice):
    grid = Grid(5, 4, lattice)
    positions = grid.positions().reshape(-1, 2)
    pairs = [(a, b) for a, b in product(range(20), repeat=2) if a == b or grid.are_neighbors(a, b)]
    assert as_set(FineCellGeometry(grid).centers) == as_set(positions[pairs].mean(axis=1))
