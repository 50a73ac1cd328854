// Lets rows with a few gaps be scored among complete ones. Each gap is filled with the middle of
// the units' range, and its term is taken off the squared distance again.
//
// Under the cosine, a gap also shortens the unit. If the observed features leave the row the length
// t and the unit the length r, and their squared distance is D, the key is (D - (t - r)²) / (t·r).
#pragma once

#include "cpu/search/candidate_filter.hpp"
#include "cpu/search/tiles/tile.hpp"

FLASHSOM_BEGIN_TARGET

class Gaps {
 public:
  Gaps(const SearchJob& job, const ScoredMap& map);

  // Fills the gaps of a tile whose pack() has returned `unfit`. Returns the lanes that still cannot
  // be scored.
  FLASHSOM_INLINE LaneBits fill(Tile& tile, LaneBits unfit) {
    if (lanes_ != 0) clear();
    return unfit == 0 || !allowed_ ? unfit : fill_cells(tile);
  }
  void clear();

  // The rows whose gaps are filled.
  LaneBits lanes() const { return lanes_; }
  // What they add to the time to score a block, as block_cost counts it.
  Index cost() const { return 2 * count_; }
  Index cost_of_keys() const { return angular_ && count_ > 0 ? 2 * cost() + 12 : cost(); }

  // Takes the gaps' terms off the scores of a block of Score::kProduct.
  FLASHSOM_INLINE void leave_out(Block<float>& scores, const float* block) const {
    for (const Column& column : columns()) {
      take_off_squares(scores, block, column, 2 * column.filling);
    }
  }
  // Under the cosine, makes keys of those squared distances. Both are less the row's squared
  // length.
  FLASHSOM_INLINE void make_keys(Block<float>& scores, const float* block) const {
    if (!angular_) return;
    Block<float> lost = zero_block<float>();
    for (const Column& column : columns()) take_off_squares(lost, block, column, 2 * column.zero);
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) {
      const Floats unit_lengths = sqrt(lost[i] * (1 / (kUnitLength * kUnitLength)) + 1.0F);
      const Floats keys = key_at(scores[i] + squares_, row_lengths_, unit_lengths);
      scores[i] = select(span_ > 0.0F, keys - squares_, scores[i]);
    }
  }

  // For one row and a unit's point: the gaps' terms, and the key at a squared distance with them.
  FLASHSOM_INLINE float terms(int lane, const float* point) const {
    float total = 0;
    for (const int f : features_[lane]) {
      const float t = point[f] - box_->middle[f];
      total += t * t;
    }
    return total;
  }
  float key(int lane, const float* point, float squared) const;

  // The most that a unit with this key can be from the row, squared, over the observed features.
  FLASHSOM_INLINE Floats squared_reach(const Floats& keys) const {
    if (!angular_ || lanes_ == 0) return keys;
    return max(squared_at(keys, splat(1.0F)), squared_at(keys, shortest_));
  }

  // These three are zero for complete rows. The most that the gaps' terms add up to,
  const Floats& most_terms() const { return most_terms_; }
  // the most that a row's length and its k-th winner's add up to,
  const Floats& span() const { return span_; }
  // and a key's error, if that of the squared distance with the terms is `relative` · span².
  Floats error(float relative) const;

 private:
  // A feature that some row lacks.
  struct Column {
    Floats weights;  // -1/4 in the lanes of those rows, since a panel holds -2w; else 0
    LaneBits lanes;
    int feature;
    float filling;
    float zero;  // the coordinate of the value 0
  };

  std::span<const Column> columns() const {
    return {columns_.data(), static_cast<std::size_t>(count_)};
  }
  FLASHSOM_INLINE static void take_off_squares(Block<float>& sums, const float* block,
                                               const Column& column, float shift) {
    const float* six = block + Index{column.feature + 1} * kBlock;
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) {
      const Vector<float> t = (six[i] - Vector<float>{}) + shift;
      sums[i] = sums[i] + column.weights * Floats{t * t, t * t};
    }
  }
  template <class T>
  FLASHSOM_INLINE static T key_at(const T& squared, const T& row_length, const T& unit_length) {
    const T apart = (row_length - unit_length) * kUnitLength;
    return (squared - apart * apart) / (row_length * unit_length);
  }
  FLASHSOM_INLINE Floats squared_at(const Floats& keys, const Floats& unit_lengths) const {
    const Floats apart = (row_lengths_ - unit_lengths) * kUnitLength;
    return keys * row_lengths_ * unit_lengths + apart * apart;
  }

  LaneBits fill_cells(Tile& tile);
  LaneBits find_columns(const Tile& tile);
  float zero(Index feature) const;
  float squared_length_left(int lane, const float* point) const;
  float least_squared_length_left(int lane) const;

  Floats squares_;
  Floats most_terms_;
  Floats span_;
  Floats row_lengths_;  // t
  Floats shortest_;     // no more than any unit's r
  const SearchJob& job_;
  const ScoredMap& map_;
  const Box* box_ = nullptr;
  const bool angular_;
  const bool allowed_;
  float kth_length_ = 0;
  LaneBits lanes_ = 0;
  Index count_ = 0;
  Buffer<Column> columns_;
  std::array<std::vector<int>, kTileRows> features_;  // that each row lacks
};

// Scores the blocks of a panel for a tile whose gaps are filled.
struct GapScorer {
  FLASHSOM_INLINE Block<float> operator()(Index at) const {
    Block<float> scores = score_block(panel.block(at), panel.depth, cells);
    gaps.leave_out(scores, panel.block(at));
    gaps.make_keys(scores, panel.block(at));
    return scores;
  }

  const Panel& panel;
  const Floats* cells;
  const Gaps& gaps;
};

FLASHSOM_END_TARGET
