// Every candidate filter against exact keys, and the choice among the filters.
#include <algorithm>
#include <cmath>
#include <span>

#include "conformance/fixture.hpp"
#include "cpu/cases.hpp"
#include "cpu/cpu.hpp"
#include "cpu/search/watched_device.hpp"
#include "device/random.hpp"

namespace flashsom {
namespace {

FLASHSOM_SUITE(Filters, cpu_cases());

using Counts = WatchedDevice::Counts;

Recipe random_recipe(Random& random, Metric metric) {
  const bool sparse = random.below(4) == 0;
  return {.rows = 1 + random.below(200),
          .features =
              sparse ? 60 + random.below(100) : 2 + random.below(random.below(2) == 0 ? 20 : 200),
          .metric = metric,
          .precision = kPrecisions[random.below(2)],
          .gaps = random.below(3) == 0,
          .scales = random.below(2) == 0,
          .sparse = sparse,
          .density = 0.05,
          .offset = sparse || random.below(3) > 0 ? 0 : 1e3,
          .size = std::pow(10.0, 3 * static_cast<double>(random.below(3) - 1)),
          .seed = random.bits()};
}

// Adds the rows that each one finishes to `finished`.
void force_each_filter(const DeviceCase& kind, const Problem& problem, const Grid& grid,
                       const Table& units, int k, Counts& finished) {
  WatchedDevice exact(kind, "exact_scan");
  const auto codebook = problem.upload(*exact, grid, units);
  const Found expected = search(*exact, *problem.hold(*exact), *codebook, k);
  ASSERT_EQ(exact.take_counts(), (Counts{{"exact_scan", problem.recipe.rows}}));

  for (const std::string& filter : cpu_filters()) {
    SCOPED_TRACE(testing::Message() << filter << ", k " << k << ", " << problem.recipe);
    WatchedDevice forced(kind, filter);
    const Found actual = search(*forced, *problem.hold(*forced), *codebook, k);
    const Counts counts = forced.take_counts();
    ASSERT_EQ(actual.units, expected.units);
    // Sparse rows have keys of their own, summed in another order.
    ASSERT_TRUE(
        close(actual.distances, expected.distances, 0, counts.contains("sparse") ? 1e-9 : 0));
    Index total = 0;
    for (const auto& [name, rows] : counts) total += rows;
    ASSERT_EQ(total, problem.recipe.rows);
    if (counts.contains(filter)) finished[filter] += counts.at(filter);
  }
}

TEST_P(Filters, EachGivesTheWinnersOfExactKeysOnRandomProblems) {
  Random random(7);
  Counts finished;
  for (std::size_t trial = 0; trial < 24 * kMetrics.size(); ++trial) {
    const Problem problem(random_recipe(random, kMetrics[trial % kMetrics.size()]));
    const Grid grid{static_cast<int>(6 + random.below(12)), static_cast<int>(6 + random.below(12))};
    const Table units =
        random.below(2) == 0 ? problem.sheet_units(grid) : problem.scattered_units(grid.units());
    const int k = random.below(2) == 0 ? 1 : static_cast<int>(2 + random.below(8));
    ASSERT_NO_FATAL_FAILURE(force_each_filter(GetParam(), problem, grid, units, k, finished));
  }
  for (const std::string& filter : cpu_filters()) EXPECT_GT(finished[filter], 500) << filter;
}

// Columns of very different sizes, one of them with far cells, and gaps from rare to common.
Table awkward_table(const Recipe& recipe, Random& random) {
  Table table = random_table(recipe);
  const double gaps = std::pow(10.0, -0.3 - 2 * random.uniform());
  const double loud = std::pow(10.0, static_cast<double>(random.below(4)));
  const double far = std::pow(1e3, static_cast<double>(random.below(4)));
  for (Vector& row : table) {
    row[0] *= loud;
    if (random.below(50) == 0) row[1] *= far;
  }
  for (Vector& row : std::span(table).subspan(table.size() / 2)) {
    for (double& value : row) {
      if (random.uniform() < gaps) value = NAN;
    }
  }
  return table;
}

TEST_P(Filters, EachGivesThemAmongNearTiesGapsAndFarCells) {
  Random random(8);
  Counts finished;
  for (std::size_t trial = 0; trial < 16 * kMetrics.size(); ++trial) {
    Recipe recipe = random_recipe(random, kMetrics[trial % kMetrics.size()]);
    recipe.rows = 200;
    recipe.gaps = recipe.sparse = false;
    const Table table = awkward_table(recipe, random);
    // The units are the first rows, each twice with a hair's breadth between.
    const Grid grid{10, 18};
    const double breadth = std::pow(10.0, -2 - 5 * random.uniform());
    Table units;
    for (int unit = 0; unit < grid.units(); ++unit) {
      for (double& value : units.emplace_back(table[unit % 90])) {
        value *= 1 + breadth * random.uniform();
      }
    }
    const auto k = static_cast<int>(1 + 2 * random.below(2));
    ASSERT_NO_FATAL_FAILURE(
        force_each_filter(GetParam(), Problem(recipe, table), grid, units, k, finished));
  }
}

TEST_P(Filters, TreesAndProductsFinishRowsWithAFewGaps) {
  const Grid grid{12, 12};
  for (const Metric metric : {Metric::kEuclidean, Metric::kCosine}) {
    for (const Index features : {20, 130}) {
      const Recipe recipe{.rows = 100, .features = features, .metric = metric};
      Table table = random_table(recipe);
      for (Index row = 0; row < recipe.rows; ++row) table[row][row % features] = NAN;
      const Problem problem(recipe, table);
      Counts finished;
      force_each_filter(GetParam(), problem, grid, problem.sheet_units(grid), 1, finished);
      EXPECT_EQ(finished[features < 40 ? "ball_tree" : "projection"], 100) << recipe;
      EXPECT_EQ(finished["product_scan"], 100) << recipe;
      for (const char* filter : {"byte_product_scan", "int16_product_scan"}) {
        EXPECT_EQ(finished[filter], metric == Metric::kEuclidean ? 100 : 0) << filter << recipe;
      }
    }
  }
}

TEST_P(Filters, ARepeatedRowIsSearchedOnce) {
  WatchedDevice exact(GetParam(), "exact_scan");
  WatchedDevice free(GetParam());
  const Grid grid{20, 20};
  for (const Recipe& recipe : varieties(1500, 12, true)) {
    Table table = random_table(recipe);
    for (Index row = 0; row < recipe.rows; ++row) {
      if (row % 10 != 0) table[row] = table[4 + row % 3];
    }
    const Problem problem(recipe, table);
    const auto codebook = problem.upload(*exact, grid, problem.sheet_units(grid));
    const Found expected = search(*exact, *problem.hold(*exact), *codebook, 2);
    const Found actual = search(*free, *problem.hold(*free), *codebook, 2);
    EXPECT_EQ(actual.units, expected.units) << recipe;
    EXPECT_TRUE(close(actual.distances, expected.distances, 0, recipe.sparse ? 1e-9 : 0)) << recipe;
    EXPECT_EQ(free.take_counts()["repeats"] > 1200, !recipe.sparse) << recipe;
  }
}

TEST_P(Filters, UnitsThatAnOutlierHasDraggedAwayCrowdNoRow) {
  const Problem problem({.rows = 1500, .features = 12});
  const Grid grid{20, 20};
  Table units = problem.sheet_units(grid);
  for (int unit = 100; unit < grid.units(); ++unit) units[unit][3] = 1e9;
  WatchedDevice exact(GetParam(), "exact_scan");
  WatchedDevice products(GetParam(), "product_scan");
  EXPECT_EQ(
      search(*products, *problem.hold(*products), *problem.upload(*products, grid, units)).units,
      search(*exact, *problem.hold(*exact), *problem.upload(*exact, grid, units)).units);
  EXPECT_EQ(products.take_counts(), (Counts{{"product_scan", 1500}}));
}

// The filter that finishes the most rows on an ordered map.
std::string busiest(WatchedDevice& device, const Recipe& recipe, int k = 1) {
  const Problem problem(recipe);
  const Grid grid{30, 30};
  search(*device, *problem.hold(*device), *problem.upload(*device, grid, problem.sheet_units(grid)),
         k);
  const Counts counts = device.take_counts();
  return std::ranges::max_element(counts, {}, &Counts::value_type::second)->first;
}

TEST_P(Filters, TheChoiceFitsTheRows) {
  WatchedDevice free(GetParam());
  EXPECT_EQ(busiest(free, {.rows = 3000, .features = 3}), "ball_tree");
  EXPECT_EQ(busiest(free, {.rows = 3000, .features = 130}), "projection");
  EXPECT_EQ(busiest(free, {.rows = 100, .features = 3}), "product_scan");
  EXPECT_EQ(busiest(free, {.rows = 100, .features = 200, .sparse = true, .density = 0.05}),
            "sparse");
  EXPECT_EQ(busiest(free, {.rows = 100, .features = 9, .metric = Metric::kManhattan}),
            "difference_scan");
  EXPECT_EQ(busiest(free, {.rows = 1, .features = 130}), "exact_scan");
  EXPECT_EQ(busiest(free, {.rows = 100, .features = 9}, 65), "exact_scan");
}

TEST_P(Filters, WithoutPruningEveryUnitIsScored) {
  WatchedDevice plain(GetParam(), "", false);
  EXPECT_EQ(busiest(plain, {.rows = 3000, .features = 3}), "product_scan");
}

TEST_P(Filters, AnUnknownNameIsRefused) {
  EXPECT_THROW(WatchedDevice(GetParam(), "kd_tree"), std::invalid_argument);
}

}  // namespace
}  // namespace flashsom
