// Every candidate filter against exact keys, and the choice among the filters.
#include <algorithm>
#include <cmath>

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

TEST_P(Filters, EachGivesTheWinnersOfExactKeysOnRandomProblems) {
  WatchedDevice exact(GetParam(), "exact_scan");
  Random random(7);
  Counts finished;
  for (std::size_t trial = 0; trial < 24 * kMetrics.size(); ++trial) {
    const Problem problem(random_recipe(random, kMetrics[trial % kMetrics.size()]));
    const Grid grid{static_cast<int>(6 + random.below(12)), static_cast<int>(6 + random.below(12))};
    const Table units =
        random.below(2) == 0 ? problem.sheet_units(grid) : problem.scattered_units(grid.units());
    const int k = random.below(2) == 0 ? 1 : static_cast<int>(2 + random.below(8));
    const auto codebook = problem.upload(*exact, grid, units);
    const Found expected = search(*exact, *problem.hold(*exact), *codebook, k);
    ASSERT_EQ(exact.take_counts(), (Counts{{"exact_scan", problem.recipe.rows}}));

    for (const std::string& filter : cpu_filters()) {
      SCOPED_TRACE(testing::Message() << filter << ", k " << k << ", " << problem.recipe);
      WatchedDevice forced(GetParam(), filter);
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
  for (const std::string& filter : cpu_filters()) EXPECT_GT(finished[filter], 500) << filter;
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
