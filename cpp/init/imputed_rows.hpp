// The rows as initial maps see them: complete points in a Euclidean space.
#pragma once

#include <span>
#include <vector>

#include "device/device.hpp"

namespace flashsom {

// Prepared rows with each gap filled by its column's mean. All of it is finite: a column that is
// left out, or has nothing observed, is a constant at the space's origin.
class ImputedRows {
 public:
  // Throws std::invalid_argument when there are no rows, or the summary is of none.
  ImputedRows(Device& on, Rows& held, const Summary& summary);

  Index features() const { return std::ssize(mean); }
  double factor(Index feature) const { return rows.space->factors[feature]; }
  // Half the bounding box's side in scaled space.
  double half_width(Index feature) const {
    return (high[feature] / 2 - low[feature] / 2) * factor(feature);
  }

  // The rows with these numbers, rows × features.
  std::vector<double> points(std::span<const Index> which) const;
  // Every row's squared distance to a point in scaled space; -1 for a row that takes no part.
  std::vector<double> squared_reach(const std::vector<double>& point) const;

  Device& device;
  Rows& rows;
  double total_weight;  // of the whole data, of which `rows` may be a sample
  std::vector<double> mean, deviation, low, high;
  std::vector<Index> varying;  // the features that are not constant
  double unit = 1;             // a power of two near the largest half width
};

}  // namespace flashsom
