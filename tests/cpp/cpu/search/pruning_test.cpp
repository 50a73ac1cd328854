// The filters on a tree, forced to run, against the search that scores every unit. They use balls
// alone with few features, a subspace with many, and last winners when they meet rows again.
#include <algorithm>
#include <cmath>

#include "conformance/fixture.hpp"
#include "cpu/cases.hpp"
#include "cpu/search/watched_device.hpp"
#include "device/random.hpp"

namespace flashsom {
namespace {

FLASHSOM_SUITE(Pruning, cpu_cases());

constexpr Grid kLarge{26, 31};
constexpr std::array<Index, 3> kWidths{3, 20, 130};

Recipe large(Index features) { return {.rows = 3001, .features = features, .seed = 11}; }

std::string tree_filter(const Problem& problem) {
  return problem.space->features() < 40 ? "ball_tree" : "projection";
}

// One Rows meets each map in turn, so every search but the first starts from other winners.
void expect_plain_answers(const DeviceCase& kind, const Problem& problem,
                          const std::vector<Table>& maps, Index least_pruned = 2500) {
  const Grid grid = kLarge;
  SCOPED_TRACE(problem.recipe);
  WatchedDevice pruned(kind, tree_filter(problem));
  const auto plain = kind.make({.threads = 2, .poll = {}, .prune = false});
  const auto rows = problem.hold(*pruned);
  for (std::size_t map = 0; map < maps.size(); ++map) {
    const Found expected =
        search(*plain, *problem.hold(*plain), *problem.upload(*plain, grid, maps[map]));
    const auto codebook = problem.upload(*pruned, grid, maps[map]);
    const Found actual = search(*pruned, *rows, *codebook);
    ASSERT_GE(pruned.take_counts()[tree_filter(problem)], least_pruned) << "map " << map;
    ASSERT_EQ(actual.units, expected.units) << "map " << map;
    ASSERT_TRUE(same(actual.distances, expected.distances)) << "map " << map;
    ASSERT_EQ(pruned->sum_by_winner(*rows, *codebook)->error.distance,
              plain->sum_by_winner(*problem.hold(*plain), *problem.upload(*plain, grid, maps[map]))
                  ->error.distance)
        << "map " << map;
    ASSERT_GE(pruned.take_counts()[tree_filter(problem)], least_pruned) << "map " << map;
  }
}

TEST_P(Pruning, BatchTrainingHasTheBitsOfThePlainSearch) {
  const auto plain = GetParam().make({.threads = 2, .poll = {}, .prune = false});
  Random random(5);
  for (int trial = 0; trial < 10; ++trial) {
    const Problem problem({.rows = 2000 + random.below(4000),
                           .features = 2 + random.below(trial % 2 == 0 ? 12 : 90),
                           .metric = trial < 6 ? Metric::kEuclidean : kMetrics[trial - 5],
                           .precision = kPrecisions[random.below(2)],
                           .gaps = trial == 5,
                           .scales = trial % 3 == 1,
                           .weighted = trial % 3 == 2,
                           .seed = random.bits()});
    const auto side = static_cast<int>(8 + random.below(8));
    const Grid grid = geometries(2 * side, static_cast<int>(15 + random.below(20)))[trial % 6];
    const auto train = [&](Device& on) {
      const auto rows = problem.hold(on);
      auto codebook = problem.upload(on, grid, problem.scattered_units(grid.units()));
      for (const double sigma : {8.0, 4.0, 2.0, 0.7, 0.7}) {
        codebook = on.smooth(*on.sum_by_winner(*rows, *codebook), *codebook,
                             Neighborhood::kGaussian, sigma);
      }
      return std::pair(download(*codebook), search(on, *rows, *codebook, 2).units);
    };
    WatchedDevice pruned(GetParam(), tree_filter(problem));
    const auto [weights, winners] = train(*pruned);
    EXPECT_EQ(pruned.take_counts().contains(tree_filter(problem)),
              sums_squares(problem.recipe.metric))
        << problem.recipe;
    EXPECT_TRUE(same(train(*device).first, weights)) << problem.recipe;
    const auto [plain_weights, plain_winners] = train(*plain);
    EXPECT_TRUE(same(weights, plain_weights)) << problem.recipe;
    EXPECT_EQ(winners, plain_winners) << problem.recipe;
  }
}

TEST_P(Pruning, LastWinnersFromAnyOtherMapDoNoHarm) {
  for (const Index features : kWidths) {
    const Problem problem(large(features));
    const Table sheet = problem.sheet_units(kLarge);
    const Table turned(sheet.rbegin(), sheet.rend());
    expect_plain_answers(GetParam(), problem,
                         {sheet, turned, problem.scattered_units(kLarge.units())});

    const auto rows = problem.hold(*device);
    search(*device, *rows, *problem.upload(*device, kLarge, sheet));
    const auto smaller = problem.upload(*device, {17, 19}, problem.sheet_units({17, 19}));
    EXPECT_EQ(search(*device, *rows, *smaller).units,
              search(*device, *problem.hold(*device), *smaller).units);
  }
}

TEST_P(Pruning, TiesAndDuplicatesGoAsInThePlainSearch) {
  for (const Index features : kWidths) {
    Recipe recipe = large(features);
    recipe.size = 4;
    Table table = random_table(recipe);
    Table whole = Problem(recipe, {table[0]}).sheet_units(kLarge);
    for (Table* values : {&table, &whole}) {
      for (Vector& row : *values) std::ranges::transform(row, row.begin(), roundl);
    }
    // A map folded onto itself has each unit again in a patch far away.
    Table folded = whole;
    std::copy_n(whole.begin(), whole.size() / 2, folded.rbegin());
    expect_plain_answers(GetParam(), Problem(recipe, table),
                         {Table(whole.rbegin(), whole.rend()), folded});
  }
  // No bound can tell equal units apart, so here only the answers are checked.
  expect_plain_answers(GetParam(), Problem(large(9)), {Table(kLarge.units(), Vector(9, 0.3))}, 0);
}

TEST_P(Pruning, BoundsHoldAtExtremeOffsetsAndSizes) {
  for (const Index features : {3, 70}) {
    for (const auto& [offset, size] : {std::pair{1e6, 1.0}, {0, 1e25}, {0, 1e-25}}) {
      Recipe recipe = large(features);
      recipe.offset = offset;
      recipe.size = size;
      const Problem problem(recipe);
      expect_plain_answers(GetParam(), problem, {problem.sheet_units(kLarge)});
    }
  }
}

TEST_P(Pruning, BoundsHoldForOutliersAndRowsUnlikeTheMap) {
  for (const Index features : kWidths) {
    const Recipe recipe = large(features);
    Table table = random_table(recipe);
    const Table unlike = random_table({.rows = 180, .features = features, .size = 3, .seed = 12});
    for (std::size_t i = 0; i < unlike.size(); ++i) table[i * 16] = unlike[i];
    table[1][0] = 3e38;
    table[2][1] = -1e7;
    table[3][2] = NAN;
    table[4] = Vector(features, NAN);
    const Problem problem(recipe, table);
    Table stretched = problem.sheet_units(kLarge);
    stretched[100][1] = -1e3;
    expect_plain_answers(GetParam(), problem, {problem.sheet_units(kLarge), stretched});
  }
}

TEST_P(Pruning, BoundsHoldForRowsThatLieOnTheMap) {
  // Such rows have no remainder outside the map's subspace, and the midpoints nearly tie.
  for (const Index features : kWidths) {
    const Table directions = random_table({.rows = 3, .features = features});
    const auto at = [&](double across, double down) {
      Vector point = directions[0];
      for (Index f = 0; f < features; ++f) {
        point[f] += across * directions[1][f] + down * directions[2][f];
      }
      return point;
    };
    Table units;
    for (int unit = 0; unit < kLarge.units(); ++unit) {
      units.push_back(at(unit % kLarge.cols, unit / kLarge.cols));
    }
    Table table;
    for (int row = 0; row < 4200; ++row) table.push_back(at(row % 61 * 0.5, row % 53 * 0.5));
    expect_plain_answers(GetParam(), Problem({}, table), {units});
  }
}

}  // namespace
}  // namespace flashsom
