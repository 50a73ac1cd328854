// Dense rows on a card, as kernels see them. A codebook's units are such rows too.
#pragma once

#include <cuda_runtime.h>

#include <cmath>

#include "map/space.hpp"

namespace flashsom::gpu {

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

struct RowTraits {
  Direction direction;  // under an angular metric
  int observed = 0;     // zero for a row that takes no part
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
  const double* weights = nullptr;  // null means 1 each
  const RowTraits* traits = nullptr;

  Matrix slice(Index first, Index rows) const {
    Matrix part = *this;
    part.values += first * row_bytes;
    part.count = static_cast<int>(rows);
    part.traits += first;
    if (weights != nullptr) part.weights += first;
    return part;
  }

  __device__ bool takes_part(Index row) const { return traits[row].observed > 0; }
  // Zero for a row that takes no part.
  __device__ double weight(Index row) const {
    if (!takes_part(row)) return 0;
    return weights != nullptr ? weights[row] : 1;
  }

  // This and the next two are NaN in a gap and in a feature that is left out.
  __device__ double cell(Index row, int f) const {
    if (factors[f] == 0) return NAN;
    const char* start = values + row * row_bytes;
    return wide ? reinterpret_cast<const double*>(start)[f]
                : reinterpret_cast<const float*>(start)[f];
  }
  __device__ double scaled(Index row, int f) const {
    return rounded_product(cell(row, f), factors[f]);
  }
  __device__ double prepared(Index row, int f) const {
    if (!is_angular(metric)) return cell(row, f);
    const RowTraits& own = traits[row];
    const double share = own.observed == live ? 1 : sqrt(static_cast<double>(own.observed) / live);
    return own.direction.of(scaled(row, f)) * share / factors[f];
  }
};

}  // namespace flashsom::gpu
