// The kernels are compiled once for each instruction set, each time into a namespace of their own.
//
// The wider instructions are switched on only between FLASHSOM_BEGIN_TARGET and
// FLASHSOM_END_TARGET, which come after a file's includes. A compiler flag would also widen the
// inline functions of shared headers, and the linker could hand that copy to a processor that
// cannot run it.
//
// FLASHSOM_PORTABLE_LANES keeps each set's vector width but uses no wider instructions, so that any
// machine can test every width.
#pragma once

#include "map/portability.hpp"

#if defined(__x86_64__) && !defined(FLASHSOM_PORTABLE_LANES)
#include <immintrin.h>
#define FLASHSOM_X86
#endif

#if defined(FLASHSOM_TARGET_AVX512)
#define FLASHSOM_SET avx512
#define FLASHSOM_VECTOR_BYTES 64
#elif defined(FLASHSOM_TARGET_AVX2)
#define FLASHSOM_SET avx2
#define FLASHSOM_VECTOR_BYTES 32
#else
#define FLASHSOM_SET baseline
#define FLASHSOM_VECTOR_BYTES 16
#endif

#define FLASHSOM_PRAGMA_TEXT(...) _Pragma(#__VA_ARGS__)
#define FLASHSOM_PRAGMA(...) FLASHSOM_PRAGMA_TEXT(__VA_ARGS__)

#if !defined(FLASHSOM_FEATURES)
#define FLASHSOM_WIDEN
#define FLASHSOM_NARROW
#elif defined(__clang__)
#define FLASHSOM_WIDEN \
  FLASHSOM_PRAGMA(     \
      clang attribute push(__attribute__((target(FLASHSOM_FEATURES))), apply_to = function))
#define FLASHSOM_NARROW FLASHSOM_PRAGMA(clang attribute pop)
#else
#define FLASHSOM_WIDEN \
  FLASHSOM_PRAGMA(GCC push_options) FLASHSOM_PRAGMA(GCC target(FLASHSOM_FEATURES))
#define FLASHSOM_NARROW FLASHSOM_PRAGMA(GCC pop_options)
#endif

// The pragmas come last, because GCC 14 drops what follows one of them in a macro.
#define FLASHSOM_BEGIN_TARGET        \
  namespace flashsom::FLASHSOM_SET { \
  FLASHSOM_WIDEN
#define FLASHSOM_END_TARGET \
  }                         \
  FLASHSOM_NARROW

#define FLASHSOM_INLINE [[gnu::always_inline]] inline
#define FLASHSOM_UNROLL _Pragma("GCC unroll 16")
