// Arithmetic on the four bytes in each lane of a vector of integers.
#pragma once

#include "cpu/simd/lanes.hpp"
#include "cpu/system.hpp"

FLASHSOM_BEGIN_TARGET

using Quads = Vector<std::int32_t>;
using Octets = Vector<std::uint64_t>;

#if defined(FLASHSOM_X86) && FLASHSOM_VECTOR_BYTES == 64
#define FLASHSOM_BYTES(name, a, b) _mm512_##name(__m512i(a), __m512i(b))
#elif defined(FLASHSOM_X86) && FLASHSOM_VECTOR_BYTES == 32
#define FLASHSOM_BYTES(name, a, b) _mm256_##name(__m256i(a), __m256i(b))
#elif defined(FLASHSOM_X86)
#define FLASHSOM_BYTES(name, a, b) _mm_##name(__m128i(a), __m128i(b))
#endif

// Two ways to add, in each lane, the products of a's unsigned bytes and b's signed ones. Those of b
// are within ±kMost. kCost is the time for it, in float32 multiply-adds.
struct PlainByteProducts {
  static constexpr int kMost = 63;  // so that two products fit in 16 bits
#if defined(FLASHSOM_X86) && FLASHSOM_VECTOR_BYTES > 16
  static constexpr double kCost = 2;
  FLASHSOM_INLINE static Quads add(Quads sums, Quads a, Quads b) {
    const auto pairs = FLASHSOM_BYTES(maddubs_epi16, a, b);
    return sums + Quads(FLASHSOM_BYTES(madd_epi16, pairs, Quads{} + 0x10001));
  }
#else
  static constexpr double kCost = 16;
  FLASHSOM_INLINE static Quads add(Quads sums, Quads a, Quads b) {
    for (int shift = 0; shift < 32; shift += 8) {
      sums += (a >> shift & 255) * (((b >> shift & 255) ^ 128) - 128);
    }
    return sums;
  }
#endif
};

#if defined(FLASHSOM_X86) && FLASHSOM_VECTOR_BYTES == 64
// VNNI is not part of the instruction set, so the compiler must not use it by itself.
struct FusedByteProducts {
  static constexpr int kMost = 127;
  static constexpr double kCost = 1;
  FLASHSOM_INLINE static Quads add(Quads sums, Quads a, Quads b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
};
inline bool has_fused_byte_products() { return processor().avx512_vnni; }
#else
using FusedByteProducts = PlainByteProducts;
inline bool has_fused_byte_products() { return false; }
#endif

// In each lane of eight unsigned bytes, Σ|a - b|. The cost includes adding it to a sum.
#ifdef FLASHSOM_X86
inline constexpr double kByteDifferencesCost = 1.5;
FLASHSOM_INLINE Octets byte_differences(Octets a, Octets b) {
  return Octets(FLASHSOM_BYTES(sad_epu8, a, b));
}
#undef FLASHSOM_BYTES
#else
inline constexpr double kByteDifferencesCost = 10;
FLASHSOM_INLINE Octets byte_differences(Octets a, Octets b) {
  using Bytes = Vector<std::uint8_t>;
  auto sums = Octets(greater(Bytes(a), Bytes(b)) - lesser(Bytes(a), Bytes(b)));
  sums = (sums & 0x00FF00FF00FF00FF) + (sums >> 8 & 0x00FF00FF00FF00FF);
  sums += sums >> 16;
  return (sums + (sums >> 32)) & 0xFFFF;
}
#endif

FLASHSOM_END_TARGET
