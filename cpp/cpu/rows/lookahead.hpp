// Fetches the next tile's rows a little at a time, while this tile's arithmetic goes on.
#pragma once

#include <algorithm>
#include <span>

#include "cpu/rows/row_reader.hpp"

FLASHSOM_BEGIN_TARGET

class Lookahead {
 public:
  Lookahead(const LoadableRows& source, Index features)
      : source_(source), bytes_(features * source.item_size()) {}

  void aim(std::span<const std::int32_t> rows) {
    rows_ = rows;
    done_ = 0;
  }

  // Asks for about as many lines as a core can wait for at once.
  FLASHSOM_INLINE void advance() {
    if (rows_.empty()) return;
    const char* row = source_.address(rows_.front());
    const Index end = std::min(bytes_, done_ + Index{25} * 64);
    for (; done_ < end; done_ += 64) __builtin_prefetch(row + done_, 0, 2);
    if (done_ >= bytes_) aim(rows_.subspan(1));
  }

 private:
  const LoadableRows& source_;
  Index bytes_;
  std::span<const std::int32_t> rows_;
  Index done_ = 0;  // bytes of the first row
};

FLASHSOM_END_TARGET
