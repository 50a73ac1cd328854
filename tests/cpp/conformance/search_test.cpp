#include <algorithm>
#include <cmath>
#include <set>

#include "conformance/fixture.hpp"

namespace flashsom {
namespace {

FLASHSOM_SUITE(Search, device_cases());

constexpr double kMargin = 1e-5;

// 1 - cos has no relative accuracy near zero, even in float64.
double floor_of(const Recipe& recipe) { return is_angular(recipe.metric) ? 1e-13 : 0; }

// Each place holds a different unit, whose true distance is that of the place, within the margin.
testing::AssertionResult are_nearest(const Problem& problem, const Table& units, const Found& found,
                                     int k) {
  for (Index row = 0; row < problem.recipe.rows; ++row) {
    const Vector truth = reference::distances(*problem.space, problem.rows[row], units);
    const auto first = found.units.begin() + row * k;
    Vector least(k, NAN);
    Vector chosen;
    if (std::isnan(truth[0])) {
      if (std::count(first, first + k, -1) == k) chosen = least;
    } else {
      std::ranges::partial_sort_copy(truth, least);
      if (std::ssize(std::set(first, first + k)) == k) {
        for (int place = 0; place < k; ++place) chosen.push_back(truth.at(first[place]));
      }
    }
    const Vector given(&found.distances[row * k], &found.distances[row * k] + k);
    for (const Vector& actual : {chosen, given}) {
      auto result = close(actual, least, floor_of(problem.recipe), kMargin);
      if (!result) return result << " in row " << row << ", whose winner is " << *first;
    }
  }
  return testing::AssertionSuccess();
}

void expect_nearest(Device& device, const Problem& problem, const Table& units,
                    const std::vector<int>& ks = {1, 2}) {
  const auto count = static_cast<int>(units.size());
  const int rows_of_units = count % 4 == 0 ? 4 : 1;
  const auto codebook = problem.upload(device, {rows_of_units, count / rows_of_units}, units);
  const auto rows = problem.hold(device);
  for (const int wanted : ks) {
    const int k = std::min(wanted, count);
    EXPECT_TRUE(are_nearest(problem, units, search(device, *rows, *codebook, k), k))
        << problem.recipe << ", " << count << " units, k = " << k;
  }
}

TEST_P(Search, FindsTheNearestUnitsForEveryKindOfRow) {
  for (const Index features : sized<std::vector<Index>>({1, 3, 10, 37}, {7})) {
    for (const Recipe& recipe : every_variety(sized(67, 19), features)) {
      const Problem problem(recipe);
      expect_nearest(*device, problem, problem.scattered_units(sized(36, 12)),
                     sized<std::vector<int>>({1, 2, 5, 36}, {1, 3}));
    }
  }
}

TEST_P(Search, HoldsOnEitherSideOfEveryTile) {
  const auto sizes = sized<std::vector<int>>({1,  2,  3,  4,  5,  6,  7,  8,  9,   11,  12,  13, 15,
                                              16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 257},
                                             {1, 2, 15, 16, 17, 31, 33, 63, 65, 129});
  const auto recipes = sized<std::vector<Recipe>>({{.features = 3},
                                                   {.features = 19},
                                                   {.features = 9, .gaps = true},
                                                   {.features = 9, .metric = Metric::kManhattan}},
                                                  {{.features = 9}});
  for (const int size : sizes) {
    for (Recipe recipe : recipes) {
      recipe.rows = size;
      const Problem by_rows(recipe);
      expect_nearest(*device, by_rows, by_rows.scattered_units(11));
      recipe.rows = 18;
      const Problem by_units(recipe);
      expect_nearest(*device, by_units, by_units.scattered_units(size));
      recipe.features = size;
      const Problem by_features(recipe);
      expect_nearest(*device, by_features, by_features.scattered_units(11));
    }
  }
}

TEST_P(Search, FindsTheNearestUnitsOnALargeSmoothMap) {
  for (const Index features : sized<std::vector<Index>>({3, 48}, {17})) {
    const Problem problem({.rows = sized(1500, 140), .features = features});
    const Grid grid{sized(20, 10), sized(24, 14)};
    const Table units = problem.sheet_units(grid);
    const Found found =
        search(*device, *problem.hold(*device), *problem.upload(*device, grid, units));
    EXPECT_TRUE(are_nearest(problem, units, found, 1)) << problem.recipe;
  }
}

TEST_P(Search, ATieGoesToTheLowestIndex) {
  // Small whole numbers make every distance exact, and most of them tie.
  for (const Metric metric : {Metric::kEuclidean, Metric::kManhattan, Metric::kChebyshev}) {
    for (const Index features : sized<std::vector<Index>>({2, 12}, {12})) {
      const Recipe recipe{.rows = sized(90, 20), .features = features, .metric = metric, .size = 2};
      Table table = random_table(recipe);
      Table units = Problem(recipe).scattered_units(70);
      for (Table* values : {&table, &units}) {
        for (Vector& row : *values) std::ranges::transform(row, row.begin(), roundl);
      }
      const Problem problem(recipe, table);
      for (const int k : {1, 3}) {
        std::vector<std::int64_t> expected;
        for (const Vector& row : table) {
          Vector truth = reference::distances(*problem.space, row, units);
          for (int place = 0; place < k; ++place) {
            expected.push_back(std::ranges::min_element(truth) - truth.begin());
            truth[expected.back()] = INFINITY;
          }
        }
        const auto codebook = problem.upload(*device, {7, 10}, units);
        EXPECT_EQ(search(*device, *problem.hold(*device), *codebook, k).units, expected) << recipe;
      }
    }
  }
}

TEST_P(Search, DuplicateUnitsComeInTheOrderOfTheirIndices) {
  for (const Recipe& recipe : every_variety(sized(40, 10), 16)) {
    for (const int distinct : {1, 13}) {  // one is a collapsed map
      const Problem problem(recipe);
      const Table originals = problem.scattered_units(distinct);
      Table units;
      for (int unit = 0; unit < 52; ++unit) units.push_back(originals[unit % distinct]);
      const auto codebook = problem.upload(*device, {4, 13}, units);
      const auto rows = problem.hold(*device);
      const Found best = search(*device, *rows, *codebook);
      const Found two = search(*device, *rows, *codebook, 2);
      ASSERT_TRUE(are_nearest(problem, units, two, 2)) << recipe;
      for (Index row = 0; row < recipe.rows; ++row) {
        ASSERT_LT(best.units[row], distinct) << recipe;
        ASSERT_EQ(two.units[2 * row], best.units[row]) << recipe;
        ASSERT_LE(two.units[2 * row + 1], best.units[row] + distinct) << recipe;
      }
    }
  }
}

TEST_P(Search, TellsApartUnitsThatFloat32Cannot) {
  for (const Recipe& recipe : every_variety(24, 11)) {
    if (is_angular(recipe.metric) || recipe.sparse) continue;
    // Two clusters far apart, each of them far tighter than its distance from the middle.
    Recipe tight = recipe;
    tight.size = recipe.precision == Precision::kFloat32 ? 1 : 1e-4;
    Table table = random_table(tight);
    Table units = Problem(tight).scattered_units(40);
    for (Table* values : {&table, &units}) {
      for (std::size_t i = 0; i < values->size(); i += 2) {
        for (double& value : (*values)[i]) value += 1e6;
      }
    }
    expect_nearest(*device, Problem(tight, table), units);
  }
}

TEST_P(Search, HoldsAtExtremeOffsetsAndSizes) {
  for (Recipe recipe : every_variety(sized(40, 10), 9)) {
    const bool narrow = recipe.precision == Precision::kFloat32;
    for (const auto& [offset, size] : {std::pair{narrow ? 1e6 : 1e9, 1.0},
                                       {0, narrow ? 1e25 : 1e150},
                                       {0, narrow ? 1e-25 : 1e-150}}) {
      if (offset != 0 && is_angular(recipe.metric)) continue;
      recipe.offset = offset;
      recipe.size = size;
      const Problem problem(recipe);
      expect_nearest(*device, problem, problem.scattered_units(20));
    }
  }
}

TEST_P(Search, OutliersAmongRowsAndUnitsDoNoHarm) {
  for (const Recipe& recipe : every_variety(sized(40, 10), 9)) {
    Table table = random_table(recipe);
    table[1][0] = 3e38;
    table[2][1] = -1e12;
    table[4][3] = 1e4;
    for (double& value : table[7]) value *= 1e-30;
    const Problem problem(recipe, table);
    Table units = problem.scattered_units(20);
    expect_nearest(*device, problem, units);
    units[3][0] = 1e30;
    expect_nearest(*device, problem, units);
  }
}

TEST_P(Search, RowsMayBeUnlikeTheMap) {
  for (const Recipe& recipe : every_variety(sized(40, 10), 9)) {
    for (const double size : {1e-40, 1e-3, 1e3, 1e40}) {
      const Table units = random_table({.rows = 20, .features = 9, .size = size, .seed = 77});
      expect_nearest(*device, Problem(recipe), units, {1});
    }
  }
}

TEST_P(Search, ARowThatIsAUnitIsAtDistanceZero) {
  for (const bool sparse : {false, true}) {
    const Problem problem({.rows = 20, .features = 30, .scales = true, .sparse = sparse});
    const auto codebook = problem.upload(*device, {4, 5}, problem.rows);
    EXPECT_TRUE(same(search(*device, *problem.hold(*device), *codebook).distances, Vector(20)));
  }
}

TEST_P(Search, RowsAndUnitsWithoutADirectionAreDefined) {
  for (const Metric metric : {Metric::kCosine, Metric::kCorrelation}) {
    const Problem problem({.metric = metric, .precision = Precision::kFloat64},
                          {{0, 0, 0}, {0.1, 0.1, 0.1}, {1, 2, 4}, {-1, -2, -4}, {3, NAN, 1}});
    expect_nearest(*device, problem, {{1, 2, 3}, {0, 0, 0}, {0.7, 0.7, 0.7}, {0, 5, 0}}, {1, 4});
  }
}

TEST_P(Search, ARowsAnswerDoesNotDependOnTheOtherRows) {
  for (const Recipe& recipe : every_variety(sized(150, 20), 12)) {
    const Problem problem(recipe);
    const auto codebook = problem.upload(*device, {5, 8}, problem.scattered_units(40));
    const Found all = search(*device, *problem.hold(*device), *codebook);
    for (const Index row : {Index{0}, recipe.rows - 1}) {
      const Problem alone(recipe, {problem.rows[row]});
      const Found one = search(*device, *device->hold(alone.view(), problem.space), *codebook);
      EXPECT_EQ(one.units[0], all.units[row]) << recipe;
      EXPECT_TRUE(same(one.distances, {all.distances[row]})) << recipe;
    }
  }
}

TEST_P(Search, WinnersAreTheSameWithoutTheirDistances) {
  for (const Recipe& recipe : every_variety(sized(150, 20), 12)) {
    const Problem problem(recipe);
    const auto codebook = problem.upload(*device, {5, 8}, problem.scattered_units(40));
    std::vector<std::int64_t> units(recipe.rows);
    device->search(*problem.hold(*device), *codebook, 1, units.data(), nullptr);
    EXPECT_EQ(units, search(*device, *problem.hold(*device), *codebook).units) << recipe;
  }
}

TEST_P(Search, DistancesReachEveryUnit) {
  for (const Index features : sized<std::vector<Index>>({1, 6, 37}, {7})) {
    for (const Recipe& recipe : every_variety(sized(37, 13), features)) {
      const Problem problem(recipe);
      const Table units = problem.scattered_units(21);
      Table expected;
      for (const Vector& row : problem.rows) {
        expected.push_back(reference::distances(*problem.space, row, units));
      }
      Vector actual(recipe.rows * 21);
      device->distances(*problem.hold(*device), *problem.upload(*device, {3, 7}, units),
                        actual.data());
      EXPECT_TRUE(close(actual, flatten(expected), floor_of(recipe), kMargin)) << recipe;
    }
  }
}

}  // namespace
}  // namespace flashsom
