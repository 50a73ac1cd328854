// A batch epoch: sums by winner, then smoothing.
#include <cmath>

#include "conformance/fixture.hpp"
#include "device/random.hpp"

namespace flashsom {
namespace {

FLASHSOM_SUITE(Batch, device_cases());

void expect_sums(Device& device, const Problem& problem, const Grid& grid) {
  SCOPED_TRACE(problem.recipe);
  const Table units = problem.scattered_units(grid.units());
  const auto codebook = problem.upload(device, grid, units);
  const auto expected =
      reference::sums(problem, units, search(device, *problem.hold(device), *codebook).units);
  auto actual = download(*device.sum_by_winner(*problem.hold(device), *codebook));
  for (Index f = 0; f < problem.recipe.features; ++f) {
    for (int unit = 0; problem.space->factors[f] == 0 && unit < grid.units(); ++unit) {
      actual.totals[unit][f] = actual.mass[unit][f] = 0;
    }
  }
  const double slack = 1e-12 * problem.recipe.rows;
  EXPECT_TRUE(close(flatten(actual.totals), flatten(expected.totals), slack * problem.recipe.size));
  // A zero must be exact, since it keeps a weight as it is.
  EXPECT_TRUE(close(flatten(actual.mass), flatten(expected.mass), 0, 1e-11));
  EXPECT_TRUE(close({actual.error.distance}, {expected.error.distance},
                    is_angular(problem.recipe.metric) ? slack : 0, 1e-5));
  EXPECT_NEAR(actual.error.weight, expected.error.weight, slack);
}

TEST_P(Batch, SumsAddEachRowToItsWinner) {
  for (const Index features : sized<std::vector<Index>>({1, 3, 8, 37}, {7})) {
    for (const Recipe& recipe : every_variety(sized(203, 37), features)) {
      expect_sums(*device, Problem(recipe), {3, 7});
    }
  }
}

TEST_P(Batch, SumsHoldForAnyNumberOfRowsPerUnit) {
  expect_sums(*device, Problem({.rows = 1, .features = 5}), {6, 7});
  expect_sums(*device, Problem({.rows = sized(30000, 600), .features = 5}), {1, 1});
  expect_sums(*device, Problem({.rows = sized(9000, 300), .features = 2, .gaps = true}), {17, 16});
  expect_sums(*device, Problem({.rows = 50, .features = sized(1100, 130)}), {2, 2});
}

TEST_P(Batch, SumsKeepTheirPrecisionAtExtremeOffsetsAndSizes) {
  expect_sums(*device, Problem({.rows = 90, .features = 3, .size = 1e25}), {2, 3});
  expect_sums(*device, Problem({.rows = 90, .features = 3, .size = 1e-25}), {2, 3});
  expect_sums(*device,
              Problem({.rows = 90, .features = 3, .precision = Precision::kFloat64, .offset = 1e9}),
              {2, 3});
}

// Sums in which about `filled` of the units have won rows.
void expect_smooth(Device& device, const Grid& grid, Index features, bool per_feature,
                   Neighborhood kind, double sigma, double filled = 0.6) {
  const Problem problem({.rows = 9, .features = features, .scales = true, .offset = 5});
  const Table previous = problem.scattered_units(grid.units());
  reference::EpochSums sums{random_table({.rows = grid.units(), .features = features}), {}, {}};
  Random random(grid.units());
  Vector mass;
  for (Vector& totals : sums.totals) {
    Vector& unit = sums.mass.emplace_back();
    for (Index f = 0; f < features; ++f) {
      if (f == 0 || per_feature)
        mass.push_back(random.uniform() < filled ? 9 * random.uniform() : 0);
      unit.push_back(mass.back());
      totals[f] *= mass.back();
    }
  }
  const auto held = device.upload_sums(grid.units(), features, flatten(sums.totals).data(),
                                       mass.data(), per_feature);
  const Vector actual =
      download(*device.smooth(*held, *problem.upload(device, grid, previous), kind, sigma));
  EXPECT_TRUE(close(
      actual, flatten(reference::smooth(*problem.space, grid, sums, previous, kind, sigma)), 1e-10))
      << grid.rows << " x " << grid.cols << ", lattice " << static_cast<int>(grid.lattice)
      << ", boundary " << static_cast<int>(grid.boundary) << ", neighborhood "
      << static_cast<int>(kind) << ", sigma " << sigma << ", " << features << " features"
      << (per_feature ? " with a mass each" : "");
}

TEST_P(Batch, SmoothingAveragesOverTheNeighborhood) {
  const auto sigmas = sized<Vector>({0, 0.01, 0.3, 1, std::sqrt(3.0), 2.5, 4, 1e9}, {1, 2.5});
  for (const Grid& grid : geometries(6, 7)) {
    for (const Neighborhood kind : kNeighborhoods) {
      for (std::size_t i = 0; i < sigmas.size(); ++i) {
        expect_smooth(*device, grid, 5, i % 2 == 1, kind, sigmas[i]);
      }
    }
  }
}

TEST_P(Batch, SmoothingCountsEachUnitOnceOnSmallAndThinMaps) {
  using Shapes = std::vector<std::pair<int, int>>;
  for (const auto& [rows, cols] :
       sized<Shapes>({{2, 1}, {2, 2}, {4, 3}, {12, 1}, {2, 17}}, {{2, 2}})) {
    for (const Grid& grid : geometries(rows, cols)) {
      for (const Neighborhood kind : kNeighborhoods) {
        expect_smooth(*device, grid, 2, false, kind, 1.5);
      }
    }
  }
  for (const Neighborhood kind : kNeighborhoods) {
    expect_smooth(*device, {1, 1}, 1, false, kind, 1, 1);
    expect_smooth(*device, {1, 9, Lattice::kHexagonal, Boundary::kCylinder}, 3, true, kind, 2);
    expect_smooth(*device, {5, 8, Lattice::kHexagonal}, sized(67, 33), false, kind, 2);
    expect_smooth(*device, {3, 5, Lattice::kRectangular, Boundary::kTorus}, 3, true, kind, 1.5);
  }
}

TEST_P(Batch, AWeightOutOfEveryRowsReachStaysAsItIs) {
  for (const Grid& grid : geometries(sized(18, 4), sized(20, 18))) {
    expect_smooth(*device, grid, 2, false, Neighborhood::kGaussian, 0.2, 0.02);
    expect_smooth(*device, grid, 2, true, Neighborhood::kBubble, 2, 0.02);
  }
  expect_smooth(*device, {3, 3}, 2, false, Neighborhood::kGaussian, 1, 0);
}

TEST_P(Batch, EpochsOnTheDeviceFollowTheDefinition) {
  const Grid grid{4, 5, Lattice::kHexagonal, Boundary::kTorus};
  for (const Recipe& recipe : every_variety(sized(150, 40), 12)) {
    const Problem problem(recipe);
    const auto rows = problem.hold(*device);
    Table units = problem.scattered_units(grid.units());
    auto codebook = problem.upload(*device, grid, units);
    for (const double sigma : {1.5, 0.5}) {
      const auto winners = search(*device, *problem.hold(*device), *codebook).units;
      units = reference::smooth(*problem.space, grid, reference::sums(problem, units, winners),
                                units, Neighborhood::kGaussian, sigma);
      codebook = device->smooth(*device->sum_by_winner(*rows, *codebook), *codebook,
                                Neighborhood::kGaussian, sigma);
      ASSERT_TRUE(close(download(*codebook), flatten(units), 1e-10)) << recipe;
    }
  }
}

TEST_P(Batch, AConstantColumnStaysAtItsValue) {
  const Recipe recipe{
      .rows = 80, .features = 3, .precision = Precision::kFloat64, .weighted = true};
  Table table = random_table(recipe);
  for (Vector& row : table) row[1] = 0.1;
  const Problem problem(recipe, table);
  const auto start = problem.upload(*device, {3, 4}, problem.scattered_units(12));
  const auto sums = device->sum_by_winner(*problem.hold(*device), *start);
  for (const Vector& unit :
       unflatten(download(*device->smooth(*sums, *start, Neighborhood::kGaussian, 1)), 3)) {
    EXPECT_EQ(unit[1], 0.1);
  }
}

}  // namespace
}  // namespace flashsom
