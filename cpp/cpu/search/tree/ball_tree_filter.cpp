#include "cpu/search/tree/ball_tree_filter.hpp"

FLASHSOM_BEGIN_TARGET

BallTreeFilter::BallTreeFilter(BallWalk& walk, Shortlist& shortlist, int k)
    : walk_(walk),
      shortlist_(shortlist),
      tree_(walk.tree()),
      k_(k),
      queue_(tree_.leaf_count() + 1),
      scored_for_(Buffer<Index>::zeros(tree_.leaf_count())) {}

FLASHSOM_INLINE void BallTreeFilter::enqueue(int leaf, bool wanted) {
  queue_[queued_] = leaf;
  queued_ += static_cast<int>(std::exchange(scored_for_[leaf], tile_number_) != tile_number_) &
             static_cast<int>(wanted);
}

void BallTreeFilter::score_queue(const Tile& tile) {
  shortlist_.scan<Score::kSquare>(tree_.leaves, tile.cells(), queued_, queue_.data());
  walk_.work += std::exchange(queued_, 0) * block_cost(tree_.depth);
}

FLASHSOM_INLINE void BallTreeFilter::enqueue_hints(const TileRows& hints) {
  // The k-th winner has no bound until k units are scored, and only a loose one until a few more.
  const int last = tree_.slots[hints.back()] / kBlock;
  const int around = k_ > 2 ? k_ / 3 : 0;
  const int end = std::min(static_cast<int>(tree_.leaf_count()), last + around + 1);
  for (int leaf = std::max(0, last - around); leaf < end; ++leaf) enqueue(leaf);
  // The rows are sorted by leaf.
  if (tree_.slots[hints.front()] / kBlock == last) return;
  for (const int hint : hints) enqueue(tree_.slots[hint] / kBlock);
}

FLASHSOM_INLINE void BallTreeFilter::enqueue_most_promising(
    std::span<const BallWalk::Reached> reached) {
  Nearest nearest(reached.front().leaf);
  for (const BallWalk::Reached& ball : reached) nearest.offer(walk_.centre_score(ball), ball.leaf);
  for (int lane = 0; lane < kTileRows; ++lane) enqueue(nearest.ids[lane]);
}

Index BallTreeFilter::find_candidates(Tile& tile, const TileRows& hints) {
  ++tile_number_;
  walk_.enter(tile);
  enqueue_hints(hints);
  score_queue(tile);
  const auto reached = walk_.descend(shortlist_.limit() + tile.squares());
  // Each row's best-looking leaf goes first, since it may tighten what the others have to beat.
  if (reached.size() > 8) enqueue_most_promising(reached);
  if (queued_ > 0) {
    score_queue(tile);
    const Floats radius = walk_.radius(shortlist_.limit() + tile.squares());
    for (const BallWalk::Reached& ball : reached) enqueue(ball.leaf, walk_.reaches(ball, radius));
  } else {
    for (const BallWalk::Reached& ball : reached) enqueue(ball.leaf);
  }
  score_queue(tile);
  return walk_.work;
}

FLASHSOM_END_TARGET
