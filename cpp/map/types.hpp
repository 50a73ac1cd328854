// The index type, and the limits on sizes.
#pragma once

#include <cstdint>

#include "map/portability.hpp"

namespace flashsom {

using Index = std::int64_t;

// Units, features and the rows of one hold are stored as 32-bit numbers; offsets never are.
inline constexpr Index kMaxUnits = Index{1} << 24;
inline constexpr Index kMaxFeatures = Index{1} << 27;
inline constexpr Index kMaxHeldRows = (Index{1} << 31) - 1;

FLASHSOM_HOST_DEVICE constexpr Index divide_up(Index count, Index size) {
  return (count + size - 1) / size;
}

FLASHSOM_HOST_DEVICE constexpr Index round_up(Index count, Index size) {
  return divide_up(count, size) * size;
}

}  // namespace flashsom
