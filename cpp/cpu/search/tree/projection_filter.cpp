// The filter for wide rows. Balls and then images in the subspace leave each row a handful of
// units, and those are measured one by one, by direct differences in float32.
#include <bit>

#include "cpu/search/tree/tree_filter.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

class ImageSearch : public LeafSearch {
 public:
  ImageSearch(const SearchJob& job, Tile& tile, BallWalk& walk);

  // Without hints the balls are no use, and every image is scored.
  Index search(const TileRows* hints, LaneBits idle) override;
  void deliver(const TileRows& rows, LaneBits idle, FilterOutput& out) override;

 private:
  static constexpr int kAtOnce = 4;
  struct Measured {
    float squared;
    int unit;
  };
  struct Passed {
    Block<float> scores;
    const int* units;
  };

  bool has_gaps(int lane) const { return (gaps_.lanes() >> lane & 1) != 0; }
  // The most that a unit within the bounds can be from a row, squared, with its gaps filled.
  FLASHSOM_INLINE Floats squared_reach() const {
    return gaps_.squared_reach(bounds_) + gaps_.most_terms();
  }
  void start(LaneBits idle);
  void enqueue(int lane, int unit);
  void measure_queue(int lane);
  void note(int lane, int unit, float squared);
  void measure_around(int lane, int hint);
  Index pass_images(std::span<const BallWalk::Reached> reached, Nearest& nearest);

  Floats bounds_;  // a unit whose key measures above this is out; NaN in idle lanes
  Floats gap_errors_;
  Tile& tile_;
  BallWalk& walk_;
  const Gaps& gaps_;
  const BallTree& tree_;
  const ScoredMap& map_;
  const Targets& targets_;
  const int k_;
  const float error_;                                // of a measured distance, relative
  std::array<std::vector<float>, kTileRows> least_;  // the k least measures, rising
  std::array<std::vector<Measured>, kTileRows> measured_;
  std::array<std::vector<Measured>, kTileRows> waiting_;  // with their images' scores
  Buffer<LaneBits> measured_for_;                         // by unit
  std::array<int, kAtOnce> queue_{};
  int queued_ = 0;
  Buffer<Passed> passed_;
  std::vector<BallWalk::Reached> every_leaf_;
  std::vector<int> candidates_;
};

ImageSearch::ImageSearch(const SearchJob& job, Tile& tile, BallWalk& walk)
    : bounds_(splat(0.0F)),
      gap_errors_(splat(0.0F)),
      tile_(tile),
      walk_(walk),
      gaps_(walk.gaps()),
      tree_(walk.tree()),
      map_(scored_map(job.codebook, job.pool)),
      targets_(job.codebook.targets(job.pool)),
      k_(job.results.k),
      error_(0x1p-23F * (static_cast<float>(map_.width) / kLanes<float> + 16)),
      measured_for_(Buffer<LaneBits>::zeros(job.units())),
      passed_(tree_.leaf_count()) {
  tile_.keep_points();
  for (int leaf = 0; leaf < tree_.leaf_count(); ++leaf) every_leaf_.push_back({leaf, 0});
}

void ImageSearch::start(LaneBits idle) {
  gap_errors_ = gaps_.error(2 * error_);
  for (int lane = 0; lane < kTileRows; ++lane) {
    for (const Measured& one : measured_[lane]) measured_for_[one.unit] = 0;
    measured_[lane].clear();
    least_[lane].assign(k_, kInfinity<float>);
    bounds_.set(lane, (idle >> lane & 1) != 0 ? NAN : kInfinity<float>);
  }
}

FLASHSOM_INLINE void ImageSearch::enqueue(int lane, int unit) {
  if ((measured_for_[unit] >> lane & 1) != 0) return;
  measured_for_[unit] |= LaneBits{1} << lane;
  queue_[queued_++] = unit;
}

void ImageSearch::measure_queue(int lane) {
  std::array<const float*, kAtOnce> points{};
  std::array<float, kAtOnce> squares{};
  const int count = std::exchange(queued_, 0);
  for (int i = 0; i < count; ++i) points[i] = map_.point(queue_[i]);
  const float* row = tile_.point(lane);
  if (count == 1) squared_distances<1>(row, points.data(), map_.width, squares.data());
  if (count == 2) squared_distances<2>(row, points.data(), map_.width, squares.data());
  if (count == 3) squared_distances<3>(row, points.data(), map_.width, squares.data());
  if (count == 4) squared_distances<4>(row, points.data(), map_.width, squares.data());
  for (int i = 0; i < count; ++i) {
    if (has_gaps(lane)) squares[i] = gaps_.key(lane, points[i], squares[i]);
    note(lane, queue_[i],
         squares[i] + (targets_.has_zero_norm(queue_[i]) ? map_.zero_norm_penalty : 0));
  }
}

FLASHSOM_INLINE void ImageSearch::note(int lane, int unit, float squared) {
  measured_[lane].push_back({squared, unit});
  std::vector<float>& least = least_[lane];
  if (squared >= least.back()) return;
  int rank = k_ - 1;
  for (; rank > 0 && least[rank - 1] > squared; --rank) least[rank] = least[rank - 1];
  least[rank] = squared;
  // Making points moved the row and each of two units by a few roundings of their lengths.
  const float bound =
      std::sqrt(least.back()) * (1 + error_) + walk_.span()[lane] * 0x1p-21F + 1e-9F;
  bounds_.set(lane, bound * bound + 2 * gap_errors_[lane]);
}

