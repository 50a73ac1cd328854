#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "reference/definitions.hpp"

namespace flashsom {
namespace {

std::vector<Grid> many_grids() {
  std::vector<Grid> grids{{1, 1},
                          {1, 5, Lattice::kHexagonal, Boundary::kCylinder},
                          {5, 8, Lattice::kHexagonal},
                          {3, 3, Lattice::kRectangular, Boundary::kTorus}};
  for (const auto& [rows, cols] : {std::pair{2, 1}, {2, 2}, {4, 3}, {6, 7}}) {
    for (const Grid& grid : geometries(rows, cols)) grids.push_back(grid);
  }
  return grids;
}

std::vector<int> listed(const Grid& grid, int unit) {
  const auto all = neighbors(grid, unit);
  return {all.begin(), std::ranges::find(all, -1)};
}

TEST(Geometry, DistancesAndPullsGoTheShorterWayRound) {
  for (const Grid& grid : many_grids()) {
    for (int a = 0; a < grid.units(); ++a) {
      for (int b = 0; b < grid.units(); ++b) {
        ASSERT_EQ(std::sqrt(grid.squared_distance(a, b)), reference::map_distance(grid, a, b));
        const double across = grid.squared_across(grid.x(a) - grid.x(b));
        const double down = grid.squared_down(a / grid.cols - b / grid.cols);
        for (const Neighborhood kind : kNeighborhoods) {
          for (const double sigma : {0.0, 0.01, 0.2, 1.0, std::sqrt(3.0), 1e9}) {
            const double expected = reference::pull(grid, a, b, kind, sigma);
            ASSERT_NEAR(pull(kind, across, down, sigma), expected, 1e-12 * expected);
          }
        }
      }
    }
  }
}

TEST(Geometry, NeighborsAreTheAdjacentUnitsEachOnce) {
  for (const Grid& grid : many_grids()) {
    for (int unit = 0; unit < grid.units(); ++unit) {
      std::vector<int> expected;
      for (int other = 0; other < grid.units(); ++other) {
        if (other != unit && reference::map_distance(grid, unit, other) < 1.5) {
          expected.push_back(other);
        }
      }
      ASSERT_EQ(listed(grid, unit), expected);
    }
  }
}

TEST(Geometry, OddRowsOfHexagonsShiftToTheRight) {
  const Grid grid{4, 4, Lattice::kHexagonal};
  EXPECT_EQ(listed(grid, 5), (std::vector{1, 2, 4, 6, 9, 10}));
  EXPECT_EQ(listed(grid, 9), (std::vector{4, 5, 8, 10, 12, 13}));
}

TEST(Geometry, NoPullReachesPastItsReach) {
  for (const Neighborhood kind : kNeighborhoods) {
    for (const double sigma : {0.0, 0.4, 3.0}) {
      const double beyond = reach(kind, sigma, 1e-8) + 1e-6;
      EXPECT_LE(pull(kind, beyond * beyond, 0, sigma), 1e-8);
    }
  }
}

TEST(Geometry, ImpossibleShapesAreRefused) {
  EXPECT_THROW(make_grid(0, 3, Lattice::kRectangular, Boundary::kPlanar), std::invalid_argument);
  EXPECT_THROW(make_grid(3, 4, Lattice::kHexagonal, Boundary::kTorus), std::invalid_argument);
  EXPECT_THROW(make_grid(Index{1} << 40, Index{1} << 40, Lattice::kRectangular, Boundary::kPlanar),
               std::invalid_argument);
}

}  // namespace
}  // namespace flashsom
