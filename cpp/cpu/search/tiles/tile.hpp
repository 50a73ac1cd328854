// A tile: as many rows as a Floats has lanes, one in each lane, as float32 points.
#pragma once

#include <array>

#include "cpu/search/tiles/block_scores.hpp"

FLASHSOM_BEGIN_TARGET

inline constexpr int kTileRows = kLanes<float>;
inline constexpr LaneBits kAllLanes = ~LaneBits{0} >> (32 - kTileRows);
using TileRows = std::array<std::int32_t, kTileRows>;

// A row whose own key is below this has scores that fit in float32.
inline constexpr float kLargestKey = 1e34F;

// The relative error of a tile's squared lengths.
inline float rounding_of_squares(Index features) {
  return rounding(features) + 0x1p-24F * static_cast<float>(features) * (1.5F / kPerVector<float>);
}

class Tile {
 public:
  // `gains`, where known, are what each dense row is multiplied by to prepare it.
  Tile(const RowView& view, const PaddedSpace& space, const ScoredMap& map, const double* gains);

  // Returns the lanes that cannot be scored as they are: gaps, infinity, or beyond float32.
  LaneBits pack(const TileRows& rows);
  // Zeroes the missing cells and appends the masks that `score` expects. Returns the lanes that
  // still cannot be scored.
  LaneBits mask_gaps(Score score);
  // Sets a feature of the rows in these lanes. measure() then returns the lanes that still cannot
  // be scored.
  void fill(Index feature, LaneBits lanes, float value);
  LaneBits measure();
  // Starts on the rows of the next tile, which stay valid until it is packed. Long rows are fetched
  // further by advancing lookahead().
  FLASHSOM_INLINE void expect(std::span<const std::int32_t> rows) {
    if (points_.size() > 0 && map_.features > 2 * kRun) return lookahead_.aim(rows);
    for (const std::int32_t row : rows) source_.prefetch(row);
  }
  Lookahead& lookahead() { return lookahead_; }

  // From now on the rows' points are also kept whole, for point().
  void keep_points() { points_ = Buffer<float>(kTileRows * map_.width); }
  const float* point(int lane) const { return &points_[lane * map_.width]; }

  // There is room for more after the features.
  Floats* cells() { return cells_.data(); }
  const Floats* cells() const { return cells_.data(); }
  const Floats& squares() const { return squares_; }

 private:
  template <class T>
  void pack_in_place(const TileRows& rows);
  template <class T>
  void pack_in_float64(const std::array<const T*, kTileRows>& values, const TileRows& rows,
                       const double* row_gains);
  bool has_gains(const TileRows& rows) const;
  template <class Source>
  void transpose_in(Source source);
  LaneBits unscorable() const;

  Floats squares_;  // each row's squared length
  const RowView& view_;
  const ScoredMap& map_;
  const double* gains_;
  const bool in_place_;
  LoadableRows source_;
  Lookahead lookahead_;
  RowReader reader_;
  Buffer<double> spare_;
  Buffer<Floats> cells_;
  Buffer<float> points_;
};

FLASHSOM_END_TARGET
