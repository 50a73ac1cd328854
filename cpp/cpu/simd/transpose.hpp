// Turns a square of float vectors about its diagonal, in registers.
#pragma once

#include "cpu/simd/lanes.hpp"

FLASHSOM_BEGIN_TARGET

inline constexpr int kSide = kPerVector<float>;
using Square = Vector<float>[kSide];  // NOLINT(modernize-avoid-c-arrays)

// Swaps the off-diagonal parts of every 2·kPart square, then does the same with smaller parts.
template <int kPart, std::size_t... kLane>
FLASHSOM_INLINE void swap_parts(Square& square, std::index_sequence<kLane...> lanes) {
  FLASHSOM_UNROLL
  for (int row = 0; row < kSide; ++row) {
    if ((row & kPart) != 0) continue;
    const Vector<float> a = square[row];
    const Vector<float> b = square[row + kPart];
    square[row] = __builtin_shufflevector(a, b, (kLane & kPart ? kLane - kPart + kSide : kLane)...);
    square[row + kPart] =
        __builtin_shufflevector(a, b, (kLane & kPart ? kLane + kSide : kLane + kPart)...);
  }
  if constexpr (kPart > 1) swap_parts<kPart / 2>(square, lanes);
}

FLASHSOM_INLINE void transpose(Square& square) {
  swap_parts<kSide / 2>(square, std::make_index_sequence<kSide>());
}

FLASHSOM_END_TARGET
