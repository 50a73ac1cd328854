#include "init/initial_map.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

#include "conformance/fixture.hpp"
#include "device/random.hpp"
#include "init/pca/symmetric_eigen.hpp"

namespace flashsom {
namespace {

FLASHSOM_SUITE(InitialMaps, device_cases());

constexpr std::array kInits{Init::kPca,     Init::kCorners, Init::kUniform, Init::kGaussian,
                            Init::kSamples, Init::kTrials,  Init::kGrid};

Table start(Device& device, const Problem& problem, const Grid& grid, Init init, int trials = 3) {
  const auto rows = problem.hold(device);
  return unflatten(initial_map(device, *rows, device.summarize(*rows), grid, init, 7, trials),
                   problem.recipe.features);
}

// From the whole scatter matrix, on a map of 3 × 5.
Vector principal_plane(const Problem& problem) {
  const Summary summary = reference::summary(problem);
  const auto pairs =
      symmetric_eigen(flatten(reference::scatter(problem, summary.mean)), problem.recipe.features);
  Table units(15, summary.mean);
  for (int axis = 0; axis < 2; ++axis) {
    const Vector& vector = pairs[axis].vector;
    const double largest = std::ranges::max(vector, {}, [](double x) { return std::abs(x); });
    const double spread =
        std::copysign(std::sqrt(pairs[axis].value / summary.total_weight), largest);
    for (int unit = 0; unit < 15; ++unit) {
      const double place = axis == 0 ? unit % 5 / 2.0 - 1 : unit / 5 - 1;
      for (Index f = 0; f < problem.recipe.features; ++f) {
        units[unit][f] += place * spread * vector[f] / problem.space->factors[f];
      }
    }
  }
  return flatten(units);
}

// Rows with no structure, which no bound prunes and whose spectrum is flat.
Table noise(Index rows, Index features) {
  Random random(rows);
  Vector values(rows * features);
  std::ranges::generate(values, [&] { return random.uniform(); });
  return unflatten(values, features);
}

TEST_P(InitialMaps, PcaSpansThePrincipalPlane) {
  for (const Index features : sized<std::vector<Index>>({6, 38}, {6})) {
    for (const Recipe& recipe : every_variety(sized(80, 30), features)) {
      const Problem problem(recipe);
      EXPECT_TRUE(close(flatten(start(*device, problem, {3, 5}, Init::kPca)),
                        principal_plane(problem), 1e-5))
          << recipe;
    }
  }
}

TEST_P(InitialMaps, PcaConvergesOnAFlatSpectrum) {
  const Problem problem({}, noise(sized(900, 20), sized(90, 36)));
  EXPECT_TRUE(
      close(flatten(start(*device, problem, {3, 5}, Init::kPca)), principal_plane(problem), 1e-5));
}

TEST_P(InitialMaps, PcaTreatsAWholeWeightAsRepeatedRows) {
  for (const bool sparse : {false, true}) {
    // The repeated rows are more than a sample's worth.
    const Recipe recipe{
        .rows = sized(900, 30), .features = sized(260, 5), .gaps = true, .sparse = sparse};
    const Table table = random_table(recipe);
    Table repeated;
    Vector weights;
    for (std::size_t row = 0; row < table.size(); ++row) {
      weights.push_back(static_cast<double>(row * row % 13));
      repeated.insert(repeated.end(), row * row % 13, table[row]);
    }
    EXPECT_TRUE(close(flatten(start(*device, Problem(recipe, table, weights), {2, 3}, Init::kPca)),
                      flatten(start(*device, Problem(recipe, repeated), {2, 3}, Init::kPca)),
                      1e-9));
  }
}

void expect_corners(Device& device, const Problem& problem) {
  const Table units = start(device, problem, {3, 4}, Init::kCorners);
  EXPECT_TRUE(close(flatten({units[8], units[3], units[0], units[11]}),
                    flatten(reference::corners(problem)), 1e-9 * problem.recipe.size, 1e-14))
      << problem.recipe;
}

TEST_P(InitialMaps, CornersAreTheFarthestRows) {
  for (const Recipe& recipe : every_variety(sized(150, 30), 14)) {
    expect_corners(*device, Problem(recipe));
  }
}

TEST_P(InitialMaps, CornersAreExactWhereHopsMissTheFarthestPair) {
  for (const Metric metric : {Metric::kEuclidean, Metric::kCorrelation}) {
    expect_corners(*device, Problem({.metric = metric}, noise(sized(1100, 60), 20)));
    expect_corners(*device, Problem({.rows = sized(90, 12),
                                     .features = sized(900, 400),
                                     .metric = metric,
                                     .sparse = true,
                                     .density = 0.02}));
  }
}

TEST_P(InitialMaps, HoldAtExtremeOffsetsAndSizes) {
  for (const auto& [offset, size] : {std::pair{1e9, 1.0}, {0, 1e150}, {0, 1e-150}}) {
    const Recipe recipe{.rows = 40, .features = sized(40, 5), .precision = Precision::kFloat64};
    Recipe moved = recipe;
    moved.offset = offset;
    moved.size = size;
    for (const Init init : kInits) {
      Vector actual = flatten(start(*device, Problem(moved), {2, 3}, init));
      for (double& value : actual) value = (value - offset) / size;
      EXPECT_TRUE(close(actual, flatten(start(*device, Problem(recipe), {2, 3}, init)), 1e-5))
          << moved << ", init " << static_cast<int>(init);
    }
  }
}

TEST_P(InitialMaps, AreFiniteAndKeepAConstantColumnOnDegenerateData) {
  const std::vector<Table> tables{{{0.1, 2}},
                                  {{0.1, 2}, {0.1, 5}},
                                  {{0.1}, {0.1}, {0.1}},
                                  {{0.1, 1, 2}, {0.1, 2, 4}, {0.1, 3, 6}},
                                  {{NAN, NAN}, {0.1, NAN}, {NAN, 3}, {0.1, 4}}};
  for (const Table& table : tables) {
    const Problem problem({.precision = Precision::kFloat64, .scales = true}, table);
    for (const Grid& grid : sized<std::vector<Grid>>({{1, 1}, {1, 4}, {4, 1}, {3, 7}}, {{2, 3}})) {
      for (const Init init : kInits) {
        for (const Vector& unit : start(*device, problem, grid, init, 2)) {
          ASSERT_EQ(unit[0], 0.1) << problem.recipe << ", init " << static_cast<int>(init);
          ASSERT_TRUE(std::ranges::all_of(unit, [](double x) { return std::isfinite(x); }));
        }
      }
    }
  }
}

TEST_P(InitialMaps, RowsThatTakeNoPartHaveNoEffect) {
  const Recipe recipe{.rows = 20, .features = 5, .scales = true};
  const Problem clean(recipe);
  Table table = clean.rows;
  table.insert(table.begin(), Vector(5, 1e6));
  table.insert(table.begin() + 9, Vector(5, NAN));
  Vector weights(table.size(), 1.0);
  weights[0] = 0;
  for (const Init init : kInits) {
    const Table units = start(*device, Problem(recipe, table, weights), {5, 5}, init);
    EXPECT_TRUE(close(flatten(units), flatten(start(*device, clean, {5, 5}, init)), 1e-10))
        << "init " << static_cast<int>(init);
    EXPECT_TRUE(std::isnan(units[0][2]));
  }
}

TEST_P(InitialMaps, SamplesAreDistinctRowsWhileThereAreEnough) {
  const Problem problem({.rows = 12, .features = 3});
  const Table units = start(*device, problem, {5, 6}, Init::kSamples);
  const std::set all(problem.rows.begin(), problem.rows.end());
  EXPECT_EQ(std::set(units.begin(), units.begin() + 12), all);
  EXPECT_EQ(std::set(units.begin() + 12, units.end()), all);
}

TEST_P(InitialMaps, MoreTrialsNeverRaiseTheError) {
  const Problem problem({.rows = 40, .features = 3, .weighted = true});
  Vector errors;
  for (const int trials : {1, 2, 3, 9}) {
    const Table units = start(*device, problem, {2, 3}, Init::kTrials, trials);
    const auto codebook = problem.upload(*device, {2, 3}, units);
    errors.push_back(device->sum_by_winner(*problem.hold(*device), *codebook)->error.distance);
  }
  EXPECT_TRUE(std::ranges::is_sorted(errors, std::greater{}));
  EXPECT_LT(errors.back(), errors.front());
  EXPECT_THROW(start(*device, problem, {2, 3}, Init::kTrials, 0), std::invalid_argument);
}

TEST_P(InitialMaps, NeedARowThatTakesPart) {
  for (const Init init : kInits) {
    EXPECT_THROW(start(*device, Problem({}, {{NAN, NAN}}), {2, 2}, init), std::invalid_argument);
  }
}

}  // namespace
}  // namespace flashsom
