// The units that may be among a tile's k winners: those that score within the rounding tolerance of
// the k-th best.
#pragma once

#include <span>

#include "cpu/search/tiles/gaps.hpp"
#include "cpu/search/tiles/tile_cursor.hpp"

FLASHSOM_BEGIN_TARGET

class Shortlist {
 public:
  Shortlist(const SearchJob& job, const ScoredMap& map);

  // Starts on a tile that is scored by products over `depth` features, or by the metric M. The
  // lanes in `idle` get no candidates.
  //
  // A row's k-th winner is within ‖x‖ + kth_length of it, so only units up to 2‖x‖ + kth_length
  // long matter, however far an outlier has dragged others. Two scores can each be off by the
  // error.
  FLASHSOM_INLINE void start_products(const Tile& tile, Index depth, LaneBits idle) {
    const Floats length = sqrt(tile.squares()) + 1e-6F;
    const Floats unit = min(length * 2.0F + kth_length_, splat(map_.longest)) + 1e-6F;
    start(unit * (length * 2.0F + unit) * (2 * rounding(depth)), idle);
    // Past an eighth of the map, reranking costs more than a scan by differences.
    most_to_rerank_ = angular_ ? units_ : units_ / 8 + 4 * k_;
  }
  template <class M>
  FLASHSOM_INLINE void start_differences(const Tile& tile, LaneBits idle) {
    const Index features = map_.features;
    const float error = rounding(M::rounded_sums(features) + 1) * M::most_per_length(features);
    const float underflow =
        M::root(std::numeric_limits<float>::min() * static_cast<float>(features));
    start((sqrt(tile.squares()) + 1e-6F + kth_length_) * (2 * error) + underflow, idle);
    most_to_rerank_ = units_;
  }

  // Allows for a further error in the difference of two scores.
  FLASHSOM_INLINE void widen(const Floats& tolerance) { tolerance_ = tolerance_ + tolerance; }
  FLASHSOM_INLINE void allow_for(const Gaps& gaps) {
    if (gaps.lanes() == 0) return;
    widen(gaps.error(rounding(map_.features) + rounding_of_squares(map_.features)) * 2.0F);
  }

  // A unit that scores above this is out. It is NaN in idle lanes, so nothing passes there.
  FLASHSOM_INLINE Floats limit() const { return best_[k_ - 1] + tolerance_; }

  // Scores the blocks which[0] to which[blocks - 1], none of them for the second time. `ids` has
  // the six units of each block.
  template <class Scorer, class Which>
  FLASHSOM_INLINE void scan(Scorer score, const int* ids, Index blocks, Which which) {
    Kept* kept = kept_.data();
    const int** members = members_.data();
    Floats* best = best_.data();
    Index count = count_;
    const bool single = k_ == 1;
    for (Index i = 0; i < blocks; ++i) {
      const Index at = which[i];
      const Block<float> scores = score(at);
      // The block is written down in any case and kept by counting it, which needs no branch.
      scores.write(kept[count].scores.sums);
      members[count] = ids + at * kBlock;
      const Floats least = scores.least();
      kept[count].least = {least.low, least.high};
      if (single) {
        const Floats lowest = min(least, best[0]);
        best[0] = {lowest.low, lowest.high};
        count += static_cast<int>(any(least <= lowest + tolerance_));
      } else if (any(least <= limit())) {
        insert(kept[count++].scores);
      }
    }
    count_ = count;
  }

  // The same by products, for a tile whose gaps are filled.
  template <class Which>
  FLASHSOM_INLINE void scan(const Panel& panel, const Tile& tile, const Gaps& gaps, Index blocks,
                            Which which) {
    if (gaps.lanes() == 0) {
      scan(PanelScorer(panel, tile.cells()), panel.ids.data(), blocks, which);
    } else {
      scan_with_gaps(GapScorer{panel, tile.cells(), gaps}, blocks, which);
    }
  }

  // Ends the scan, and returns how many candidates each lane has.
  Ints count_candidates();
  // Ends the scan, and hands over the rows that are not idle. Those with more than `most`
  // candidates go to `left`. Returns how many candidates the reranker turned down.
  Index deliver(const TileRows& rows, Reranker& reranker, int most,
                std::vector<std::int32_t>& left);
  void deliver(const TileRows& rows, FilterOutput& out) {
    deliver(rows, out.reranker, most_to_rerank_, out.crowded);
  }

 private:
  struct Kept {
    Block<float> scores;
    Floats least;
  };
  struct Listed {
    int unit;
    LaneBits lanes;
  };

  // Kept apart, so that complete rows do not pay for its registers.
  template <class Which>
  [[gnu::noinline]] void scan_with_gaps(const GapScorer& score, Index blocks, Which which) {
    scan(score, score.panel.ids.data(), blocks, which);
  }

  void insert(const Block<float>& scores) {
    Floats* best = best_.data();
    Block<float> rest = scores;
    for (int rank = 0; rank < k_; ++rank) {
      Floats held = best[rank];
      FLASHSOM_UNROLL
      for (int slot = 0; slot < kBlock; ++slot) {
        const Floats lower = min(rest[slot], held);
        rest[slot] = max(rest[slot], held);
        held = lower;
      }
      best[rank] = {held.low, held.high};
    }
  }

  FLASHSOM_INLINE void start(const Floats& tolerance, LaneBits idle) {
    tolerance_ = tolerance;
    idle_ = idle;
    for (int rank = 0; rank < k_; ++rank)
      best_[rank] = splat(std::numeric_limits<float>::max() / 2);
    for (; idle != 0; idle &= idle - 1) tolerance_.set(std::countr_zero(idle), NAN);
    count_ = 0;
  }

  Ints close(Ints& sole);
  void list_candidates(LaneBits wanted, const Ints& counts);

  Floats tolerance_;
  const ScoredMap& map_;
  const int k_;
  const int units_;
  const bool angular_;
  const float kth_length_;
  LaneBits idle_ = 0;
  int most_to_rerank_ = 0;
  Index count_ = 0;
  Buffer<Floats> best_;  // the k least scores so far, rising
  Buffer<Kept> kept_;
  Buffer<const int*> members_;
  Buffer<int> near_;
  Buffer<Listed> listed_units_;
  Buffer<int> candidates_;
};

FLASHSOM_END_TARGET
