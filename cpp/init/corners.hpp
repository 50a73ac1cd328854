// The four rows that Su, Liu and Chang put at the corners of a map.
#pragma once

#include <vector>

#include "init/imputed_rows.hpp"

namespace flashsom {

struct Corners {
  std::vector<double> lower_left, upper_right;  // the farthest pair, the earlier row first
  std::vector<double> upper_left;               // the row farthest from the nearer of those
  std::vector<double> lower_right;              // and from the nearest of all three
};

Corners find_corners(const ImputedRows& data);

}  // namespace flashsom
