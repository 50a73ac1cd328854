#include "init/imputed_rows.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace flashsom {

ImputedRows::ImputedRows(Device& on, Rows& held, const Summary& summary)
    : device(on),
      rows(held),
      total_weight(summary.total_weight),
      mean(held.space->origin),
      deviation(mean.size()),
      low(mean),
      high(mean) {
  if (rows.view.count == 0 || total_weight <= 0) {
    throw std::invalid_argument("No row takes part, so there is nothing to start a map from.");
  }
  double widest = 0;
  for (Index f = 0; f < features(); ++f) {
    if (factor(f) == 0 || summary.weight[f] == 0) continue;
    mean[f] = summary.mean[f];
    low[f] = summary.minimum[f];
    high[f] = summary.maximum[f];
    // Half the range bounds a deviation, and still does when the variance has overflowed.
    deviation[f] = std::fmin(std::sqrt(summary.variance[f]), high[f] / 2 - low[f] / 2);
    if (half_width(f) > 0) varying.push_back(f);
    widest = std::fmax(widest, half_width(f));
  }
  if (widest > 0) unit = std::ldexp(1.0, std::clamp(std::ilogb(widest), -1000, 1000));
}

std::vector<double> ImputedRows::points(std::span<const Index> which) const {
  std::vector<double> values(which.size() * mean.size());
  device.gather(rows, which, values.data());
  for (auto row = values.begin(); row != values.end(); row += features()) {
    std::transform(row, row + features(), mean.begin(), row,
                   [](double value, double fill) { return std::isnan(value) ? fill : value; });
  }
  return values;
}

std::vector<double> ImputedRows::squared_reach(const std::vector<double>& point) const {
  std::vector<double> reach(rows.view.count);
  device.squared_reach(rows, mean.data(), point.data(), reach.data());
  return reach;
}

}  // namespace flashsom
