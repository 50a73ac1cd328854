#include <algorithm>
#include <cmath>

#include "device/device.hpp"

namespace flashsom {

Summary empty_summary(Index features) {
  const std::vector<double> unknown(features, NAN);
  return {std::vector<double>(features), unknown, unknown, unknown, unknown};
}

void Summary::merge(const Summary& other) {
  total_weight += other.total_weight;
  for (std::size_t f = 0; f < weight.size(); ++f) {
    if (other.weight[f] == 0) continue;
    const bool first = weight[f] == 0;
    weight[f] += other.weight[f];
    const double share = other.weight[f] / weight[f];
    const double step = other.mean[f] - mean[f];
    mean[f] = first ? other.mean[f] : mean[f] + share * step;
    variance[f] =
        first ? other.variance[f]
              : (1 - share) * (variance[f] + share * step * step) + share * other.variance[f];
    minimum[f] = std::fmin(minimum[f], other.minimum[f]);
    maximum[f] = std::fmax(maximum[f], other.maximum[f]);
  }
}

}  // namespace flashsom
