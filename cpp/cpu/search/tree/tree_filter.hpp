// What the filters on a BallTree share. Each row gets a *hint*: a unit that is probably near it,
// and costs only time if it is not. Rows are sorted by hint, so those of a tile reach the same
// leaves. Rows with gaps that are not filled, or beyond float32, are passed on.
#pragma once

#include "cpu/search/filters.hpp"
#include "cpu/search/tiles/tile_cursor.hpp"
#include "cpu/search/tree/ball_walk.hpp"

FLASHSOM_BEGIN_TARGET

// One thread's search of the leaves, for the rows that are packed in its tile.
class LeafSearch : public Handle {
 public:
  // `hints` is null only on a tree with a subspace. Returns the work for a whole tile of rows like
  // those that are not idle, as block_cost counts it.
  virtual Index search(const TileRows* hints, LaneBits idle) = 0;
  virtual void deliver(const TileRows& rows, LaneBits idle, FilterOutput& out) = 0;
};

class TreeFilter : public CandidateFilter {
 public:
  bool serves() const override;
  double cost(double to_beat) override;
  void prepare() override { tree(); }
  void find_candidates(RowList rows, FilterOutput& out) const override;
  // Each call sorts its own rows, so it needs a tile's worth of them for each unit.
  Index rows_per_call() const override {
    return std::max<Index>(16384, Index{kTileRows} * job_.units());
  }

 protected:
  // `projects` is the kind of tree that it serves. A tile of different rows takes `tile_factor`
  // times the work of one row.
  TreeFilter(const SearchJob& job, bool projects, double tile_factor)
      : CandidateFilter(job),
        projects_(projects),
        tile_factor_(tile_factor),
        last_winners_(job.last_winners) {}

  virtual std::unique_ptr<LeafSearch> make_leaf_search(Tile& tile, BallWalk& walk) const = 0;

 private:
  struct Searcher;

  const BallTree& tree() const;
  std::vector<std::int32_t> find_hints(RowList rows, Searcher& searcher) const;

  const bool projects_;
  const double tile_factor_;
  bool fills_gaps_ = true;
  const std::int32_t* last_winners_;  // null where landmarks make better hints
};

FLASHSOM_END_TARGET
