// Dense rows on a GPU, as kernels see them. A codebook's units are such rows too.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <type_traits>

#include "map/space.hpp"

namespace flashsom::gpu {

// The norm of a metric's differences. Every angular metric shares one, and so one set of kernels.
template <class M>
using NormOf = std::conditional_t<M::kAngular, Euclidean, M>;

// A bare product could be fused into a later subtraction in one kernel and not in another.
__device__ inline double rounded_product(double a, double b) { return fma(a, b, 0.0); }

// (x * factor - shift - residue) * gain has length one. The gain is zero where there is no
// direction. The residue is what rounding left of the mean, for rows that vary in their last
// digits.
struct Direction {
  double shift = 0;
  double residue = 0;
  double gain = 0;

  __device__ double of(double scaled) const {
    return rounded_product(scaled - shift - residue, gain);
  }
};

struct Matrix {
  const char* values = nullptr;
  Index row_bytes = 0;
  bool wide = false;  // float64
  int count = 0;
  int features = 0;
  int live = 0;
  Metric metric = Metric::kEuclidean;
  const double* factors = nullptr;
  const double* weights = nullptr;        // null means 1 each
  const int* observed_counts = nullptr;   // null means that every row is complete and takes part
  const Direction* directions = nullptr;  // under an angular metric

  Matrix slice(Index first, Index rows) const {
    Matrix part = *this;
    part.values += first * row_bytes;
    part.count = static_cast<int>(rows);
    if (weights != nullptr) part.weights += first;
    if (observed_counts != nullptr) part.observed_counts += first;
    if (directions != nullptr) part.directions += first;
    return part;
  }

  // Zero for a row that takes no part, as is its weight.
  __device__ int observed(Index row) const {
    return observed_counts != nullptr ? observed_counts[row] : live;
  }
  __device__ bool takes_part(Index row) const { return observed(row) > 0; }
  __device__ double weight(Index row) const {
    const double given = weights != nullptr ? weights[row] : 1;
    return takes_part(row) ? given : 0;
  }
  __device__ bool left_out(int f) const { return live != features && factors[f] == 0; }

  // Calls visit(stored), where stored(row, f) is a cell in its own type. A loop inside `visit` has
  // no branch between its loads.
  template <class Visit>
  __device__ auto with_cells(const Visit& visit) const {
    if (wide) return visit([this](Index row, int f) { return stored<double>(row, f); });
    return visit([this](Index row, int f) { return stored<float>(row, f); });
  }
  template <class T>
  __device__ T stored(Index row, int f) const {
    return reinterpret_cast<const T*>(values + row * row_bytes)[f];
  }

  // This and the next three are NaN in a gap and in a feature that is left out.
  __device__ double cell(Index row, int f) const {
    if (left_out(f)) return NAN;
    return wide ? stored<double>(row, f) : stored<float>(row, f);
  }
  __device__ double scaled(Index row, int f) const {
    return rounded_product(cell(row, f), factors[f]);
  }
  // The cell, or under an angular metric that feature of the row's direction.
  __device__ double coordinate(Index row, int f) const {
    return is_angular(metric) ? directions[row].of(scaled(row, f)) : cell(row, f);
  }
  __device__ double prepared(Index row, int f) const {
    if (!is_angular(metric)) return cell(row, f);
    const double share = observed(row) == live ? 1 : sqrt(1.0 * observed(row) / live);
    return coordinate(row, f) * share / factors[f];
  }
};

}  // namespace flashsom::gpu
