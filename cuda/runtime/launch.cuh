// Launching kernels, and the two ways in which most of them share out work: a thread to each item,
// or a group of lanes to each item that is a row of features.
#pragma once

#include <cmath>

#include "map/types.hpp"
#include "runtime/gpu.hpp"
#include "runtime/instructions.cuh"

namespace flashsom::gpu {

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xffffffffU;
inline constexpr int kBlock = 128;

struct LaunchShape {
  Index blocks = 1;
  int threads = kBlock;
  Index shared_bytes = 0;
  bool cooperative = false;
};

template <class... Parameters, class... Arguments>
void launch(const Gpu& gpu, const LaunchShape& shape, void (*kernel)(Parameters...),
            const Arguments&... arguments) {
  if (shape.blocks == 0) return;
  if (shape.blocks > INT32_MAX) check(cudaErrorInvalidConfiguration, "launching a kernel");
  if (shape.shared_bytes > 48 << 10) {
    // Above 48 KB a kernel must opt in. Always asking for the most keeps threads from racing.
    check(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, gpu.shared_bytes),
        "reserving shared memory");
  }
  cudaLaunchAttribute together{};
  together.id = cudaLaunchAttributeCooperative;
  together.val.cooperative = 1;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
  config.blockDim = dim3(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = gpu.stream;
  config.attrs = &together;
  config.numAttrs = shape.cooperative ? 1 : 0;
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

inline LaunchShape threads_for(Index items) { return {divide_up(items, kBlock)}; }

__device__ inline Index thread_item() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

// The groups of a warp may go separate ways. Reductions have a fixed order and give every lane the
// same bits.
template <int kSize>
struct LaneGroup {
  static constexpr int kLanes = kSize;

  __device__ static Index item() { return thread_item() / kLanes; }
  __device__ static int lane() { return static_cast<int>(threadIdx.x % kLanes); }

  // Visits this lane's share of the features, with several loads under way at once.
  template <class Visit>
  __device__ static void each(int features, const Visit& visit) {
    FLASHSOM_UNROLL_FOUR
    for (int f = lane(); f < features; f += kLanes) visit(f);
  }
  template <class T, class Combine>
  __device__ static T reduce(T value, const Combine& combine) {
    for (int step = 1; step < kLanes; step *= 2) {
      value = combine(value, __shfl_xor_sync(mask(), value, step));
    }
    return value;
  }
  template <class T>
  __device__ static T sum(T value) {
    return reduce(value, [](T a, T b) { return a + b; });
  }
  template <class T>
  __device__ static T most(T value) {
    return reduce(value, [](T a, T b) { return std::fmax(a, b); });
  }
  template <class T>
  __device__ static T of_lane(int source, T value) {
    return __shfl_sync(mask(), value, first_lane() + source);
  }
  // A bit for each lane in which the condition holds.
  __device__ static unsigned lanes_where(bool condition) {
    return (__ballot_sync(mask(), condition) & mask()) >> first_lane();
  }

 private:
  __device__ static int first_lane() { return static_cast<int>(threadIdx.x % kWarp) - lane(); }
  __device__ static unsigned mask() { return kWholeWarp >> (kWarp - kLanes) << first_lane(); }
};

// Eight lanes read whole 32-byte sectors of a row, and leave few idle on narrow data.
using Group = LaneGroup<8>;
using Warp = LaneGroup<kWarp>;

template <class Lanes = Group>
LaunchShape groups_for(Index items) {
  return threads_for(items * Lanes::kLanes);
}

}  // namespace flashsom::gpu
