// The arrays that a search fills.
#pragma once

#include <cstdint>

#include "cpu/simd/lanes.hpp"

FLASHSOM_BEGIN_TARGET

// Any of the three may be null.
struct Results {
  int k = 1;
  std::int64_t* units = nullptr;
  double* distances = nullptr;
  std::int32_t* winners = nullptr;

  FLASHSOM_INLINE void put_unit(Index row, int rank, int unit) const {
    if (units != nullptr) units[row * k + rank] = unit;
    if (winners != nullptr) winners[row] = unit;
  }
  // With k = 1.
  template <class Rows>
  FLASHSOM_INLINE void put_units(const Rows& rows, const Ints& found) const {
    if (std::int64_t* out = units) {
      for (int lane = 0; lane < kLanes<int>; ++lane) out[rows[lane]] = found[lane];
    }
    if (std::int32_t* out = winners) {
      for (int lane = 0; lane < kLanes<int>; ++lane) out[rows[lane]] = found[lane];
    }
  }
  void put(Index row, int rank, int unit, double distance) const {
    put_unit(row, rank, unit);
    if (distances != nullptr) distances[row * k + rank] = distance;
  }
  void copy(Index from, Index to) const {
    if (winners != nullptr) winners[to] = winners[from];
    for (int rank = 0; rank < k; ++rank) {
      if (units != nullptr) units[to * k + rank] = units[from * k + rank];
      if (distances != nullptr) distances[to * k + rank] = distances[from * k + rank];
    }
  }
  void put_nothing(Index row) const {
    for (int rank = 0; rank < k; ++rank) put(row, rank, -1, NAN);
  }
};

FLASHSOM_END_TARGET
