// The fixture of a suite that runs on every device, and its comparisons.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "conformance/device_case.hpp"
#include "reference/definitions.hpp"

namespace flashsom {

class OnDevice : public testing::TestWithParam<DeviceCase> {
 protected:
  // The second value on an emulated device.
  template <class T>
  static T sized(T usual, T emulated) {
    return GetParam().small ? emulated : usual;
  }
  static std::vector<Recipe> every_variety(Index rows, Index features) {
    return varieties(rows, features, GetParam().small);
  }

  std::shared_ptr<Device> device = GetParam().make({.threads = 3, .poll = {}});
};

#define FLASHSOM_SUITE(Name, cases)                                 \
  class Name : public OnDevice {};                                  \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Name);              \
  INSTANTIATE_TEST_SUITE_P(Devices, Name, testing::ValuesIn(cases), \
                           [](const auto& each) { return each.param.name; })

// Each value within absolute + relative · |expected|, and NaN in the same places.
testing::AssertionResult close(const Vector& actual, const Vector& expected, double absolute,
                               double relative = 0);
inline testing::AssertionResult same(const Vector& actual, const Vector& expected) {
  return close(actual, expected, 0);
}

Vector download(const Codebook& codebook);
// Mass is given for each feature.
reference::EpochSums download(const Sums& sums);

struct Found {
  std::vector<std::int64_t> units;
  Vector distances;
};

Found search(Device& device, Rows& rows, const Codebook& codebook, int k = 1);

}  // namespace flashsom
