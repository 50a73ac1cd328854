#include "conformance/fixture.hpp"

#include <cmath>

namespace flashsom {

testing::AssertionResult close(const Vector& actual, const Vector& expected, double absolute,
                               double relative) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::isnan(actual[i]) && std::isnan(expected[i])) continue;
    if (std::abs(actual[i] - expected[i]) <= absolute + relative * std::abs(expected[i])) continue;
    return testing::AssertionFailure()
           << "value " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

Vector download(const Codebook& codebook) {
  Vector weights(codebook.grid.units() * codebook.space->features());
  codebook.download(weights.data());
  return weights;
}

reference::EpochSums download(const Sums& sums) {
  const Index width = sums.mass_per_feature ? sums.features : 1;
  Vector totals(sums.units * sums.features);
  Vector mass(sums.units * width);
  sums.download(totals.data(), mass.data());
  reference::EpochSums result{unflatten(totals, sums.features), unflatten(mass, width), sums.error};
  for (Vector& unit : result.mass) unit.resize(sums.features, unit.front());
  return result;
}

Found search(Device& device, Rows& rows, const Codebook& codebook, int k) {
  Found found{std::vector<std::int64_t>(rows.view.count * k, -2), Vector(rows.view.count * k, -2)};
  device.search(rows, codebook, k, found.units.data(), found.distances.data());
  return found;
}

}  // namespace flashsom
