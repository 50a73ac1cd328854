// The units that may be among a tile's k winners: those that score within the rounding tolerance of
// the k-th best.
#pragma once

#include <span>

#include "cpu/search/tiles/tile.hpp"

FLASHSOM_BEGIN_TARGET

class Shortlist {
 public:
  // Room for every block is reserved, but only a collapsed map makes use of it.
  Shortlist(int k, Index blocks)
      : k_(k),
        best_(k),
        kept_(blocks + 1),
        members_(blocks + 1),
        near_(blocks + 1),
        listed_units_(blocks * kBlock + 1),
        candidates_(blocks * kBlock + 1) {}

  // The lanes in `idle` get no candidates.
  FLASHSOM_INLINE void start(const Floats& tolerance, LaneBits idle) {
    tolerance_ = tolerance;
    for (int rank = 0; rank < k_; ++rank)
      best_[rank] = splat(std::numeric_limits<float>::max() / 2);
    for (; idle != 0; idle &= idle - 1) tolerance_.set(__builtin_ctz(idle), NAN);
    count_ = 0;
  }

  // A unit that scores above this is out. It is NaN in idle lanes, so nothing passes there.
  FLASHSOM_INLINE Floats limit() const { return best_[k_ - 1] + tolerance_; }

  // Scores the panel's blocks which[0] to which[blocks - 1], none of them for the second time.
  template <Score kScore, class Which>
  void scan(const Panel& panel, const Floats* cells, Index blocks, Which which) {
    const Index depth = panel.depth;
    const float* values = panel.values.data();
    const int* ids = panel.ids.data();
    Kept* kept = kept_.data();
    const int** members = members_.data();
    Floats* best = best_.data();
    Index count = count_;
    const bool single = k_ == 1;
    for (Index i = 0; i < blocks; ++i) {
      const Index at = which[i];
      const Block<float> scores =
          score_block<kScore>(values + at * (depth + 1) * kBlock, depth, cells);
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

  // Ends the scan, and returns how many candidates each lane has. A lane with one has it in `sole`.
  FLASHSOM_INLINE Ints close(Ints& sole) {
    const Floats limit = this->limit();
    Index near = 0;
    for (Index at = 0; at < count_; ++at) {
      near_[near] = static_cast<int>(at);
      near += static_cast<int>(any(kept_[at].least <= limit));
    }
    count_ = near;
    Ints found = splat(0);
    Ints total = splat(0);
    for (Index i = 0; i < near; ++i) {
      const Block<float>& scores = kept_[near_[i]].scores;
      const int* members = members_[near_[i]];
      FLASHSOM_UNROLL
      for (int slot = 0; slot < kBlock; ++slot) {
        const Ints passes = scores[slot] <= limit;
        found = found - passes;
        total = max(total, passes & members[slot]);
      }
    }
    sole = total;
    listed_ = -1;
    return found;
  }

  // One lane's candidates, after close().
  std::span<const int> candidates(int lane) {
    if (listed_ < 0) list_units();
    int* out = candidates_.data();
    Index count = 0;
    for (Index at = 0; at < listed_; ++at) {
      out[count] = listed_units_[at].unit;
      count += listed_units_[at].lanes >> lane & 1;
    }
    return {out, static_cast<std::size_t>(count)};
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

  void list_units() {
    const Floats limit = this->limit();
    Index listed = 0;
    for (Index i = 0; i < count_; ++i) {
      for (int slot = 0; slot < kBlock; ++slot) {
        const LaneBits lanes = bits(kept_[near_[i]].scores[slot] <= limit);
        listed_units_[listed] = {members_[near_[i]][slot], lanes};
        listed += static_cast<int>(lanes != 0);
      }
    }
    listed_ = listed;
  }

  Floats tolerance_;
  int k_;
  Index count_ = 0;
  Index listed_ = 0;
  Buffer<Floats> best_;  // the k least scores so far, rising
  Buffer<Kept> kept_;
  Buffer<const int*> members_;
  Buffer<int> near_;
  Buffer<Listed> listed_units_;
  Buffer<int> candidates_;
};

FLASHSOM_END_TARGET
