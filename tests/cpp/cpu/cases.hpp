#pragma once

#include <vector>

#include "conformance/device_case.hpp"

namespace flashsom {

// The CPU under each instruction set that this processor has.
std::vector<DeviceCase> cpu_cases();

}  // namespace flashsom
