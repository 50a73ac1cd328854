#include "cpu/search/tree/ball_walk.hpp"

FLASHSOM_BEGIN_TARGET

BallWalk::BallWalk(const BallTree& tree, const ScoredMap& map, const Gaps& gaps, int k)
    : squares_(splat(0.0F)),
      span_(splat(0.0F)),
      slack_(splat(0.0F)),
      tree_(tree),
      map_(map),
      gaps_(gaps),
      kth_length_(map.kth_length(k)),
      images_(tree.depth + 1),
      scores_(std::ssize(tree.levels.back().ids)),
      reached_(tree.leaf_count() + 1),
      parents_(tree.leaf_count() + 1) {}

void BallWalk::enter(Tile& tile) {
  work = 0;
  cells_ = tile.cells();
  squares_ = tile.squares();
  // A winner is no longer than 2‖x‖ + kth_length, and a ball that holds one has its centre within
  // its radius of that.
  const Floats length = sqrt(tile.squares());
  span_ = length * 3.0F + (kth_length_ + 1e-6F);
  // Gaps double the rounding.
  if (gaps_.lanes() != 0) span_ = max(span_, gaps_.span() * 1.5F);
  slack_ = tile.squares() * (2 * rounding_of_squares(map_.features)) +
           span_ * span_ * (4 * rounding(tree_.depth));
  if (!tree_.subspace) return;
  cells_ = images_.data();
  squares_ = tree_.subspace->project(tile, cells_);
  const Floats both = min(length + map_.longest, span_);
  slack_ = slack_ + both * both * tree_.subspace->error();
  work = tree_.depth / kBlock * block_cost(map_.features);
}

// Leaving features out shrinks every distance, so a ball still holds its units.
template <bool kGaps>
FLASHSOM_INLINE Block<float> BallWalk::score(const Panel& panel, Index at) const {
  Block<float> scores = score_block(panel.block(at), panel.depth, cells_);
  if constexpr (kGaps) gaps_.leave_out(scores, panel.block(at));
  return scores;
}

template <bool kGaps>
Ints BallWalk::find_nearest_landmarks() const {
  const Panel& panel = tree_.landmarks;
  Nearest nearest;
  for (Index at = 0; at < panel.blocks(); ++at) {
    nearest.offer(score<kGaps>(panel, at), &panel.ids[at * kBlock]);
  }
  return nearest.ids;
}

template <bool kGaps>
std::span<const BallWalk::Reached> BallWalk::find_leaves(const Floats& squared) {
  cells_[tree_.depth] = radius(squared);
  const Floats limit = cells_[tree_.depth] * cells_[tree_.depth] - squares_;
  Reached* reached = reached_.data();
  Reached* parents = parents_.data();
  reached[0] = {0, 0};
  Index count = 1;
  for (const Panel& balls : tree_.levels) {
    std::swap(reached, parents);
    const Index blocks = std::exchange(count, 0);
    const bool keep_scores = &balls == &tree_.levels.back() && !tree_.subspace;
    for (Index at = 0; at < blocks; ++at) {
      const Block<float> scores = score<kGaps>(balls, parents[at].leaf);
      const int* ids = &balls.ids[Index{parents[at].leaf} * kBlock];
      if (keep_scores) scores.write(&scores_[at * kBlock]);
      FLASHSOM_UNROLL
      for (int slot = 0; slot < kBlock; ++slot) {
        reached[count] = {ids[slot], static_cast<int>(at * kBlock + slot)};
        count += static_cast<int>(any(scores[slot] <= limit));
      }
    }
    work += blocks * (block_cost(balls.depth + 1) + (kGaps ? gaps_.cost() : 0));
  }
  return {reached, static_cast<std::size_t>(count)};
}

Ints BallWalk::nearest_landmarks() const {
  return leaves_gaps_out() ? find_nearest_landmarks<true>() : find_nearest_landmarks<false>();
}

std::span<const BallWalk::Reached> BallWalk::descend(const Floats& squared) {
  return leaves_gaps_out() ? find_leaves<true>(squared) : find_leaves<false>(squared);
}

FLASHSOM_END_TARGET
