// Where work is cut, into chunks, batches, windows and blocks, must not show in the results.
#include <cmath>
#include <numeric>
#include <thread>

#include "cases.hpp"
#include "device/online_frame.hpp"

namespace flashsom {
namespace {

FLASHSOM_SUITE(GpuSeams, device_cases());

// Chunks of 70 narrow rows, of which none, one or all stay on the GPU.
constexpr Index kChunkBytes = 70 * 64;
const std::vector<CudaLimits> kCuts{
    {.chunk_bytes = kChunkBytes, .batch_bytes = 1500, .kept_bytes = 0},
    {.chunk_bytes = kChunkBytes, .kept_bytes = kChunkBytes}};

// Everything that a device can say about some rows and a map.
Vector all_results(Device& device, const Problem& problem, const Grid& grid) {
  const Index count = problem.recipe.rows;
  const Index features = problem.recipe.features;
  const auto rows = problem.hold(device);
  const auto codebook = problem.upload(device, grid, problem.sheet_units(grid));
  const Summary summary = device.summarize(*rows);
  const Found found = search(device, *rows, *codebook, 2);
  const auto sums = device.sum_by_winner(*rows, *codebook);
  const std::vector<Index> which{count - 1, 0, 70, 69, 70};
  std::vector<Index> sample(100);
  std::iota(sample.begin(), sample.end(), count - 100);
  Vector gathered(which.size() * features), reach(count), product(features);
  Vector distances(count * grid.units());
  device.gather(*rows, which, gathered.data());
  device.squared_reach(*rows, summary.mean.data(), summary.maximum.data(), reach.data());
  device.scatter_times(*rows, summary.mean.data(), Vector(features, 1).data(), 1, product.data());
  device.distances(*rows, *codebook, distances.data());
  return flatten(
      {summary.mean,
       summary.variance,
       found.distances,
       Vector(found.units.begin(), found.units.end()),
       gathered,
       download(*device.smooth(*device.sum_by_winner(*device.hold_some(*rows, sample), *codebook),
                               *codebook, Neighborhood::kGaussian, 1)),
       reach,
       product,
       distances,
       {sums->error.distance, sums->error.weight},
       download(*device.smooth(*sums, *codebook, Neighborhood::kGaussian, 1)),
       download(*device.smooth(*sums, *codebook, Neighborhood::kTriangle, 1))});
}

TEST_P(GpuSeams, StreamedRowsGiveTheBitsOfKeptOnes) {
  const Grid grid{4, 4, Lattice::kHexagonal, Boundary::kTorus};
  for (const bool sparse : {false, true}) {
    const Problem problem({.rows = 141,
                           .features = 9,
                           .gaps = !sparse,
                           .scales = true,
                           .weighted = true,
                           .sparse = sparse});
    const Vector kept =
        all_results(*make_cuda_device(0, {}, {.chunk_bytes = kChunkBytes}), problem, grid);
    EXPECT_TRUE(close(kept, all_results(*device, problem, grid), 1e-11));
    for (const CudaLimits& limits : kCuts) {
      EXPECT_TRUE(same(all_results(*make_cuda_device(0, {}, limits), problem, grid), kept));
    }
  }
}

TEST_P(GpuSeams, ABatchOfASearchStartsWhereTheLastOneEnded) {
  const Problem problem({.rows = 130, .features = 4});
  EXPECT_TRUE(finds_nearest(*make_cuda_device(0, {}, {.batch_bytes = 5000}), problem,
                            problem.scattered_units(70), 2));
}

TEST_P(GpuSeams, AnInfinityInALaterChunkIsNamedByItsOwnRow) {
  Table table = random_table({.rows = 150, .features = 3});
  table[145][1] = table[145][2] = table[149][0] = INFINITY;
  const Problem problem({}, table);
  device = make_cuda_device(0, {}, kCuts[0]);
  try {
    device->summarize(*problem.hold(*device));
    FAIL() << "The infinity was accepted.";
  } catch (const std::invalid_argument& error) {
    EXPECT_NE(std::string(error.what()).find("row 145, column 1"), std::string::npos);
  }
}

TEST_P(GpuSeams, OnlineWindowsAndStreamingChangeNothing) {
  const Grid grid{3, 3};
  for (const TrainerKind trainer : {TrainerKind::kDirect, TrainerKind::kTable}) {
    const Problem problem(
        {.rows = 75, .features = 3, .weighted = true, .sparse = trainer == TrainerKind::kTable});
    OnlinePlan plan = cooling_plan(90);
    plan.trainer = trainer;
    const auto train = [&](const CudaLimits& limits) {
      const auto own = make_cuda_device(0, {}, limits);
      const OnlineResult result = own->train_online(
          *problem.hold(*own), *problem.upload(*own, grid, problem.scattered_units(9)), plan);
      return flatten(
          {download(*result.codebook), {result.errors[0].distance, result.errors[1].weight}});
    };
    const Vector kept = train({.chunk_bytes = kChunkBytes});
    EXPECT_TRUE(same(train(kCuts[0]), kept));
    EXPECT_TRUE(same(train({.chunk_bytes = kChunkBytes, .batch_bytes = 280}), kept));
  }
}

// One block does all of the table trainer's work, and a display's driver ends a kernel that runs
// long.
TEST_P(GpuSeams, ALargeTableTakesFewStepsInALaunch) {
  const Grid grid{32, 64};
  const Problem problem({.rows = 64, .features = 2});
  OnlinePlan plan;
  plan.trainer = TrainerKind::kTable;
  plan.ends = {1100};
  plan.sigmas = plan.rates = {0.1};
  std::vector<Index> done;
  plan.on_progress = [&](Index steps) { done.push_back(steps); };
  device->train_online(*problem.hold(*device),
                       *problem.upload(*device, grid, problem.sheet_units(grid)), plan);
  ASSERT_EQ(done.size(), 2U);
  EXPECT_EQ(done.back(), 1100);
}

// The map needs more shared memory than one block may have, and then more than all of them.
TEST_P(GpuSeams, OnlineTrainingSpreadsOverBlocksAndIntoGlobalMemory) {
  const Grid grid{4, 5, Lattice::kHexagonal, Boundary::kCylinder};
  for (const Metric metric : kMetrics) {
    const bool plain = metric == Metric::kEuclidean;
    const Problem problem(
        {.rows = 11, .features = 6, .metric = metric, .gaps = !plain, .weighted = !plain});
    const Table units = problem.scattered_units(grid.units());
    OnlinePlan plan = cooling_plan(24);
    plan.trainer = TrainerKind::kDirect;
    const auto expected = reference::train_online(problem, grid, units, plan);
    for (const Index shared_bytes : {1100, 0}) {
      device = make_cuda_device(0, {}, {.shared_bytes = shared_bytes});
      const auto result =
          device->train_online(*problem.hold(*device), *problem.upload(*device, grid, units), plan);
      EXPECT_TRUE(close(download(*result.codebook), flatten(expected.maps.back()), 1e-5))
          << problem.recipe;
      EXPECT_NEAR(result.errors[1].distance, expected.errors[1].distance, 1e-4);
    }
  }
}

TEST_P(GpuSeams, Float32OnlineTrainingHoldsInOneBlockInSeveralAndInGlobalMemory) {
  const Grid grid{4, 5};
  const std::pair<Metric, Index> runs[] = {
      {Metric::kEuclidean, 600}, {Metric::kManhattan, 1100}, {Metric::kChebyshev, 0}};
  for (const auto& [metric, shared_bytes] : runs) {
    const Problem problem(
        {.rows = 90, .features = 6, .metric = metric, .gaps = true, .weighted = true});
    const Table units = problem.scattered_units(grid.units());
    const OnlinePlan plan = cooling_plan(300);
    device = make_cuda_device(0, {}, {.shared_bytes = shared_bytes});
    const auto rows = problem.hold(*device);
    ASSERT_TRUE(measure_frame(*device, *rows, grid, flatten(units).data(), plan).direct_in_float32);
    const auto result = device->train_online(*rows, *problem.upload(*device, grid, units), plan);
    const auto expected = reference::train_online(problem, grid, units, plan);
    EXPECT_TRUE(close(download(*result.codebook), flatten(expected.maps.back()), 1e-5))
        << problem.recipe;
  }
}

TEST_P(GpuSeams, AnInterruptedSearchStopsBetweenBatches) {
  int polls = 0;
  const auto stop_at_second = [&] {
    if (++polls == 2) throw std::domain_error("interrupted");
  };
  device = make_cuda_device(0, {.poll = stop_at_second}, {.batch_bytes = 5000});
  const Problem problem({.rows = 200, .features = 3});
  const Table units = problem.scattered_units(5);
  const auto rows = problem.hold(*device);
  EXPECT_THROW(device->sum_by_winner(*rows, *problem.upload(*device, {1, 5}, units)),
               std::domain_error);
  EXPECT_TRUE(finds_nearest(*device, problem, units));
}

TEST_P(GpuSeams, TwoThreadsSearchOneCodebook) {
  const Problem problem({.rows = 20, .features = 4});
  const auto codebook = problem.upload(*device, {7, 10}, problem.scattered_units(70));
  const auto winners = [&] { return search(*device, *problem.hold(*device), *codebook).units; };
  std::vector<std::int64_t> theirs;
  std::jthread other([&] { theirs = winners(); });
  const std::vector<std::int64_t> ours = winners();
  other.join();
  EXPECT_EQ(ours, theirs);
  EXPECT_EQ(ours, winners());
}

}  // namespace
}  // namespace flashsom
