// What needs a machine that can be made to order: faults, small GPUs, and counts of traffic.
#include "machine.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <numeric>

#include "cases.hpp"
#include "runtime/buffer.hpp"

namespace flashsom {
namespace {

using emulation::Defect;
using emulation::machine;

std::shared_ptr<Device> plug_in(const emulation::Gpu& gpu, const CudaLimits& limits = {}) {
  machine().gpus.push_back(gpu);
  return make_cuda_device(static_cast<int>(machine().gpus.size()) - 1, {}, limits);
}

template <class Error = std::runtime_error>
testing::AssertionResult refuses(const std::function<void()>& call, const std::string& words) {
  try {
    call();
  } catch (const Error& error) {
    if (std::string(error.what()).find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "The message is: " << error.what();
  }
  return testing::AssertionFailure() << "Nothing was thrown.";
}

TEST(EmulatedMachine, SaysWhyThereIsNoGpu) {
  const auto open = [] { make_cuda_device(0, {}); };
  machine().driver = cudaErrorInsufficientDriver;
  EXPECT_TRUE(refuses(open, "Install a current driver"));
  machine().driver = cudaErrorNoDevice;
  EXPECT_TRUE(refuses(open, "CUDA_VISIBLE_DEVICES"));
  machine().driver = cudaSuccess;
  EXPECT_TRUE(refuses([] { make_cuda_device(99, {}); }, "There is no cuda:99"));
}

TEST(EmulatedMachine, RefusesAForkedChildAndLetsItDropItsHandles) {
  auto device = make_cuda_device(0, {});
  const Problem problem({.rows = 3, .features = 2});
  auto codebook = problem.upload(*device, {1, 2}, problem.scattered_units(2));
  const pid_t child = fork();
  if (child == 0) {
    const bool refused = refuses([] { make_cuda_device(0, {}); }, "spawn") &&
                         refuses([&] { problem.hold(*device); }, "spawn") &&
                         refuses([&] { download(*codebook); }, "spawn");
    const std::size_t allocated = machine().gpus[0].allocated;
    codebook.reset();
    _exit(refused && machine().gpus[0].allocated == allocated ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(finds_nearest(*device, problem, problem.scattered_units(2)));
}

TEST(EmulatedMachine, NeverUsesAKernelThatFailsItsCheck) {
  const auto device = plug_in({.defect = Defect::kTensorCores});
  EXPECT_TRUE(cuda_devices().back().ends_with("failed their check: tensor-core"));
  const Problem problem({.rows = 40, .features = 8});
  EXPECT_TRUE(finds_nearest(*device, problem, problem.scattered_units(100)));
}

TEST(EmulatedMachine, RefusesAGpuWhoseExactSearchIsWrong) {
  EXPECT_TRUE(refuses([] { plug_in({.defect = Defect::kShuffles}); }, "wrong answers"));
}

TEST(EmulatedMachine, StreamsDataLargerThanTheGpuAndSurvivesRunningOutOfMemory) {
  constexpr std::size_t kMemory = 200'000;
  const auto device = plug_in({.pools = false, .memory = kMemory}, {.chunk_bytes = 8000});
  const Problem problem({.rows = 260, .features = 100, .precision = Precision::kFloat64});
  ASSERT_GT(260 * 100 * sizeof(double), kMemory);
  EXPECT_TRUE(refuses<std::bad_alloc>(
      [&] { finds_nearest(*device, problem, problem.scattered_units(249)); }, "use a smaller map"));
  EXPECT_TRUE(finds_nearest(*device, problem, problem.scattered_units(2)));
  EXPECT_EQ(machine().gpus.back().allocated, 0U);
}

TEST(EmulatedMachine, KeepsGpusApartAndLeavesTheCallersSelected) {
  const auto first = make_cuda_device(0, {});
  const auto second = make_cuda_device(1, {});
  const Problem problem({.rows = 3, .features = 2});
  EXPECT_TRUE(finds_nearest(*second, problem, problem.scattered_units(4)));
  EXPECT_TRUE(refuses<std::invalid_argument>([&] { first->summarize(*problem.hold(*second)); },
                                             "another GPU"));
  int selected = -1;
  cudaGetDevice(&selected);
  EXPECT_EQ(selected, 0);
}

TEST(EmulatedMachine, LaterEpochsUploadNeitherRowsNorWeights) {
  const auto device = make_cuda_device(0, {});
  const Problem problem({.rows = 50, .features = 4});
  const auto rows = problem.hold(*device);
  auto codebook = problem.upload(*device, {3, 3}, problem.scattered_units(9));
  const auto epoch = [&] {
    const std::size_t before = machine().gpus[0].uploaded;
    codebook = device->smooth(*device->sum_by_winner(*rows, *codebook), *codebook,
                              Neighborhood::kGaussian, 1);
    return machine().gpus[0].uploaded - before;
  };
  EXPECT_GE(epoch(), sizeof(float) * 50 * 4);
  EXPECT_EQ(epoch(), 0U);
}

TEST(EmulatedMachine, AnotherSpaceOrASampleUploadsNoRowAgain) {
  const auto device = make_cuda_device(0, {}, {.chunk_bytes = 8000});
  const Problem problem({.rows = 100, .features = 50, .scales = true});
  const auto plain = device->hold(
      problem.view(), std::make_shared<Space>(make_space(Metric::kEuclidean, Vector(50, 1))));
  const auto codebook = problem.upload(*device, {1, 3}, problem.scattered_units(3));
  device->summarize(*plain);
  const std::size_t before = machine().gpus[0].uploaded;
  const auto scaled = device->hold_again(*plain, nullptr, problem.space);
  const std::vector<Index> which{1, 50, 99};
  EXPECT_EQ(device->sum_by_winner(*scaled, *codebook)->error.weight, 100);
  EXPECT_EQ(device->sum_by_winner(*device->hold_some(*scaled, which), *codebook)->error.weight, 3);
  EXPECT_EQ(machine().gpus[0].uploaded - before, 3 * sizeof(Index));
}

TEST(EmulatedMachine, AnEpochWaitsForTheHostTwice) {
  const auto device = make_cuda_device(0, {});
  const Problem problem({.rows = 100, .features = 4});
  const auto rows = problem.hold(*device);
  const auto codebook = problem.upload(*device, {9, 9}, problem.scattered_units(81));
  device->summarize(*rows);
  const std::size_t before = machine().gpus[0].waits;
  device->smooth(*device->sum_by_winner(*rows, *codebook), *codebook, Neighborhood::kGaussian, 1);
  EXPECT_EQ(machine().gpus[0].waits - before, 2U);
}

TEST(EmulatedMachine, OnlineTrainingNeedsNoMoreLaunchesForMoreSteps) {
  const auto device = make_cuda_device(0, {});
  const Problem problem({.rows = 10, .features = 2});
  const auto launches = [&](Index steps) {
    const std::size_t before = machine().gpus[0].launches;
    OnlinePlan plan = cooling_plan(steps);
    plan.trainer = TrainerKind::kDirect;
    device->train_online(*problem.hold(*device),
                         *problem.upload(*device, {2, 2}, problem.scattered_units(4)), plan);
    return machine().gpus[0].launches - before;
  };
  EXPECT_EQ(launches(200), launches(4));
}

TEST(EmulatedMachine, TrainsOnlineWithMoreBlocksThanLanesOrWithNoCooperativeLaunch) {
  const Grid grid{5, 7};
  const Problem problem({.rows = 8, .features = 2});
  const Table units = problem.sheet_units(grid);
  OnlinePlan plan = cooling_plan(8);
  plan.trainer = TrainerKind::kDirect;
  const auto expected = reference::train_online(problem, grid, units, plan);
  for (const bool cooperative : {true, false}) {
    const auto device =
        plug_in({.multiprocessors = 40, .cooperative = cooperative}, {.shared_bytes = 0});
    const auto result =
        device->train_online(*problem.hold(*device), *problem.upload(*device, grid, units), plan);
    EXPECT_TRUE(close(download(*result.codebook), flatten(expected.maps.back()), 1e-5));
  }
}

TEST(EmulatedMachine, OptsInToMoreThan48KilobytesOfSharedMemory) {
  const auto device = make_cuda_device(0, {});
  const Problem problem({.rows = 3, .features = 200, .metric = Metric::kCosine});
  const Table units = problem.scattered_units(32);
  const OnlinePlan plan = cooling_plan(4);
  const auto result =
      device->train_online(*problem.hold(*device), *problem.upload(*device, {4, 8}, units), plan);
  EXPECT_TRUE(close(download(*result.codebook),
                    flatten(reference::train_online(problem, {4, 8}, units, plan).maps.back()),
                    1e-9));
}

TEST(EmulatedMachine, ACopyLongerThanBothSlotsArrivesWhole) {
  std::vector<std::int64_t> values((std::size_t{33} << 20) / 8);
  std::iota(values.begin(), values.end(), 0);
  gpu::Gpu& gpu = gpu::Gpu::open(0);
  const gpu::Buffer<std::int64_t> buffer(gpu, std::ssize(values));
  const auto read = [&](char* out, std::size_t offset, std::size_t bytes) {
    std::memcpy(out, reinterpret_cast<const char*>(values.data()) + offset, bytes);
  };
  gpu.transfer.upload(buffer.data(), buffer.bytes(), read, 3);
  std::vector<std::int64_t> back(values.size());
  buffer.download(back.data(), 3);
  EXPECT_TRUE(back == values);
}

}  // namespace
}  // namespace flashsom
