// The two rows that are farthest apart, without comparing all pairs.
#pragma once

#include <vector>

#include "init/cloud.hpp"

namespace flashsom {

// Up to this many rows the pair is always the farthest one.
inline constexpr Index kExactPairRows = 5000;

struct RowPair {
  Index first = 0;  // the earlier row
  Index second = 0;
  double squared = 0;  // their distance in scaled space
};

// The farthest pair among `known` and the outermost rows, the earliest on a tie. `radii` are the
// rows' squared distances to the mean.
RowPair farthest_pair(const Cloud& cloud, const std::vector<double>& radii, RowPair known);

}  // namespace flashsom
