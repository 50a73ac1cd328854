// Choosing the largest value so that rounding has no say in a tie.
#pragma once

#include <algorithm>
#include <span>

#include "map/types.hpp"

namespace flashsom {

// Values this close, relatively, differ only by the order in which their terms were added.
inline constexpr double kTie = 1e-12;

// The first of at least one value that is within `tolerance` of the largest, or 0 if all are
// negative.
inline Index first_largest(std::span<const double> values, double tolerance = kTie) {
  const double enough = std::ranges::max(values) * (1 - tolerance);
  const auto found = std::ranges::find_if(values, [=](double value) { return value >= enough; });
  return found == values.end() ? 0 : found - values.begin();
}

}  // namespace flashsom
