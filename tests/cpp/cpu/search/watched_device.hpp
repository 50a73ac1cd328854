// A CPU device that counts the rows which each candidate filter finishes.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "conformance/device_case.hpp"

namespace flashsom {

class WatchedDevice {
 public:
  // With no filter's name, the device chooses.
  explicit WatchedDevice(const DeviceCase& kind, const std::string& filter = "", bool prune = true)
      : device_(kind.make({.threads = 2,
                           .poll = {},
                           .prune = prune,
                           .filter = filter,
                           .on_filtered = [this](std::string_view name, Index rows) {
                             counts_[std::string(name)] += rows;
                           }})) {}
  WatchedDevice(const WatchedDevice&) = delete;

  Device& operator*() const { return *device_; }
  Device* operator->() const { return device_.get(); }

  using Counts = std::map<std::string, Index>;
  // Since the last call.
  Counts take_counts() { return std::exchange(counts_, {}); }

 private:
  Counts counts_;
  std::shared_ptr<Device> device_;
};

}  // namespace flashsom
