// The way into each compiled copy of the kernels.
#pragma once

#include <memory>

#include "device/device.hpp"

namespace flashsom {

namespace baseline {
std::shared_ptr<Device> make_device(const DeviceOptions& options);
std::vector<std::string> filter_names();  // the same in every copy
}  // namespace baseline
namespace avx2 {
std::shared_ptr<Device> make_device(const DeviceOptions& options);
}
namespace avx512 {
std::shared_ptr<Device> make_device(const DeviceOptions& options);
}

}  // namespace flashsom
