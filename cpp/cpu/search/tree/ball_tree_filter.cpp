// The filter for narrow rows on an ordered map: it scores only the leaves whose balls some row
// of the tile reaches, and so pays when the tile's rows lie near each other.

#include "cpu/search/tiles/shortlist.hpp"
#include "cpu/search/tree/tree_filter.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

class LeafScan : public LeafSearch {
 public:
  LeafScan(const SearchJob& job, Tile& tile, BallWalk& walk);

  Index search(const TileRows* hints, LaneBits idle) override;
  void deliver(const TileRows& rows, LaneBits /*idle*/, FilterOutput& out) override {
    shortlist_.deliver(rows, out);
  }

 private:
  void enqueue(int leaf, bool wanted = true);
  void score_queue();
  FLASHSOM_INLINE Floats squared_reach() const {
    return walk_.gaps().squared_reach(shortlist_.limit() + tile_.squares());
  }
  void enqueue_hints(const TileRows& hints);
  void enqueue_most_promising(std::span<const BallWalk::Reached> reached);

  Shortlist shortlist_;
  Tile& tile_;
  BallWalk& walk_;
  const BallTree& tree_;
  const int k_;
  Buffer<int> queue_;
  int queued_ = 0;
  Buffer<Index> scored_for_;  // for each leaf, the last tile that it was queued for
  Index tile_number_ = 0;
};

LeafScan::LeafScan(const SearchJob& job, Tile& tile, BallWalk& walk)
    : shortlist_(job, scored_map(job.codebook, job.pool)),
      tile_(tile),
      walk_(walk),
      tree_(walk.tree()),
      k_(job.results.k),
      queue_(tree_.leaf_count() + 1),
      scored_for_(Buffer<Index>::zeros(tree_.leaf_count())) {}

FLASHSOM_INLINE void LeafScan::enqueue(int leaf, bool wanted) {
  queue_[queued_] = leaf;
  queued_ += static_cast<int>(std::exchange(scored_for_[leaf], tile_number_) != tile_number_) &
             static_cast<int>(wanted);
}

FLASHSOM_INLINE void LeafScan::score_queue() {
  shortlist_.scan(tree_.leaves, tile_, walk_.gaps(), queued_, queue_.data());
  walk_.work += std::exchange(queued_, 0) * (block_cost(tree_.depth) + walk_.gaps().cost_of_keys());
}

FLASHSOM_INLINE void LeafScan::enqueue_hints(const TileRows& hints) {
  // The k-th winner has no bound until k units are scored, and only a loose one until a few more.
  const int last = tree_.slots[hints.back()] / kBlock;
  const int around = k_ > 2 ? k_ / 3 : 0;
  const int end = std::min(static_cast<int>(tree_.leaf_count()), last + around + 1);
  for (int leaf = std::max(0, last - around); leaf < end; ++leaf) enqueue(leaf);
  // The rows are sorted by leaf.
  if (tree_.slots[hints.front()] / kBlock == last) return;
  for (const int hint : hints) enqueue(tree_.slots[hint] / kBlock);
}

FLASHSOM_INLINE void LeafScan::enqueue_most_promising(std::span<const BallWalk::Reached> reached) {
  Nearest nearest(reached.front().leaf);
  for (const BallWalk::Reached& ball : reached) nearest.offer(walk_.centre_score(ball), ball.leaf);
  for (int lane = 0; lane < kTileRows; ++lane) enqueue(nearest.ids[lane]);
}

Index LeafScan::search(const TileRows* hints, LaneBits idle) {
  shortlist_.start_products(tile_, tree_.depth, idle);
  shortlist_.allow_for(walk_.gaps());
  ++tile_number_;
  walk_.enter(tile_);
  enqueue_hints(*hints);
  score_queue();
  const auto reached = walk_.descend(squared_reach());
  // Each row's best-looking leaf goes first, since it may tighten what the others have to beat.
  if (reached.size() > 8) enqueue_most_promising(reached);
  if (queued_ > 0) {
    score_queue();
    const Floats radius = walk_.radius(squared_reach());
    for (const BallWalk::Reached& ball : reached) enqueue(ball.leaf, walk_.reaches(ball, radius));
  } else {
    for (const BallWalk::Reached& ball : reached) enqueue(ball.leaf);
  }
  score_queue();
  return walk_.work;
}

class BallTreeFilter : public TreeFilter {
 public:
  // A tile of different rows reaches about half as many leaves again as one row does.
  explicit BallTreeFilter(const SearchJob& job) : TreeFilter(job, false, 1.5) {}

 private:
  std::unique_ptr<LeafSearch> make_leaf_search(Tile& tile, BallWalk& walk) const override {
    return std::make_unique<LeafScan>(job_, tile, walk);
  }
};

}  // namespace

FilterPointer make_ball_tree_filter(const SearchJob& job) {
  return std::make_unique<BallTreeFilter>(job);
}

FLASHSOM_END_TARGET
