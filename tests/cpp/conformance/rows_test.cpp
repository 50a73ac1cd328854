// The passes over rows that need no map.
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>

#include "conformance/fixture.hpp"

namespace flashsom {
namespace {

FLASHSOM_SUITE(RowPasses, device_cases());

void expect_summary(const Summary& actual, const Summary& expected, double size = 1) {
  EXPECT_NEAR(actual.total_weight, expected.total_weight, 1e-12 * expected.total_weight);
  EXPECT_TRUE(close(actual.weight, expected.weight, 0, 1e-12));
  EXPECT_TRUE(close(actual.mean, expected.mean, 1e-11 * size, 1e-14));
  EXPECT_TRUE(close(actual.variance, expected.variance, 1e-13 * size * size, 1e-6));
  EXPECT_TRUE(close(actual.minimum, expected.minimum, 1e-11 * size));
  EXPECT_TRUE(close(actual.maximum, expected.maximum, 1e-11 * size));
}

TEST_P(RowPasses, SummaryDescribesThePreparedRows) {
  for (const Index features : sized<std::vector<Index>>({1, 5, 34}, {5})) {
    for (const Recipe& recipe : every_variety(sized(301, 37), features)) {
      SCOPED_TRACE(recipe);
      const Problem problem(recipe);
      expect_summary(device->summarize(*problem.hold(*device)), reference::summary(problem));
    }
  }
}

TEST_P(RowPasses, SummaryHoldsAtExtremeOffsetsAndSizes) {
  const Index rows = sized(5000, 70);
  for (const Recipe& recipe : std::vector<Recipe>{
           {.rows = rows, .features = 3, .offset = 1e6},
           {.rows = rows, .features = 3, .size = 1e25},
           {.rows = rows, .features = 3, .size = 1e-25},
           {.rows = rows, .features = 3, .precision = Precision::kFloat64, .offset = 1e9},
           {.rows = rows, .features = 3, .precision = Precision::kFloat64, .size = 1e150},
           {.rows = rows, .features = 3, .precision = Precision::kFloat64, .size = 1e-150}}) {
    SCOPED_TRACE(recipe);
    const Problem problem(recipe);
    expect_summary(device->summarize(*problem.hold(*device)), reference::summary(problem),
                   recipe.size);
  }
}

TEST_P(RowPasses, SummaryIsExactForAConstantColumnAndUnknownForAnEmptyOne) {
  for (const bool sparse : {false, true}) {
    const Recipe recipe{.rows = sized(3000, 50),
                        .features = 3,
                        .precision = Precision::kFloat64,
                        .weighted = true,
                        .sparse = sparse};
    Table table = random_table(recipe);
    for (Vector& row : table) row = {0.1, NAN, row[2]};
    table[3][0] = 7;  // this row has no weight
    const Problem problem(recipe, table);
    const Summary summary = device->summarize(*problem.hold(*device));
    EXPECT_EQ(summary.mean[0], 0.1);
    EXPECT_EQ(summary.variance[0], 0);
    expect_summary(summary, reference::summary(problem));
  }
}

TEST_P(RowPasses, SummariesOfPartsMergeIntoThatOfTheWhole) {
  const Problem whole({.rows = 60, .features = 5, .gaps = true, .scales = true, .weighted = true});
  Summary merged = empty_summary(5);
  for (const auto& [first, count] : {std::pair{0, 2}, {2, 0}, {2, 4}, {6, 54}}) {
    RowView part = whole.view();
    part.values = static_cast<const float*>(part.values) + first * part.stride;
    part.weights += first;
    part.count = count;
    merged.merge(device->summarize(*device->hold(part, whole.space)));
  }
  expect_summary(merged, reference::summary(whole));
}

TEST_P(RowPasses, SomeOfTheRowsAreThoseRowsWithoutTheirWeights) {
  for (const Recipe& recipe : every_variety(40, 9)) {
    SCOPED_TRACE(recipe);
    const Problem problem(recipe);
    const std::vector<Index> which{0, 3, 3, 11, 20, 39};
    Table chosen;
    for (const Index row : which) chosen.push_back(problem.rows[row]);
    const Summary expected = reference::summary(Problem(recipe, chosen, Vector(which.size(), 1)));
    // The copy outlives all that it was made from.
    auto some = device->hold_some(*problem.hold(*device), which);
    some = device->hold_again(*some, nullptr, problem.space);
    expect_summary(device->summarize(*some), expected);
    EXPECT_EQ(device->summarize(*device->hold_some(*some, {})).total_weight, 0);
  }
}

TEST_P(RowPasses, RowsHeldAgainTakeTheNewSpaceAndWeights) {
  for (const Recipe& recipe : every_variety(40, 9)) {
    SCOPED_TRACE(recipe);
    const Problem problem(recipe);
    auto rows = device->hold(problem.view().weighted(nullptr),
                             std::make_shared<Space>(make_space(Metric::kManhattan, Vector(9, 3))));
    device->summarize(*rows);
    rows = device->hold_again(*rows, problem.view().weights, problem.space);
    expect_summary(device->summarize(*rows), reference::summary(problem));
  }
}

TEST_P(RowPasses, GatherGivesPreparedRowsInTheOrderAsked) {
  const std::vector<Index> which{39, 0, 5, 11, 3, 3, 20};
  for (const Recipe& recipe : every_variety(40, 9)) {
    SCOPED_TRACE(recipe);
    const Problem problem(recipe);
    Table expected;
    for (const Index row : which) {
      expected.push_back(reference::prepared(*problem.space, problem.rows[row]));
    }
    Vector actual(which.size() * recipe.features);
    device->gather(*problem.hold(*device), which, actual.data());
    EXPECT_TRUE(close(actual, flatten(expected), is_angular(recipe.metric) ? 1e-12 : 0));
  }
}

void expect_reach(Device& device, const Problem& problem) {
  SCOPED_TRACE(problem.recipe);
  const Table points = problem.scattered_units(2);
  Vector expected;
  for (Index row = 0; row < problem.recipe.rows; ++row) {
    const Vector t =
        reference::scaled_offset(*problem.space, problem.rows[row], points[0], points[1]);
    const bool counts =
        problem.weight(row) > 0 && reference::takes_part(*problem.space, problem.rows[row]);
    expected.push_back(counts ? std::inner_product(t.begin(), t.end(), t.begin(), 0.0) : -1);
  }
  Vector actual(expected.size());
  device.squared_reach(*problem.hold(device), points[0].data(), points[1].data(), actual.data());
  EXPECT_TRUE(close(actual, expected, 0, 1e-11));
}

TEST_P(RowPasses, SquaredReachIsEuclideanUnderEveryMetric) {
  for (const Index features : sized<std::vector<Index>>({1, 3, 8, 17, 70}, {5})) {
    for (const Recipe& recipe : every_variety(sized(131, 37), features)) {
      expect_reach(*device, Problem(recipe));
    }
  }
  expect_reach(*device, Problem({.rows = 33, .features = 4, .offset = 1e6}));
  expect_reach(*device, Problem({.rows = 33, .features = 4, .size = 1e25}));
  expect_reach(*device, Problem({.rows = 33, .features = 4, .size = 1e-25}));
}

void expect_scatter(Device& device, const Problem& problem, int count) {
  SCOPED_TRACE(problem.recipe);
  const Index features = problem.recipe.features;
  const Vector mean = problem.scattered_units(1)[0];
  const Table vectors = random_table({.rows = count, .features = features, .seed = 99});
  const Table matrix = reference::scatter(problem, mean);
  Vector expected;
  for (const Vector& vector : vectors) {
    for (const Vector& row : matrix) {
      expected.push_back(std::inner_product(row.begin(), row.end(), vector.begin(), 0.0));
    }
  }
  Vector actual(expected.size(), -2);
  device.scatter_times(*problem.hold(device), mean.data(), flatten(vectors).data(), count,
                       actual.data());
  const double size = problem.recipe.size * problem.recipe.size * problem.recipe.rows * features;
  EXPECT_TRUE(close(actual, expected, 1e-12 * size));
}

TEST_P(RowPasses, ScatterTimesMultipliesByTheScatterMatrix) {
  using Shapes = std::vector<std::pair<Index, int>>;
  for (const auto& [features, count] :
       sized<Shapes>({{1, 1}, {3, 3}, {9, 2}, {32, 32}, {41, 4}, {70, 5}}, {{5, 3}})) {
    for (const Recipe& recipe : every_variety(sized(131, 37), features)) {
      expect_scatter(*device, Problem(recipe), count);
    }
  }
  expect_scatter(*device, Problem({.rows = sized(9000, 70), .features = 4, .offset = 1e6}), 4);
  expect_scatter(*device, Problem({.rows = 33, .features = 40, .size = 1e25}), 4);
}

TEST_P(RowPasses, InfinityIsRefusedByNamingItsFirstRow) {
  for (Recipe recipe : every_variety(sized(700, 40), 5)) {
    SCOPED_TRACE(recipe);
    recipe.weighted = false;
    Table table = random_table(recipe);
    table[17][3] = -INFINITY;
    table.back()[0] = INFINITY;
    const Problem problem(recipe, table);
    RowView view = problem.view();
    view.first_row = 1000;
    const auto codebook = problem.upload(*device, {2, 2}, problem.scattered_units(4));
    Vector out(recipe.rows * 4);
    for (const std::function<void(Rows&)>& call : std::vector<std::function<void(Rows&)>>{
             [&](Rows& rows) { device->summarize(rows); },
             [&](Rows& rows) { search(*device, rows, *codebook); },
             [&](Rows& rows) { device->distances(rows, *codebook, out.data()); },
             [&](Rows& rows) { device->sum_by_winner(rows, *codebook); }}) {
      std::string message;
      try {
        call(*device->hold(view, problem.space));
      } catch (const std::invalid_argument& error) {
        message = error.what();
      }
      EXPECT_PRED_FORMAT2(testing::IsSubstring, "infinity at row 1017, column 3", message);
    }
  }
}

TEST_P(RowPasses, AFeatureThatIsLeftOutMayHoldAnything) {
  for (Recipe recipe : every_variety(40, 6)) {
    recipe.scales = true;
    SCOPED_TRACE(recipe);
    const Problem clean(recipe);
    Table table = clean.rows;
    Table units = clean.scattered_units(6);
    const auto codebook = clean.upload(*device, {2, 3}, units);
    for (Index row = 0; row < recipe.rows; ++row) table[row][2] = row % 2 == 0 ? INFINITY : NAN;
    for (Vector& unit : units) unit[2] = NAN;
    const Problem dirty(recipe, table);
    expect_summary(device->summarize(*dirty.hold(*device)), reference::summary(clean));
    const Found found =
        search(*device, *dirty.hold(*device), *dirty.upload(*device, {2, 3}, units));
    EXPECT_TRUE(close(found.distances, search(*device, *clean.hold(*device), *codebook).distances,
                      1e-9, 1e-5));
  }
}

}  // namespace
}  // namespace flashsom
