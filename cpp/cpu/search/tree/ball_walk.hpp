// Finds the leaves of a BallTree that some row of a tile can reach.
#pragma once

#include <span>

#include "cpu/search/tiles/gaps.hpp"
#include "cpu/search/tree/ball_tree.hpp"

FLASHSOM_BEGIN_TARGET

class BallWalk {
 public:
  struct Reached {
    int leaf;
    int place;  // of its ball among the last level's scores
  };

  BallWalk(const BallTree& tree, const ScoredMap& map, const Gaps& gaps, int k);

  // Takes a tile's rows into the balls' space.
  void enter(Tile& tile);
  // For each row, a unit near it.
  Ints nearest_landmarks() const;
  // The leaves that may hold a unit whose squared distance from a row is at most `squared`. A lane
  // of NaN reaches nothing. In a subspace that distance includes the gaps' terms.
  std::span<const Reached> descend(const Floats& squared);

  // The distance in the balls' space that such a unit is within, and the score there of that.
  FLASHSOM_INLINE Floats radius(const Floats& squared) const {
    return sqrt(max(splat(0.0F), squared + slack_));
  }
  FLASHSOM_INLINE Floats limit(const Floats& squared) const { return squared + slack_ - squares_; }
  // After descend(): the score of a ball's centre, and whether a smaller radius still reaches it.
  FLASHSOM_INLINE Floats centre_score(const Reached& ball) const {
    const float size = tree_.leaf_radii[ball.leaf];
    return scores_[ball.place] + (cells_[tree_.depth] * 2.0F + size) * size;
  }
  FLASHSOM_INLINE bool reaches(const Reached& ball, const Floats& radius) const {
    const float size = tree_.leaf_radii[ball.leaf];
    const Floats reach = radius + size;
    // centre_score adds back a term that grows with descend()'s radius, which may be far larger.
    const Floats cancelled =
        (cells_[tree_.depth] * 2.0F + size) * (size * 2 * rounding(tree_.depth));
    return any(centre_score(ball) <= reach * reach - squares_ + cancelled);
  }

  const BallTree& tree() const { return tree_; }
  const Gaps& gaps() const { return gaps_; }
  const Floats* cells() const { return cells_; }
  // The most that a row's length and its k-th winner's add up to.
  const Floats& span() const { return span_; }

  Index work = 0;  // since enter(), as block_cost counts it

 private:
  // Whether the gaps' terms are taken off the scores, which a subspace does not allow.
  bool leaves_gaps_out() const { return gaps_.lanes() != 0 && !tree_.subspace; }
  template <bool kGaps>
  Block<float> score(const Panel& panel, Index at) const;
  template <bool kGaps>
  Ints find_nearest_landmarks() const;
  template <bool kGaps>
  std::span<const Reached> find_leaves(const Floats& squared);

  Floats squares_;  // of the rows in the balls' space
  Floats span_;
  Floats slack_;  // covers every rounding in a squared distance there
  const BallTree& tree_;
  const ScoredMap& map_;
  const Gaps& gaps_;
  const float kth_length_;
  Floats* cells_ = nullptr;
  Buffer<Floats> images_;
  Buffer<Floats> scores_;
  Buffer<Reached> reached_;
  Buffer<Reached> parents_;
};

FLASHSOM_END_TARGET
