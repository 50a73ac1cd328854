// The filter for narrow rows on an ordered map: it scores only the leaves whose balls some row
// of the tile reaches, and so pays when the tile's rows lie near each other.
#pragma once

#include "cpu/search/tiles/shortlist.hpp"
#include "cpu/search/tree/ball_walk.hpp"

FLASHSOM_BEGIN_TARGET

class BallTreeFilter {
 public:
  BallTreeFilter(BallWalk& walk, Shortlist& shortlist, int k);

  // Feeds the shortlist, which is started. `hints` has a unit near each row; a poor one costs only
  // time. Returns the work done, as block_cost counts it.
  Index find_candidates(Tile& tile, const TileRows& hints);

 private:
  void enqueue(int leaf, bool wanted = true);
  void score_queue(const Tile& tile);
  void enqueue_hints(const TileRows& hints);
  void enqueue_most_promising(std::span<const BallWalk::Reached> reached);

  BallWalk& walk_;
  Shortlist& shortlist_;
  const BallTree& tree_;
  const int k_;
  Buffer<int> queue_;
  int queued_ = 0;
  Buffer<Index> scored_for_;  // for each leaf, the last tile that it was queued for
  Index tile_number_ = 0;
};

FLASHSOM_END_TARGET
