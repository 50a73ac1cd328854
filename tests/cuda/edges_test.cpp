// Sizes of 1, 2, and one either side of each tile; and data that strains each rounding bound.
#include <cmath>

#include "cases.hpp"
#include "device/random.hpp"

namespace flashsom {
namespace {

FLASHSOM_SUITE(GpuEdges, device_cases());

// One for each filter.
const std::vector<Recipe> kKinds{{},
                                 {.gaps = true},
                                 {.metric = Metric::kManhattan},
                                 {.metric = Metric::kChebyshev},
                                 {.metric = Metric::kCorrelation, .gaps = true}};

Recipe shaped(Recipe kind, Index rows, Index features) {
  kind.rows = rows;
  kind.features = features;
  return kind;
}

TEST_P(GpuEdges, EveryKernelPassedItsKnownAnswerCheck) {
  EXPECT_EQ(cuda_devices()[0].find("failed"), std::string::npos) << cuda_devices()[0];
}

TEST_P(GpuEdges, SearchesRowsAroundEachWarpAndBlock) {
  // A warp takes 64, 32 or 16 rows, and a block four times as many.
  const int warp_rows[] = {64, 32, 32, 32, 16};
  for (int kind = 0; kind < std::ssize(kKinds); ++kind) {
    const int warp = warp_rows[kind];
    for (const Index rows :
         {1, 2, warp - 1, warp, warp + 1, 4 * warp - 1, 4 * warp, 4 * warp + 1}) {
      const Problem problem(shaped(kKinds[kind], rows, 5));
      EXPECT_TRUE(finds_nearest(*device, problem, problem.scattered_units(kind == 0 ? 65 : 9)));
    }
  }
}

TEST_P(GpuEdges, SearchesUnitsAroundEachTileAndEachStretch) {
  for (const Recipe& kind : kKinds) {
    for (const int units : {1, 2, 3, 63, 64, 65, 127, 128, 129, 511, 512, 513}) {
      Recipe recipe = shaped(kind, 6, 5);
      Table table = random_table(recipe);
      const Table codebook = Problem(recipe).scattered_units(units);
      table[0] = codebook.front();
      table[1] = codebook.back();
      EXPECT_TRUE(finds_nearest(*device, Problem(recipe, table), codebook));
    }
  }
}

TEST_P(GpuEdges, SearchesFeaturesAroundEachLaneGroupAndEachProduct) {
  std::vector<Recipe> kinds = kKinds;
  kinds.push_back({.metric = Metric::kCosine, .scales = true});
  for (const Recipe& kind : kinds) {
    for (const Index features :
         {1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 41, 56, 63, 64, 65, 81, 255, 256}) {
      const Problem problem(shaped(kind, 6, features));
      EXPECT_TRUE(finds_nearest(*device, problem, problem.scattered_units(66)));
    }
  }
}

TEST_P(GpuEdges, FindsAsManyWinnersAsEachFilterServesAndOneMore) {
  for (const Recipe& kind : {kKinds[0], kKinds[4]}) {
    const Problem problem(shaped(kind, 4, 6));
    for (const int k : {2, 3, 4, 5, 63, 64, 65, 150}) {
      EXPECT_TRUE(finds_nearest(*device, problem, problem.scattered_units(150), k));
    }
  }
}

// The units lie in a ball so small that rounding, not distance, orders their cheap scores.
TEST_P(GpuEdges, ReranksUnitsThatDifferByLessThanTheRounding) {
  for (const Recipe& kind : kKinds) {
    for (const double ball : {1e-3, 1e-5, 1e-8}) {
      Recipe recipe = shaped(kind, 12, 20);
      recipe.precision = Precision::kFloat64;
      const Problem problem(recipe);
      Table units = problem.scattered_units(100);
      Random random(7);
      for (int unit = 5; unit < 100; ++unit) {
        units[unit] = units[unit % 5];
        for (double& value : units[unit]) value += ball * (random.uniform() - 0.5);
      }
      EXPECT_TRUE(finds_nearest(*device, problem, units, 2)) << ball;
    }
  }
}

// Enough rows that the units are one stretch, whose list has no room for all the twins.
TEST_P(GpuEdges, ReranksEveryUnitOfARowWhoseListOverflows) {
  for (const Recipe& kind : {kKinds[0], kKinds[2]}) {
    const Problem problem(shaped(kind, sized(70000, 830), 3));
    Table units = problem.scattered_units(sized(600, 450));
    for (std::size_t unit = 3; unit < units.size(); unit += 8) units[unit] = problem.rows[5];
    EXPECT_TRUE(finds_nearest(*device, problem, units));
    EXPECT_EQ(search(*device, *problem.hold(*device),
                     *problem.upload(*device, {1, static_cast<int>(units.size())}, units))
                  .units[5],
              3);
  }
}

// Neighbours on a large smooth map are all within float16's rounding, however far off the rows are
// and whether or not one unit is.
TEST_P(GpuEdges, ReranksNeighboursOnAShrunkenSheet) {
  for (const Index features : {3, 20, 70}) {
    for (const double shrunk : {1.0, 1e-2, 1e-4}) {
      const Problem problem({.rows = sized(3000, 16), .features = features});
      Table units = problem.sheet_units({sized(40, 12), sized(50, 14)});
      for (Vector& unit : units) {
        for (double& value : unit) value *= shrunk;
      }
      EXPECT_TRUE(finds_nearest(*device, problem, units)) << shrunk;
      units[9][0] = 300 * shrunk;
      EXPECT_TRUE(finds_nearest(*device, problem, units, 3)) << shrunk;
    }
  }
}

TEST_P(GpuEdges, SearchesRowsFarOutsideFloat16AndFloat32) {
  const Recipe recipe{.rows = 8, .features = 6, .precision = Precision::kFloat64};
  Table table = random_table(recipe);
  const double sizes[] = {0, 1e-30, 3, 1e3, 1e6, 1e12, 1e25, 1e60};
  for (int row = 0; row < 8; ++row) {
    for (double& value : table[row]) value *= sizes[row];
  }
  Table units = Problem(recipe).scattered_units(70);
  for (const bool prune : {true, false}) {
    device = GetParam().make({.poll = {}, .prune = prune});
    EXPECT_TRUE(finds_nearest(*device, Problem(recipe, table), units));
  }
  units[3] = table[5];
  device = GetParam().make({});
  EXPECT_TRUE(finds_nearest(*device, Problem(recipe, table), units));
}

TEST_P(GpuEdges, CorrelatesRowsThatVaryOnlyInTheirLastDigits) {
  const Recipe recipe{.rows = 30,
                      .features = 7,
                      .metric = Metric::kCorrelation,
                      .precision = Precision::kFloat64,
                      .offset = 1e9,
                      .size = 1e-6};
  Table table = random_table(recipe);
  Table units = table;
  for (std::size_t row = 0; row < table.size(); ++row) {
    table[row][row % 7] = NAN;
    for (double& value : units[row]) value -= recipe.offset;
  }
  const Problem problem(recipe, table);
  const Found found =
      search(*device, *problem.hold(*device), *problem.upload(*device, {1, 30}, units));
  EXPECT_TRUE(close(found.distances, Vector(30, 0), 1e-20));
}

TEST_P(GpuEdges, SumsRowsAroundEachPieceAndBand) {
  for (const Index count : {1, 2, 63, 64, 65, 127, 128, 129, 257}) {
    for (const int unit_count : {1, 2, 8}) {
      const Problem problem(
          {.rows = count, .features = 3, .weighted = count % 2 == 0 && count > 2});
      const Table units = problem.scattered_units(unit_count);
      const auto rows = problem.hold(*device);
      const auto codebook = problem.upload(*device, {1, unit_count}, units);
      const auto expected =
          reference::sums(problem, units, search(*device, *rows, *codebook).units);
      const auto sums = download(*device->sum_by_winner(*rows, *codebook));
      EXPECT_TRUE(close(flatten(sums.totals), flatten(expected.totals), 1e-11)) << count;
      EXPECT_TRUE(close(flatten(sums.mass), flatten(expected.mass), 1e-11)) << count;
      EXPECT_NEAR(sums.error.distance, expected.error.distance, 1e-10);
      EXPECT_TRUE(
          close(device->summarize(*rows).variance, reference::summary(problem).variance, 1e-12));
    }
  }
}

TEST_P(GpuEdges, TrainsOnlineAroundEachWarpAndBlock) {
  const std::pair<int, Index> shapes[] = {{1, 1},  {2, 2},   {1, 31},  {1, 32},  {2, 33}, {31, 1},
                                          {33, 1}, {17, 40}, {511, 2}, {512, 2}, {513, 2}};
  for (const auto& [count, features] : shapes) {
    for (const TrainerKind trainer : {TrainerKind::kDirect, TrainerKind::kTable}) {
      const Problem problem({.rows = 5, .features = features});
      const Table units = problem.scattered_units(count);
      OnlinePlan plan = cooling_plan(8);
      plan.trainer = trainer;
      const auto result = device->train_online(*problem.hold(*device),
                                               *problem.upload(*device, {1, count}, units), plan);
      const auto expected = reference::train_online(problem, {1, count}, units, plan);
      EXPECT_TRUE(close(download(*result.codebook), flatten(expected.maps.back()), 1e-5))
          << count << " units of " << features;
    }
  }
}

}  // namespace
}  // namespace flashsom
