// The devices that an executable puts through the conformance suite.
#pragma once

#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "device/device.hpp"

namespace flashsom {

struct DeviceCase {
  std::string name;  // letters, digits and underscores
  std::function<std::shared_ptr<Device>(const DeviceOptions&)> make;
  bool small = false;  // fewer and smaller problems, for a device that is emulated
};

inline std::ostream& operator<<(std::ostream& out, const DeviceCase& device) {
  return out << device.name;
}

// Each executable defines this. It may give none.
std::vector<DeviceCase> device_cases();

}  // namespace flashsom
