// What both online trainers share: the size of a block, and how far a unit moves.
#pragma once

#include "rows/nearest_unit.cuh"

namespace flashsom::gpu {

inline constexpr int kOnlineThreads = 512;
inline constexpr int kOnlineWarps = kOnlineThreads / kWarp;

// 1 - (1 - η·h)^weight: what `weight` steps towards the same row come to.
template <class Real>
__device__ Real weighted_step(Real step, double weight) {
  if (weight == 1 || step == 0) return step;
  return step >= 1 ? 1 : -std::expm1(static_cast<Real>(weight) * std::log1p(-step));
}

}  // namespace flashsom::gpu
