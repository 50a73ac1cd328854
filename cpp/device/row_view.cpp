#include "device/row_view.hpp"

#include <cmath>
#include <stdexcept>
#include <string>

namespace flashsom {
namespace {

bool is_canonical(const RowView& view, Index stored_values) {
  if (view.starts[0] < 0) return false;
  for (Index row = 0; row < view.count; ++row) {
    const Index end = view.starts[row + 1];
    if (end < view.starts[row] || end > stored_values) return false;
    Index previous = -1;
    for (Index at = view.starts[row]; at < end; ++at) {
      if (view.columns[at] <= previous) return false;
      previous = view.columns[at];
    }
    if (previous >= view.features) return false;
  }
  return true;
}

}  // namespace

void check_view(const RowView& view, Index stored_values) {
  if (view.count > kMaxHeldRows) {
    throw std::invalid_argument("A device holds at most " + std::to_string(kMaxHeldRows) +
                                " rows at once.");
  }
  for (Index row = 0; view.weights != nullptr && row < view.count; ++row) {
    if (!std::isfinite(view.weights[row]) || view.weights[row] < 0) {
      throw std::invalid_argument("sample_weight must be finite and not negative, but row " +
                                  std::to_string(view.first_row + row) + " has " +
                                  std::to_string(view.weights[row]) + ".");
    }
  }
  if (view.sparse() && !is_canonical(view, stored_values)) {
    throw std::invalid_argument(
        "Sparse rows need rising offsets, and rising columns within the matrix's width.");
  }
}

void refuse_infinity(const RowView& view, Index row, Index column) {
  throw std::invalid_argument("Input X contains infinity at row " +
                              std::to_string(view.first_row + row) + ", column " +
                              std::to_string(column) + ". Use NaN for a missing cell.");
}

}  // namespace flashsom