void ImageSearch::measure_around(int lane, int hint) {
  const std::vector<int>& units = tree_.leaves.ids;
  enqueue(lane, hint);
  for (Index slot = tree_.slots[hint]; std::ssize(measured_[lane]) + queued_ < k_; ++slot) {
    if (queued_ == kAtOnce) measure_queue(lane);
    if (slot == std::ssize(units)) slot = 0;
    if (units[slot] >= 0) enqueue(lane, units[slot]);
  }
  if (queued_ > 0) measure_queue(lane);
}

Index ImageSearch::pass_images(std::span<const BallWalk::Reached> reached, Nearest& nearest) {
  const Panel& images = tree_.leaves;
  const Floats limit = walk_.limit(squared_reach());
  Index count = 0;
  for (const BallWalk::Reached& ball : reached) {
    const Block<float> scores = score_block(images.block(ball.leaf), images.depth, walk_.cells());
    if (!any(scores.least() <= limit)) continue;
    Passed& passed = passed_[count++];
    scores.write(passed.scores.sums);
    passed.units = &images.ids[Index{ball.leaf} * kBlock];
    nearest.offer(passed.scores, passed.units);
  }
  walk_.work += std::ssize(reached) * block_cost(images.depth);
  return count;
}

Index ImageSearch::search(const TileRows* hints, LaneBits idle) {
  walk_.enter(tile_);
  start(idle);
  const LaneBits active = kAllLanes & ~idle;
  for (LaneBits lanes = hints != nullptr ? active : 0; lanes != 0; lanes &= lanes - 1) {
    measure_around(std::countr_zero(lanes), (*hints)[std::countr_zero(lanes)]);
  }
  Nearest nearest;
  const Index count =
      pass_images(hints != nullptr ? walk_.descend(squared_reach()) : every_leaf_, nearest);
  // Each row's best-looking unit goes first, since it tightens what the others have to beat.
  for (LaneBits lanes = active; lanes != 0; lanes &= lanes - 1) {
    measure_around(std::countr_zero(lanes), nearest.ids[std::countr_zero(lanes)]);
  }
  // Row by row, so that each stays in the first cache while its units go by.
  const Floats limit = walk_.limit(squared_reach());
  for (const Passed& passed : std::span(passed_.data(), count)) {
    if (!any(passed.scores.least() <= limit)) continue;
    for (int slot = 0; slot < kBlock; ++slot) {
      for (LaneBits lanes = bits(passed.scores[slot] <= limit); lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        waiting_[lane].push_back({passed.scores[slot][lane], passed.units[slot]});
      }
    }
  }
  Index by_row = 0;
  const Floats to_limit = walk_.limit(splat(0.0F));
  for (int lane = 0; lane < kTileRows; ++lane) {
    float reach = gaps_.squared_reach(bounds_)[lane] + to_limit[lane];
    if (has_gaps(lane)) {
      for (Measured& one : waiting_[lane]) one.squared -= gaps_.terms(lane, map_.point(one.unit));
      by_row += 2 * std::ssize(waiting_[lane]);
    }
    for (const Measured& one : waiting_[lane]) {
      if (one.squared <= reach) enqueue(lane, one.unit);
      if (queued_ < kAtOnce) continue;
      measure_queue(lane);
      reach = gaps_.squared_reach(bounds_)[lane] + to_limit[lane];
    }
    if (queued_ > 0) measure_queue(lane);
    waiting_[lane].clear();
  }
  Index measures = 0;
  for (const std::vector<Measured>& own : measured_) measures += std::ssize(own);
  // A block takes a step for each feature, in which one measure gets through five vectors, or the
  // two lines that the second cache delivers.
  constexpr Index kPerStep = std::min(5 * kPerVector<float>, 32);
  by_row += measures * (map_.width / kPerStep + 6);
  return walk_.work + by_row * kTileRows / std::popcount(active);
}

void ImageSearch::deliver(const TileRows& rows, LaneBits idle, FilterOutput& out) {
  for (int lane = 0; lane < kTileRows; ++lane) {
    if ((idle >> lane & 1) != 0) continue;
    candidates_.clear();
    for (const Measured& one : measured_[lane]) {
      if (one.squared <= bounds_[lane]) candidates_.push_back(one.unit);
    }
    out.reranker.rerank(rows[lane], candidates_);
  }
}

class ProjectionFilter : public TreeFilter {
 public:
  // Most of the work is done row by row, so it matters little that a tile's rows differ.
  explicit ProjectionFilter(const SearchJob& job) : TreeFilter(job, true, 1.125) {}

 private:
  std::unique_ptr<LeafSearch> make_leaf_search(Tile& tile, BallWalk& walk) const override {
    return std::make_unique<ImageSearch>(job_, tile, walk);
  }
};

}  // namespace

FilterPointer make_projection_filter(const SearchJob& job) {
  return std::make_unique<ProjectionFilter>(job);
}

FLASHSOM_END_TARGET
