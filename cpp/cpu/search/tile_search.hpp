// One thread's search of rows, tile by tile: find_candidates in float32, then rerank.
#pragma once

#include <optional>
#include <span>

#include "cpu/search/reranker.hpp"
#include "cpu/search/scans/angle_scan.hpp"
#include "cpu/search/tree/ball_tree_filter.hpp"
#include "cpu/search/tree/projection_filter.hpp"

FLASHSOM_BEGIN_TARGET

class TileSearch {
 public:
  TileSearch(const CpuRows& rows, const CpuCodebook& codebook, const Results& results,
             ThreadPool& pool);

  // Scores every unit for these rows.
  void search_plainly(std::span<const std::int32_t> rows);
  // Sorts the rows by where they are on the map, and skips what bounds rule out. `last_winners`,
  // indexed by row, may be null.
  void search_pruned(std::span<const std::int32_t> rows, const std::int32_t* last_winners);
  // Tries a few rows, to see what would pay on all of them.
  struct Verdict {
    bool prune = false;
    bool from_last_winners = false;
  };
  Verdict try_pruning(const std::int32_t* last_winners);

 private:
  // Rows in the order of their hints' leaves. Both lists run on for two more tiles.
  struct Sorted {
    std::vector<std::int32_t> rows;
    std::vector<std::int32_t> hints;
  };

  void prepare_to_prune();
  Ints nearest_landmarks(const TileRows& rows);
  Index nominate_pruned(const TileRows* hints, LaneBits idle);
  Index plain_cost() const;
  static Sorted in_given_order(std::span<const std::int32_t> rows);
  Sorted sort_by_home(std::span<const std::int32_t> rows, const std::int32_t* last_winners);
  LaneBits pack(const TileRows& rows, Index count);
  void start(Score score, LaneBits idle);
  void search_packed(Score score, const TileRows& rows, LaneBits idle);
  void finish(Score score, const TileRows& rows, LaneBits idle);
  void finish_sieved(const TileRows& rows, LaneBits idle);
  void deliver(Index row, std::span<const int> candidates);
  void search_masked(const TileRows& rows, LaneBits idle);
  void search_put_aside();
  void search_alone(Index row);

  Shortlist shortlist_;
  Tile tile_;
  std::optional<BallWalk> walk_;
  std::optional<BallTreeFilter> pruner_;  // with the walk, one of these two
  std::optional<ProjectionFilter> sieve_;
  std::optional<AngleScan> angles_;
  const CpuRows& rows_;
  const CpuCodebook& codebook_;
  const Results& results_;
  ThreadPool& pool_;
  const ScoredMap& map_;
  const float kth_length_;
  const int most_to_settle_;
  ExactRow exact_;
  Reranker reranker_;
  std::array<const Panel*, 5> panels_{};  // by Score, as they are first needed
  std::vector<std::int32_t> put_aside_;   // rows with gaps, to share tiles with their like
  std::vector<std::int32_t> crowded_;     // rows for which a square score cancels
  Index work_since_check_ = 0;
};

FLASHSOM_END_TARGET
