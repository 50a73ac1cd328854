// What has no meaning to a host compiler. The emulation in tests/cuda brings its own of each.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#ifdef __CUDACC__

// The block's dynamic shared memory. Kernels use no other.
__device__ inline void* shared_memory() {
  extern __shared__ double block_memory[];
  return block_memory;
}

// d = a · bᵀ + c for a warp, with a 16 × 8 and b 8 × 8 in float16. Lane 4g + t holds, two to a
// word,
//   a0, a1 = rows g and g + 8, columns 2t and the next     b = row g, the same columns
//   c[2h + i], d[2h + i] = row g + 8h, column 2t + i
__device__ inline void multiply_add(float (&d)[4], std::uint32_t a0, std::uint32_t a1,
                                    std::uint32_t b, const float (&c)[4]) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %8, %9, %10};"
      : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3])
      : "r"(a0), "r"(a1), "r"(b), "f"(c[0]), "f"(c[1]), "f"(c[2]), "f"(c[3]));
}

// The same for 16 columns: a[0], a[1] and b0 hold the first eight, and the rest the others.
__device__ inline void multiply_add(float (&d)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                                    std::uint32_t b1, const float (&c)[4]) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %11, %12, %13};"
      : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1), "f"(c[0]), "f"(c[1]),
        "f"(c[2]), "f"(c[3]));
#else
  multiply_add(d, a[0], a[1], b0, c);
  multiply_add(d, a[2], a[3], b1, d);
#endif
}

// Every lane of the warp takes part, and gets the result.
__device__ inline unsigned least_in_warp(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(~0U, value);
#else
  for (int step = 1; step < 32; step *= 2) value = min(value, __shfl_xor_sync(~0U, value, step));
  return value;
#endif
}

#define FLASHSOM_UNROLL _Pragma("unroll")
#define FLASHSOM_UNROLL_FOUR _Pragma("unroll 4")

#endif
