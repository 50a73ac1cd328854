// The coordinates and the precision in which a device trains online.
#pragma once

#include <vector>

#include "device/device.hpp"

namespace flashsom {

// A device works on (value - centre) * multiplier, in which rows and units are of order one.
struct OnlineFrame {
  std::vector<double> centre;
  std::vector<double> multipliers;  // the space's factors times `scale`
  double scale = 1;                 // a power of two; 1 under an angular metric, whose centre is 0
  bool gaps = false;                // some row that takes part has a missing cell
  double heaviest = 1;              // the largest sample weight
  // Which arithmetic resolves this data's updates and winners. The direct trainer in float64 is
  // always allowed; the table trainer only for the Euclidean metric on complete rows.
  bool direct_in_float32 = false;
  bool table_in_float32 = false;
  bool table_in_float64 = false;
};

// `weights` are the initial map's, units × features on the host.
OnlineFrame measure_frame(Device& device, Rows& rows, const Grid& grid, const double* weights,
                          const OnlinePlan& plan);

}  // namespace flashsom
