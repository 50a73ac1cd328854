#include "cases.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace flashsom {

std::vector<DeviceCase> device_cases() {
  try {
    cuda_devices();
  } catch (const std::runtime_error&) {
    return {};
  }
  const bool emulated = cuda_build().find("emulation") != std::string::npos;
  // compute-sanitizer slows a GPU about as much as the emulation does.
  const bool small = emulated || std::getenv("FLASHSOM_SMALL_TESTS") != nullptr;
  return {{.name = emulated ? "emulated" : "cuda",
           .make = [](const DeviceOptions& options) { return make_cuda_device(0, options); },
           .small = small}};
}

testing::AssertionResult finds_nearest(Device& device, const Problem& problem, const Table& units,
                                       int k) {
  const int count = static_cast<int>(units.size());
  const Found found =
      search(device, *problem.hold(device), *problem.upload(device, {1, count}, units), k);
  for (std::size_t row = 0; row < problem.rows.size(); ++row) {
    const Vector all = reference::distances(*problem.space, problem.rows[row], units);
    Vector nearest = all;
    if (!std::isnan(all[0])) std::ranges::sort(nearest);
    for (int rank = 0; rank < k; ++rank) {
      const std::int64_t unit = found.units[row * k + rank];
      const double own = unit >= 0 && unit < count ? all[unit] : NAN;
      // Far tighter than the contract, so that a filter's near miss shows.
      const double slack = is_angular(problem.space->metric) ? 1e-14 : 0;
      if (!close({own, found.distances[row * k + rank]}, {nearest[rank], nearest[rank]}, slack,
                 1e-11)) {
        return testing::AssertionFailure()
               << problem.recipe << ", " << count << " units: row " << row << " has unit " << unit
               << " at rank " << rank << " and distance " << own << ", not " << nearest[rank];
      }
    }
  }
  return testing::AssertionSuccess();
}

OnlinePlan cooling_plan(Index steps) {
  OnlinePlan plan;
  plan.ends = {steps / 4, steps / 2, steps};
  plan.sigmas = {2, 1, 0.3};
  plan.rates = {0.5, 0.2, 0.1};
  return plan;
}

}  // namespace flashsom
