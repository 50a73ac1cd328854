// Agreeing on the nearest unit within a warp or a block. The lowest index wins a tie.
#pragma once

#include "runtime/launch.cuh"

namespace flashsom::gpu {

template <class Real>
struct NearestUnit {
  Real distance = INFINITY;
  int unit = INT32_MAX;

  __device__ void keep_nearer(const NearestUnit& other) {
    if (other.distance < distance || (other.distance == distance && other.unit < unit)) {
      *this = other;
    }
  }
};

// Distances are not negative, so they order as their bits do, a word at a time.
__device__ inline NearestUnit<float> best_in_warp(NearestUnit<float> own) {
  const unsigned bits = __float_as_uint(fabsf(own.distance));
  const unsigned least = least_in_warp(bits);
  return {__uint_as_float(least), static_cast<int>(least_in_warp(bits == least ? own.unit : ~0U))};
}

__device__ inline NearestUnit<double> best_in_warp(NearestUnit<double> own) {
  const long long bits = __double_as_longlong(fabs(own.distance));
  const long long high = least_in_warp(static_cast<unsigned>(bits >> 32));
  const long long least =
      high << 32 | least_in_warp(bits >> 32 == high ? static_cast<unsigned>(bits) : ~0U);
  return {__longlong_as_double(least),
          static_cast<int>(least_in_warp(bits == least ? own.unit : ~0U))};
}

// One barrier. `slots` has a place for each warp, and needs another barrier before it is used
// again.
template <class Real>
__device__ NearestUnit<Real> best_in_block(NearestUnit<Real> own, NearestUnit<Real>* slots) {
  own = best_in_warp(own);
  if (Warp::lane() == 0) slots[threadIdx.x / kWarp] = own;
  __syncthreads();
  return best_in_warp(Warp::lane() < static_cast<int>(blockDim.x / kWarp) ? slots[Warp::lane()]
                                                                          : own);
}

}  // namespace flashsom::gpu
