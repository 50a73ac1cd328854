// Stands in for CUB's header: a stable sort on some bits of the keys, queued on the stream.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

namespace cub {

struct DeviceRadixSort {
  static cudaError_t SortPairs(void* scratch, std::size_t& scratch_bytes, const unsigned* keys,
                               unsigned* sorted_keys, const int* values, int* sorted_values,
                               int count, int begin_bit, int end_bit, cudaStream_t stream) {
    constexpr std::size_t kScratch = 256;
    if (scratch == nullptr) {
      scratch_bytes = kScratch;
      return cudaSuccess;
    }
    return emulation::enqueue(stream, [=] {
      std::memset(scratch, 0, kScratch);
      std::vector<int> order(count);
      std::iota(order.begin(), order.end(), 0);
      const auto bits = [&](int at) { return (keys[at] & ((1ULL << end_bit) - 1)) >> begin_bit; };
      std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return bits(a) < bits(b); });
      for (int at = 0; at < count; ++at) {
        sorted_keys[at] = keys[order[at]];
        sorted_values[at] = values[order[at]];
      }
    });
  }
};

}  // namespace cub
