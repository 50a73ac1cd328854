// The statistics of one column, which both devices gather in parts and then merge.
#pragma once

#include <cmath>

#include "map/types.hpp"

namespace flashsom {

// It starts as the summary of no rows.
struct ColumnSummary {
  double weight = 0;
  double mean = NAN;
  double variance = NAN;
  double minimum = NAN;
  double maximum = NAN;

  FLASHSOM_HOST_DEVICE void merge(const ColumnSummary& other) {
    if (other.weight == 0) return;
    const bool first = weight == 0;
    weight += other.weight;
    const double share = other.weight / weight;
    const double step = other.mean - mean;
    mean = first ? other.mean : mean + share * step;
    variance = first ? other.variance
                     : (1 - share) * (variance + share * step * step) + share * other.variance;
    minimum = std::fmin(minimum, other.minimum);
    maximum = std::fmax(maximum, other.maximum);
  }
};

}  // namespace flashsom
