// Takes a filter's rows a tile at a time.
#pragma once

#include <bit>

#include "cpu/search/candidate_filter.hpp"
#include "cpu/search/tiles/tile.hpp"

FLASHSOM_BEGIN_TARGET

// The time to score every unit for a tile, as block_cost counts it.
inline Index scan_work(const SearchJob& job) {
  return divide_up(job.units(), kBlock) * block_cost(job.rows.view.features);
}

// A tile's work as a filter's cost: a step is kBlock multiply-adds for each row.
inline double cost_of_work(Index work) { return static_cast<double>(work * kBlock); }

// The tile's worth of a list that starts at `first`. The last entry fills the lanes left over.
FLASHSOM_INLINE TileRows tile_at(RowList list, Index first) {
  TileRows tile;
  const Index last = std::ssize(list) - 1;
  if (first + kTileRows <= last) {
    std::memcpy(tile.data(), &list[first], sizeof(tile));
    return tile;
  }
  for (int lane = 0; lane < kTileRows; ++lane) tile[lane] = list[std::min(first + lane, last)];
  return tile;
}

class TileCursor {
 public:
  TileCursor(const SearchJob& job, RowList list)
      : list_(list), pool_(job.pool), tile_work_(scan_work(job)) {}

  // Moves to the first tile, and then to each later one. It looks for an interrupt now and then.
  FLASHSOM_INLINE bool next() {
    first += kTileRows;
    const Index left = std::ssize(list_) - first;
    if (left <= 0) return false;
    rows = tile_at(list_, first);
    unused = left >= kTileRows ? 0 : kAllLanes >> left << left;
    if ((work_since_check_ += tile_work_) > 1'000'000) {
      work_since_check_ = 0;
      pool_.check();
    }
    return true;
  }

  // The rows of the next tile.
  RowList ahead() const {
    const RowList rest = list_.subspan(std::min<Index>(first + kTileRows, std::ssize(list_)));
    return rest.first(std::min<Index>(kTileRows, std::ssize(rest)));
  }

  // Appends the rows in these lanes, unless they are unused.
  FLASHSOM_INLINE void append(LaneBits lanes, std::vector<std::int32_t>& to) const {
    for (lanes &= ~unused; lanes != 0; lanes &= lanes - 1)
      to.push_back(rows[std::countr_zero(lanes)]);
  }

  TileRows rows{};
  LaneBits unused = 0;       // the lanes past the end of the list
  Index first = -kTileRows;  // the tile's place in the list

 private:
  RowList list_;
  ThreadPool& pool_;
  Index tile_work_;
  Index work_since_check_ = 0;
};

FLASHSOM_END_TARGET
