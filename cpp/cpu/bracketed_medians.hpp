// The middle values of each bin's columns, in one pass that keeps few of the values.
//
// A cell is one column of one bin. Its bracket [low, high] is a guess at where its middle lies.
// Values strictly inside are kept, and all others are only counted.
#pragma once

#include <cstdint>
#include <vector>

#include "device/device.hpp"

namespace flashsom {

template <class T>
class BracketedMedians {
 public:
  // `low` and `high` are bins × columns, and outlive this.
  BracketedMedians(const T* low, const T* high, Index bins, Index columns, int threads);

  // A row of bin -1 is skipped, and so is NaN. Throws
  // std::invalid_argument for another bin that does not exist, and past 2^32 - 1 rows in all.
  void add(const T* rows, const std::int32_t* bins, Index count);

  // Writes 2 × bins × columns values: the lower middles, and then the upper ones. They are NaN for
  // a cell without values, and for one that is `missed`, whose bracket does not hold both.
  void finish(T* middles, bool* missed) const;

 private:
  // What one thread has seen of each cell.
  struct Shard {
    std::vector<std::uint32_t> observed, below_low, up_to_low, up_to_high;
    std::vector<std::vector<T>> inside;
  };

  void sift(const T* rows, const std::int32_t* bins, Index count, Shard& shard) const;
  bool select(Index cell, std::vector<T>& inside, T& lower, T& upper) const;

  const T* low_;
  const T* high_;
  Index bins_;
  Index columns_;
  Index rows_ = 0;
  DeviceOptions options_;
  std::vector<Shard> shards_;
};

}  // namespace flashsom
