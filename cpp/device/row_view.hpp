// Rows in the caller's memory.
#pragma once

#include <cstdint>

#include "map/types.hpp"

namespace flashsom {

enum class Precision : std::uint8_t { kFloat32, kFloat64 };

// Dense rows, or CSR rows with rising columns. NaN is a missing cell. Nothing here is written to,
// and it all outlives the Rows made from it.
struct RowView {
  const void* values = nullptr;
  Precision precision = Precision::kFloat32;
  Index count = 0;
  Index features = 0;
  Index stride = 0;                       // dense: values from one row to the next
  const std::int64_t* starts = nullptr;   // sparse: count + 1 offsets
  const std::int32_t* columns = nullptr;  // sparse
  const double* weights = nullptr;        // sample weights in host memory; null means 1 each
  Index first_row = 0;                    // the number that messages give to row 0
  bool on_device = false;                 // the values are in a GPU's memory

  bool sparse() const { return starts != nullptr; }
  double weight(Index row) const { return weights != nullptr ? weights[row] : 1.0; }
  Index cell_bytes() const { return precision == Precision::kFloat64 ? 8 : 4; }

  // The same rows with other sample weights.
  RowView weighted(const double* others) const {
    RowView view = *this;
    view.weights = others;
    return view;
  }
  // Other rows of this width and precision, dense and one after another.
  RowView compact(const void* cells, Index rows) const {
    return {cells, precision, rows, features, features};
  }
};

// Throws std::invalid_argument for too many rows, bad sample weights or a broken CSR structure.
void check_view(const RowView& view, Index stored_values);

// Throws the std::invalid_argument that every device gives for an infinite cell.
[[noreturn]] void refuse_infinity(const RowView& view, Index row, Index column);

}  // namespace flashsom
