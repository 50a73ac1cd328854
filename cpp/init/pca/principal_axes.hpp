// The two leading principal axes of the rows, in scaled space.
#pragma once

#include <array>
#include <vector>

#include "init/imputed_rows.hpp"

namespace flashsom {

struct PrincipalAxis {
  double spread = 0;  // the standard deviation along it; zero where the data has no such axis
  std::vector<double> step;  // one such deviation, in the units of prepared rows
};

// Each axis points the way of its largest component.
std::array<PrincipalAxis, 2> principal_axes(const ImputedRows& data);

}  // namespace flashsom
