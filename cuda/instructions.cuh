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

// c += a · bᵀ for a warp, with a 16 × 16 and b 8 × 16 in float16. Lane 4g + t holds, two to a word,
//   a[h + 2s] = row g + 8h, columns 2t + 8s and the next     b0, b1 = row g, the same for s = 0, 1
//   c[2h + i] = row g + 8h, column 2t + i
__device__ inline void multiply_add(float (&c)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                                    std::uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
  // Turing multiplies eight columns at a time, in the layout of each half.
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};\n"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#endif
}

#define FLASHSOM_UNROLL _Pragma("unroll")

#endif
