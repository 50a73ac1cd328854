// Runs are short, so that rounding has no time to change a winner.
#include <algorithm>
#include <cmath>

#include "conformance/fixture.hpp"

namespace flashsom {
namespace {

FLASHSOM_SUITE(Online, device_cases());

constexpr std::array kTrainers{TrainerKind::kDirect, TrainerKind::kTable};

OnlinePlan cooling(Index steps, TrainerKind trainer, Neighborhood kind = Neighborhood::kGaussian) {
  OnlinePlan plan;
  plan.neighborhood = kind;
  plan.ends = {steps / 3, steps / 3 + 1, steps};
  plan.sigmas = {1.5, 1, 0.6};
  plan.rates = {0.3, 0.2, 0.1};
  plan.seed = 3;
  plan.trainer = trainer;
  return plan;
}

void expect_sequential(Device& device, const Problem& problem, const Grid& grid,
                       const OnlinePlan& plan, Table start = {}) {
  SCOPED_TRACE(testing::Message() << problem.recipe << ", map " << grid.rows << " x " << grid.cols
                                  << ", trainer " << static_cast<int>(plan.trainer)
                                  << ", neighborhood " << static_cast<int>(plan.neighborhood));
  if (start.empty()) start = problem.scattered_units(grid.units());
  const auto expected = reference::train_online(problem, grid, start, plan);
  const OnlineResult actual =
      device.train_online(*problem.hold(device), *problem.upload(device, grid, start), plan);
  const double slack = 2e-5 * problem.recipe.size;
  EXPECT_TRUE(close(download(*actual.codebook), flatten(expected.maps.back()), slack, 1e-14));
  ASSERT_EQ(actual.errors.size(), expected.errors.size());
  for (std::size_t epoch = 0; epoch < actual.errors.size(); ++epoch) {
    const ErrorTotal& error = expected.errors[epoch];
    EXPECT_NEAR(actual.errors[epoch].weight, error.weight, 1e-6 * error.weight);
    EXPECT_NEAR(actual.errors[epoch].distance, error.distance,
                1e-3 * error.distance + slack * error.weight);
  }
}

TEST_P(Online, FollowsTheSequentialRuleForEveryKindOfRow) {
  for (const Index features : sized<std::vector<Index>>({14, 41}, {14})) {
    for (const Recipe& recipe : every_variety(sized(40, 13), features)) {
      for (const TrainerKind trainer : kTrainers) {
        expect_sequential(*device, Problem(recipe), {3, 6}, cooling(sized(100, 16), trainer));
      }
    }
  }
}

TEST_P(Online, FollowsTheSequentialRuleOnEveryGeometry) {
  const Problem problem({.rows = sized(50, 9), .features = 5});
  for (const Grid& grid : geometries(sized(8, 4), sized(9, 5))) {
    for (const Neighborhood kind : kNeighborhoods) {
      for (const TrainerKind trainer : kTrainers) {
        expect_sequential(*device, problem, grid, cooling(sized(75, 9), trainer, kind));
      }
    }
  }
}

TEST_P(Online, HoldsOnEitherSideOfEveryTile) {
  for (const int size : sized<std::vector<int>>(
           {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 47, 49, 65, 130}, {1, 2, 33})) {
    for (const TrainerKind trainer : kTrainers) {
      const OnlinePlan plan = cooling(sized(140, 12), trainer);
      expect_sequential(*device, Problem({.rows = size, .features = 6}), {2, 3}, plan);
      expect_sequential(*device, Problem({.rows = 60, .features = size}), {2, 3}, plan);
      expect_sequential(*device, Problem({.rows = 60, .features = 6}), {1, size}, plan);
      expect_sequential(*device, Problem({.rows = 60, .features = 6}), {size, 2}, plan);
    }
  }
}

TEST_P(Online, HoldsForManyRowsAndUnits) {
  for (const TrainerKind trainer :
       {TrainerKind::kCheapest, TrainerKind::kDirect, TrainerKind::kTable}) {
    for (const Index features : sized<std::vector<Index>>({3, 150}, {20})) {
      const Problem problem({.rows = sized(2500, 150), .features = features});
      expect_sequential(*device, problem, {sized(20, 9), sized(21, 15)},
                        cooling(sized(160, 60), trainer));
    }
  }
}

TEST_P(Online, TakesTheEndsOfEveryRange) {
  const Problem problem({.rows = 12, .features = 4, .weighted = true});
  for (const TrainerKind trainer : kTrainers) {
    for (const Neighborhood kind : kNeighborhoods) {
      OnlinePlan plan = cooling(18, trainer, kind);
      plan.sigmas = {0, 1e9, 0.01};
      plan.rates = {1, 0.05, 0.5};
      plan.shuffle = false;
      expect_sequential(*device, problem, {4, 4}, plan);
      plan.rates = {0, 0, 0};
      expect_sequential(*device, problem, {4, 4}, plan);
    }
  }
}

TEST_P(Online, HoldsAtExtremeOffsetsAndSizes) {
  for (const TrainerKind trainer : kTrainers) {
    for (const Recipe& recipe : std::vector<Recipe>{
             {.rows = 30, .features = 5, .offset = 1e6},
             {.rows = 30, .features = 5, .size = 1e25},
             {.rows = 30, .features = 5, .size = 1e-25},
             {.rows = 30, .features = 5, .precision = Precision::kFloat64, .offset = 1e9},
             {.rows = 30, .features = 5, .precision = Precision::kFloat64, .size = 1e150},
             {.rows = 30, .features = 5, .precision = Precision::kFloat64, .size = 1e-150}}) {
      expect_sequential(*device, Problem(recipe), {3, 4}, cooling(sized(60, 12), trainer));
    }
  }
}

TEST_P(Online, LosesNoUpdateInTwoTightClustersFarApart) {
  const Recipe recipe{.rows = 40, .features = 5, .precision = Precision::kFloat64};
  Table table = random_table(recipe);
  Table start = Problem(recipe).scattered_units(12);
  for (Table* values : {&table, &start}) {
    for (std::size_t i = 0; i < values->size() / 2; ++i) (*values)[i][0] += 1e6;
  }
  for (const TrainerKind trainer : kTrainers) {
    OnlinePlan plan = cooling(sized(120, 20), trainer);
    plan.sigmas = {0, 0, 0};
    expect_sequential(*device, Problem(recipe, table), {3, 4}, plan, start);
  }
}

TEST_P(Online, ATieGoesToTheLowestIndex) {
  const Problem problem({.rows = 1, .features = 20});
  for (const TrainerKind trainer : kTrainers) {
    OnlinePlan plan = cooling(3, trainer);
    plan.sigmas = {0, 0, 0};
    expect_sequential(*device, problem, {5, 9}, plan, Table(45, Vector(20, 0.25)));
  }
}

TEST_P(Online, AConstantColumnStaysAtItsValue) {
  const Recipe recipe{.rows = 30, .features = 3, .precision = Precision::kFloat64, .scales = true};
  Table table = random_table(recipe);
  for (Vector& row : table) row[1] = 0.1;
  const Problem problem(recipe, table);
  const auto start = problem.upload(*device, {2, 3}, {table.begin(), table.begin() + 6});
  for (const TrainerKind trainer : kTrainers) {
    const auto result = device->train_online(*problem.hold(*device), *start, cooling(45, trainer));
    for (const Vector& unit : unflatten(download(*result.codebook), 3)) EXPECT_EQ(unit[1], 0.1);
  }
}

TEST_P(Online, CallbacksSeeEachEpochAndChangeNothing) {
  for (const Index rows : sized<std::vector<Index>>({10, 700}, {10})) {
    const Problem problem({.rows = rows, .features = 20, .scales = true});
    const Table units = problem.scattered_units(12);
    const auto start = problem.upload(*device, {3, 4}, units);
    for (const TrainerKind trainer : kTrainers) {
      OnlinePlan plan = cooling(rows * 5 / 2, trainer);
      plan.first_epoch = 4;
      const auto expected = reference::train_online(problem, {3, 4}, units, plan);
      const auto unwatched = device->train_online(*problem.hold(*device), *start, plan);
      Vector epochs;
      plan.on_epoch = [&](Index epoch, const double* weights) {
        EXPECT_TRUE(
            close({weights, weights + 12 * 20}, flatten(expected.maps.at(epochs.size())), 2e-5));
        epochs.push_back(static_cast<double>(epoch));
      };
      plan.on_progress = [&](Index steps) { EXPECT_LE(steps, plan.steps()); };
      const auto watched = device->train_online(*problem.hold(*device), *start, plan);
      EXPECT_EQ(epochs, (Vector{4, 5, 6}));
      EXPECT_TRUE(same(download(*watched.codebook), download(*unwatched.codebook)));
    }
  }
}

}  // namespace
}  // namespace flashsom
