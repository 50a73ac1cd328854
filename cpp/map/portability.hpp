// The marks on formulas that every device compiles.
#pragma once

#ifdef __CUDACC__
#define FLASHSOM_HOST_DEVICE __host__ __device__
// Before a template: lets it call a function that only the host, or only the GPU, can run.
#define FLASHSOM_CALLS_EITHER _Pragma("nv_exec_check_disable")
#else
#define FLASHSOM_HOST_DEVICE
#define FLASHSOM_CALLS_EITHER
#endif

// The instructions beyond the baseline that this copy of the CPU's kernels may use.
#if defined(__x86_64__) && !defined(FLASHSOM_PORTABLE_LANES)
#if defined(FLASHSOM_TARGET_AVX512)
#define FLASHSOM_FEATURES "avx2,fma,avx512f,avx512dq,avx512vl,avx512bw"
#elif defined(FLASHSOM_TARGET_AVX2)
#define FLASHSOM_FEATURES "avx2,fma"
#endif
#endif

// For a formula that also takes the CPU's vector types. It needs their instructions, and is always
// inlined, so the linker never sees a copy that some processor cannot run.
#if defined(__CUDACC__)
#define FLASHSOM_FORMULA __host__ __device__ __forceinline__
#elif defined(FLASHSOM_FEATURES)
#define FLASHSOM_FORMULA [[gnu::always_inline, gnu::target(FLASHSOM_FEATURES)]] inline
#else
#define FLASHSOM_FORMULA [[gnu::always_inline]] inline
#endif
