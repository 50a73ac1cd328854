// The nominator that walks a BoundTree, and scores only the leaves that some row of a tile needs.
// It pays when the tile's rows lie near each other.
#pragma once

#include "cpu/kernels/bound_tree.hpp"
#include "cpu/kernels/shortlist.hpp"

FLASHSOM_BEGIN_TARGET

// The time to score a block, in steps of one feature.
inline Index block_cost(Index depth) { return depth + 4; }

class Pruner {
 public:
  Pruner(const BoundTree& tree, const ScoredMap& map, int k);

  const BoundTree& tree() const { return tree_; }

  // For each row, a unit near it.
  Ints nearest_landmarks(const Tile& tile);

  // Feeds the shortlist, which is started. `homes` has a unit near each row; a poor one costs only
  // time. Returns the work done, as block_cost counts it.
  Index nominate(const Tile& tile, const TileRows& homes, Shortlist& shortlist);

 private:
  // A ball, or a leaf's images, that some row reaches.
  struct Reached {
    Floats scores;
    float radius;
    int id;
  };

  void enter(const Tile& tile);
  Floats radius_to_beat(const Tile& tile, const Shortlist& shortlist) const;
  void score_homes(const Tile& tile, const TileRows& homes, Shortlist& shortlist);
  Index descend(const Floats& to_beat);
  Index filter_by_images(Index count, const Floats& to_beat);
  void score_most_promising(Index count, const Tile& tile, Shortlist& shortlist);
  void score_queue(Index count, const Tile& tile, Shortlist& shortlist);
  Index enqueue(Index count, int leaf);

  Floats squares_;  // of the rows in the balls' space
  Floats slack_;    // covers every rounding in a squared distance there
  const BoundTree& tree_;
  const ScoredMap& map_;
  const int k_;
  const float kth_length_;
  const Floats* cells_ = nullptr;
  Buffer<Floats> images_;
  Buffer<Reached> reached_;
  Buffer<int> queue_;
  Buffer<Index> scored_for_;  // for each leaf, the last tile that it was scored for
  Index tile_number_ = 0;
  Index work_ = 0;
};

FLASHSOM_END_TARGET
