// Arithmetic on the two 16-bit integers in each lane of a vector of integers.
#pragma once

#include "cpu/simd/bytes.hpp"

FLASHSOM_BEGIN_TARGET

// For values within ±2²². Adding 1.5·2²³ leaves the nearest whole number in the last bits.
FLASHSOM_INLINE Quads nearest_whole(Vector<float> values) {
  return Quads(values + 0x1.8p23F) - 0x4B400000;
}

// Rounds values that fit in 16 bits, and puts two in each lane.
FLASHSOM_INLINE Quads int16_pairs(Vector<float> first, Vector<float> second) {
  using Unsigned = Vector<std::uint32_t>;
  return Quads((Unsigned(first + 0x1.8p23F) & 0xFFFF) | Unsigned(second + 0x1.8p23F) << 16);
}

// Two ways to add, in each lane, the products of a's two signed halves and b's. kCost is the time
// for it, in float32 multiply-adds.
struct PlainInt16Products {
#ifdef FLASHSOM_X86
  static constexpr double kCost = 1.25;
  FLASHSOM_INLINE static Quads add(Quads sums, Quads a, Quads b) {
#if FLASHSOM_VECTOR_BYTES == 64
    return sums + Quads(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#elif FLASHSOM_VECTOR_BYTES == 32
    return sums + Quads(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#else
    return sums + Quads(_mm_madd_epi16(__m128i(a), __m128i(b)));
#endif
  }
#else
  static constexpr double kCost = 8;
  FLASHSOM_INLINE static Quads add(Quads sums, Quads a, Quads b) {
    const auto first = [](Quads pairs) { return ((pairs & 0xFFFF) ^ 0x8000) - 0x8000; };
    return sums + first(a) * first(b) + (a >> 16) * (b >> 16);
  }
#endif
};

#if defined(FLASHSOM_X86) && FLASHSOM_VECTOR_BYTES == 64
// It needs VNNI, as FusedByteProducts does.
struct FusedInt16Products {
  static constexpr double kCost = 1;
  FLASHSOM_INLINE static Quads add(Quads sums, Quads a, Quads b) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
};
#else
using FusedInt16Products = PlainInt16Products;
#endif

FLASHSOM_END_TARGET
