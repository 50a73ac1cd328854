// The GPU under test, which is real or emulated by what the executable links.
#pragma once

#include "conformance/fixture.hpp"
#include "cuda_device.hpp"

namespace flashsom {

// Whether the k nearest units of each row are float64's, and their distances too.
testing::AssertionResult finds_nearest(Device& device, const Problem& problem, const Table& units,
                                       int k = 1);

OnlinePlan cooling_plan(Index steps);

}  // namespace flashsom
