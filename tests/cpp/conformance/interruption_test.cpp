#include <thread>

#include "conformance/fixture.hpp"

namespace flashsom {
namespace {

FLASHSOM_SUITE(Interruption, device_cases());

struct Interrupted {};

// A device whose poll throws while `armed`.
std::shared_ptr<Device> interruptible(const DeviceCase& kind, const bool& armed) {
  return kind.make({.threads = 3, .poll = [&armed, caller = std::this_thread::get_id()] {
                      EXPECT_EQ(std::this_thread::get_id(), caller);
                      if (armed) throw Interrupted{};
                    }});
}

TEST_P(Interruption, StopsALongPassAndLeavesItsHandlesWhole) {
  if (GetParam().small) GTEST_SKIP() << "An emulated device has no time for a long pass.";
  bool armed = false;
  device = interruptible(GetParam(), armed);
  const Problem problem({.rows = 40000, .features = 16, .metric = Metric::kManhattan});
  const auto rows = problem.hold(*device);
  const auto large = problem.upload(*device, {200, 200}, problem.scattered_units(40000));
  const auto little = problem.upload(*device, {2, 3}, problem.scattered_units(6));
  const Found before = search(*device, *rows, *little);

  armed = true;
  EXPECT_THROW(search(*device, *rows, *large), Interrupted);
  EXPECT_THROW(search(*device, *rows, *large, 2), Interrupted);
  EXPECT_THROW(device->sum_by_winner(*rows, *large), Interrupted);
  armed = false;
  EXPECT_EQ(search(*device, *rows, *little).units, before.units);
}

TEST_P(Interruption, StopsALongOnlineRunAndLeavesItsStartWhole) {
  bool armed = false;
  device = interruptible(GetParam(), armed);
  for (const TrainerKind trainer : {TrainerKind::kDirect, TrainerKind::kTable}) {
    const Problem problem({.rows = sized(2000, 20), .features = 8});
    const Table units = problem.scattered_units(64);
    const auto rows = problem.hold(*device);
    const auto start = problem.upload(*device, {8, 8}, units);
    OnlinePlan plan;
    plan.ends = {sized(50'000'000, 2000)};
    plan.sigmas = {1};
    plan.rates = {0.1};
    plan.trainer = trainer;
    plan.on_epoch = [&](Index /*epoch*/, const double* /*weights*/) { armed = true; };
    EXPECT_THROW(device->train_online(*rows, *start, plan), Interrupted);
    armed = false;
    plan.on_epoch = [](Index /*epoch*/, const double* /*weights*/) { throw Interrupted{}; };
    EXPECT_THROW(device->train_online(*rows, *start, plan), Interrupted);
    EXPECT_TRUE(same(download(*start), flatten(units)));
  }
}

}  // namespace
}  // namespace flashsom
