#include <thread>

#include "conformance/fixture.hpp"
#include "cpu/cases.hpp"
#include "init/initial_map.hpp"

namespace flashsom {
namespace {

FLASHSOM_SUITE(Threads, cpu_cases());

// Everything that a fit computes, on a problem large enough to be shared among threads.
Table whole_fit(Device& device, const Problem& problem, const Grid& grid) {
  const auto rows = problem.hold(device);
  const Summary summary = device.summarize(*rows);
  Table results{summary.mean, summary.variance, summary.weight};
  results.push_back(initial_map(device, *rows, summary, grid, Init::kCorners, 0, 1));
  results.push_back(initial_map(device, *rows, summary, grid, Init::kPca, 0, 1));
  auto codebook = device.upload(grid, problem.space, results.back().data());
  for (const Neighborhood kind : {Neighborhood::kGaussian, Neighborhood::kTriangle}) {
    const auto sums = device.sum_by_winner(*rows, *codebook);
    codebook = device.smooth(*sums, *codebook, kind, 2);
    results.push_back({sums->error.distance, sums->error.weight});
    results.push_back(download(*codebook));
  }
  const Found found = search(device, *rows, *codebook, 2);
  results.emplace_back(found.units.begin(), found.units.end());
  results.push_back(found.distances);
  for (const TrainerKind trainer :
       {TrainerKind::kCheapest, TrainerKind::kDirect, TrainerKind::kTable}) {
    OnlinePlan plan;
    plan.ends = {150};
    plan.sigmas = {2};
    plan.rates = {0.2};
    plan.trainer = trainer;
    const OnlineResult online = device.train_online(*rows, *codebook, plan);
    results.push_back({online.errors[0].distance});
    results.push_back(download(*online.codebook));
  }
  return results;
}

TEST_P(Threads, OneAndSevenGiveTheSameBits) {
  for (const Recipe& recipe :
       std::vector<Recipe>{{.rows = 60000, .features = 3},
                           {.rows = 4500, .features = 200, .weighted = true},
                           {.rows = 9000, .features = 24, .gaps = true, .scales = true},
                           {.rows = 6000,
                            .features = 24,
                            .metric = Metric::kManhattan,
                            .precision = Precision::kFloat64},
                           {.rows = 3000,
                            .features = 300,
                            .metric = Metric::kCosine,
                            .sparse = true,
                            .density = 0.1}}) {
    const Problem problem(recipe);
    const Grid grid{20, 23, Lattice::kHexagonal};
    const Table one = whole_fit(*GetParam().make({.threads = 1, .poll = {}}), problem, grid);
    const Table seven = whole_fit(*GetParam().make({.threads = 7, .poll = {}}), problem, grid);
    for (std::size_t i = 0; i < one.size(); ++i) {
      EXPECT_TRUE(same(seven[i], one[i])) << recipe << ", result " << i;
    }
  }
}

TEST_P(Threads, ManyMaySearchOneCodebook) {
  for (const Index features : {3, 70}) {
    const Problem problem({.rows = 5000, .features = features});
    const Table units = problem.sheet_units({24, 24});
    const auto codebook = problem.upload(*device, {24, 24}, units);
    std::vector<Found> found(4);
    std::vector<std::thread> threads;
    for (Found& result : found) {
      threads.emplace_back([&] { result = search(*device, *problem.hold(*device), *codebook); });
    }
    for (std::thread& thread : threads) thread.join();
    const Found alone =
        search(*device, *problem.hold(*device), *problem.upload(*device, {24, 24}, units));
    for (const Found& result : found) EXPECT_EQ(result.units, alone.units);
  }
}

}  // namespace
}  // namespace flashsom
