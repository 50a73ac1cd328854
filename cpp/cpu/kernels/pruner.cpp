#include "cpu/kernels/pruner.hpp"

FLASHSOM_BEGIN_TARGET

Pruner::Pruner(const BoundTree& tree, const ScoredMap& map, int k)
    : squares_(splat(0.0F)),
      slack_(splat(0.0F)),
      tree_(tree),
      map_(map),
      k_(k),
      kth_length_(map.kth_length(k)),
      images_(tree.depth),
      reached_(tree.leaves.blocks() + 1),
      queue_(tree.leaves.blocks() + 1),
      scored_for_(Buffer<Index>::zeros(tree.leaves.blocks())) {}

void Pruner::enter(const Tile& tile) {
  cells_ = tile.cells();
  squares_ = tile.squares();
  // A winner is no longer than 2‖x‖ + kth_length, and a ball that holds one has its centre within
  // its radius of that.
  const Floats length = sqrt(tile.squares());
  const Floats span = length * 3.0F + kth_length_;
  slack_ = tile.squares() * (2 * rounding_of_squares(map_.features)) +
           span * span * (4 * rounding(tree_.depth));
  if (!tree_.subspace) return;
  cells_ = images_.data();
  squares_ = tree_.subspace->project(tile, images_.data());
  const Floats both = min(length + map_.longest, span);
  slack_ = slack_ + both * both * tree_.subspace->error();
  work_ += tree_.depth / kBlock * block_cost(map_.features);
}

Ints Pruner::nearest_landmarks(const Tile& tile) {
  enter(tile);
  const Panel& panel = tree_.landmarks;
  Floats best = splat(kInfinity<float>);
  Ints nearest = splat(0);
  for (Index at = 0; at < panel.blocks(); ++at) {
    const Block<float> scores = score_block(panel.block(at), panel.depth, cells_);
    FLASHSOM_UNROLL
    for (int slot = 0; slot < kBlock; ++slot) {
      nearest = select(scores[slot] < best, splat(panel.ids[at * kBlock + slot]), nearest);
      best = min(scores[slot], best);
    }
  }
  return nearest;
}

FLASHSOM_INLINE Floats Pruner::radius_to_beat(const Tile& tile, const Shortlist& shortlist) const {
  return sqrt(max(splat(0.0F), shortlist.limit() + tile.squares() + slack_));
}

FLASHSOM_INLINE Index Pruner::enqueue(Index count, int leaf) {
  queue_[count] = leaf;
  return count + static_cast<int>(std::exchange(scored_for_[leaf], tile_number_) != tile_number_);
}

void Pruner::score_queue(Index count, const Tile& tile, Shortlist& shortlist) {
  shortlist.scan<Score::kSquare>(tree_.leaves, tile.cells(), count, queue_.data());
  work_ += count * block_cost(map_.features);
}

void Pruner::score_homes(const Tile& tile, const TileRows& homes, Shortlist& shortlist) {
  Index count = 0;
  int previous = -1;
  for (const int home : homes) {
    const int leaf = tree_.slots[home] / kBlock;
    if (leaf != previous) count = enqueue(count, leaf);
    previous = leaf;
  }
  // The k-th winner has no bound until k units are scored, and only a loose one until a few more.
  const int around = k_ > 2 ? k_ / 3 : 0;
  const int last = static_cast<int>(tree_.leaves.blocks()) - 1;
  for (int leaf = std::max(0, previous - around); leaf <= std::min(last, previous + around); ++leaf) {
    count = enqueue(count, leaf);
  }
  score_queue(count, tile, shortlist);
}

Index Pruner::descend(const Floats& to_beat) {
  Reached* reached = reached_.data();
  int* blocks = queue_.data();
  Index count = tree_.levels.front().centres.blocks();
  for (int at = 0; at < count; ++at) reached[at].id = at;
  for (const BoundTree::Level& level : tree_.levels) {
    const Index parents = std::exchange(count, 0);
    const Panel& centres = level.centres;
    for (Index at = 0; at < parents; ++at) blocks[at] = reached[at].id;
    for (Index at = 0; at < parents; ++at) {
      const Block<float> scores = score_block(centres.block(blocks[at]), centres.depth, cells_);
      const int* ids = &centres.ids[Index{blocks[at]} * kBlock];
      const float* radii = &level.radii[Index{blocks[at]} * kBlock];
      FLASHSOM_UNROLL
      for (int slot = 0; slot < kBlock; ++slot) {
        const Floats reach = to_beat + radii[slot];
        reached[count].scores = {scores[slot].low, scores[slot].high};
        reached[count].radius = radii[slot];
        reached[count].id = ids[slot];
        count += static_cast<int>(any(scores[slot] <= reach * reach - squares_));
      }
    }
    work_ += parents * block_cost(centres.depth + 2);
  }
  return count;
}

Index Pruner::filter_by_images(Index count, const Floats& to_beat) {
  const Panel& images = tree_.leaf_images;
  const Floats limit = to_beat * to_beat - squares_;
  Reached* reached = reached_.data();
  Index kept = 0;
  for (Index at = 0; at < count; ++at) {
    const int leaf = reached[at].id;
    const Floats least = score_block(images.block(leaf), images.depth, cells_).least();
    reached[kept].scores = {least.low, least.high};
    reached[kept].radius = 0;
    reached[kept].id = leaf;
    kept += static_cast<int>(any(least <= limit));
  }
  work_ += count * block_cost(images.depth);
  return kept;
}

// Each row's best-looking leaf goes first, since it tightens the bound that the rest must beat.
void Pruner::score_most_promising(Index count, const Tile& tile, Shortlist& shortlist) {
  Floats best = splat(kInfinity<float>);
  Ints leaves = splat(reached_[0].id);
  for (Index at = 0; at < count; ++at) {
    leaves = select(reached_[at].scores < best, splat(reached_[at].id), leaves);
    best = min(reached_[at].scores, best);
  }
  Index queued = 0;
  for (int lane = 0; lane < kTileRows; ++lane) queued = enqueue(queued, leaves[lane]);
  score_queue(queued, tile, shortlist);
}

Index Pruner::nominate(const Tile& tile, const TileRows& homes, Shortlist& shortlist) {
  work_ = 0;
  ++tile_number_;
  enter(tile);
  score_homes(tile, homes, shortlist);
  Floats to_beat = radius_to_beat(tile, shortlist);
  Index count = descend(to_beat);
  if (tree_.subspace) count = filter_by_images(count, to_beat);
  if (count == 0) return work_;
  score_most_promising(count, tile, shortlist);
  to_beat = radius_to_beat(tile, shortlist);
  Index queued = 0;
  for (Index at = 0; at < count; ++at) {
    const Reached& leaf = reached_[at];
    const Floats reach = to_beat + leaf.radius;
    queue_[queued] = leaf.id;
    queued += static_cast<int>(any(leaf.scores <= reach * reach - squares_)) &
              static_cast<int>(scored_for_[leaf.id] != tile_number_);
  }
  score_queue(queued, tile, shortlist);
  return work_;
}

FLASHSOM_END_TARGET
