// What one online step is in both forms: agreeing on the winner, and how far a unit moves.
#pragma once

#include "launch.cuh"

namespace flashsom::gpu {

inline constexpr int kOnlineThreads = 512;
inline constexpr int kOnlineWarps = kOnlineThreads / kWarp;

template <class Real>
struct Contender {
  Real distance = INFINITY;
  int unit = INT32_MAX;

  __device__ void meet(const Contender& other) {
    if (other.distance < distance || (other.distance == distance && other.unit < unit)) {
      *this = other;
    }
  }
};

// Lanes less than `alike` apart, a power of two, already agree.
template <class Real>
__device__ Contender<Real> best_in_warp(Contender<Real> own, int alike = 1) {
  for (int step = alike; step < kWarp; step *= 2) {
    own.meet({__shfl_xor_sync(kWholeWarp, own.distance, step),
              __shfl_xor_sync(kWholeWarp, own.unit, step)});
  }
  return own;
}

// One barrier. `slots` has a place for each warp, and needs another barrier before it is used
// again.
template <class Real>
__device__ Contender<Real> best_in_block(Contender<Real> own, Contender<Real>* slots,
                                         int alike = 1) {
  own = best_in_warp(own, alike);
  if (threadIdx.x % kWarp == 0) slots[threadIdx.x / kWarp] = own;
  __syncthreads();
  for (unsigned warp = 0; warp < blockDim.x / kWarp; ++warp) own.meet(slots[warp]);
  return own;
}

// 1 - (1 - η·h)^weight: what `weight` steps towards the same row come to.
template <class Real>
__device__ Real weighted_step(Real step, double weight) {
  if (weight == 1 || step == 0) return step;
  return step >= 1 ? 1 : -std::expm1(static_cast<Real>(weight) * std::log1p(-step));
}

}  // namespace flashsom::gpu
