#include "map/space.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

namespace flashsom {

bool are_finite(const double* weights, Index units, const Space& space) {
  // Zero times a finite number is zero, and else NaN. Unlike a test of each, the sums vectorise.
  const Index features = space.features();
  std::vector<double> zeros(features);
  for (const double* unit = weights; units-- > 0; unit += features) {
    for (Index f = 0; f < features; ++f) zeros[f] += 0 * unit[f];
  }
  return std::ranges::equal(zeros, space.factors,
                            [](double zero, double factor) { return zero == 0 || factor == 0; });
}

void refuse_overflow() {
  throw std::invalid_argument(
      "A distance is too large for float64: rows and weights, divided by the scale, must stay "
      "within about 1e150. Change the data's unit or use scale=.");
}

Space make_space(Metric metric, std::vector<double> factors, std::vector<double> origin) {
  if (static_cast<std::size_t>(metric) >= kMetricCount) {
    throw std::logic_error("This Metric has no type in MetricTypes.");
  }
  if (std::cmp_greater(factors.size(), kMaxFeatures)) {
    throw std::invalid_argument("A map has at most " + std::to_string(kMaxFeatures) +
                                " features, but the data has " + std::to_string(factors.size()) +
                                ".");
  }
  if (origin.empty()) origin.resize(factors.size());
  const auto finite = [](double value) { return std::isfinite(value); };
  if (origin.size() != factors.size() || !std::ranges::all_of(origin, finite)) {
    throw std::invalid_argument("The origin needs one finite value for each feature.");
  }
  if (!std::ranges::all_of(factors, [&](double value) { return finite(value) && value >= 0; })) {
    throw std::invalid_argument("Feature factors must be finite and not negative.");
  }
  const Index live = std::ranges::count_if(factors, [](double value) { return value > 0; });
  if (live == 0) throw std::invalid_argument("No feature takes part: nothing is observed.");
  return {metric, std::move(factors), std::move(origin), live};
}

}  // namespace flashsom
