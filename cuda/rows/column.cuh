// Walking down one column of a matrix, as the sums by winner and the statistics do.
#pragma once

#include <algorithm>

#include "rows/matrix.hpp"
#include "runtime/launch.cuh"

namespace flashsom::gpu {

// Calls take(at, weight, value) for each `at` from `begin` to `end`, in order, with the weight and
// the prepared value of row row_at(at). Feature number `rows.features` is `extra[row]`, or zero.
template <class RowAt, class Take>
__device__ void walk_column(const Matrix& rows, int f, const double* extra, int begin, int end,
                            const RowAt& row_at, const Take& take) {
  // A thread waits for memory once for this many rows.
  constexpr int kAhead = 8;
  const bool is_extra = f == rows.features;
  const int column = is_extra ? 0 : f;
  const bool left_out = rows.left_out(column);
  for (int first = begin; first < end; first += kAhead) {
    int numbers[kAhead];
    double values[kAhead];
    const auto read = [&](const auto& value_of) {
      FLASHSOM_UNROLL
      for (int i = 0; i < kAhead; ++i) values[i] = value_of(numbers[i], column);
    };
    FLASHSOM_UNROLL
    for (int i = 0; i < kAhead; ++i) numbers[i] = row_at(std::min(first + i, end - 1));
    if (is_extra) {
      read([&](int row, int /*f*/) { return extra != nullptr ? extra[row] : 0; });
    } else if (left_out || is_angular(rows.metric)) {
      read([&](int row, int /*f*/) { return rows.prepared(row, f); });
    } else {
      rows.with_cells(read);
    }
    double weights[kAhead];
    FLASHSOM_UNROLL
    for (int i = 0; i < kAhead; ++i) weights[i] = rows.weight(numbers[i]);
    FLASHSOM_UNROLL
    for (int i = 0; i < kAhead; ++i) {
      if (first + i < end) take(first + i, weights[i], values[i]);
    }
  }
}

}  // namespace flashsom::gpu
