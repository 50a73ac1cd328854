#include "cpu/search/tree/projection_filter.hpp"

#include <bit>

FLASHSOM_BEGIN_TARGET

ProjectionFilter::ProjectionFilter(BallWalk& walk, const ScoredMap& map, const Targets& targets,
                                   int k)
    : bounds_(splat(0.0F)),
      walk_(walk),
      tree_(walk.tree()),
      map_(map),
      targets_(targets),
      k_(k),
      error_(0x1p-23F * (static_cast<float>(map.width) / kLanes<float> + 16)),
      measured_for_(Buffer<LaneBits>::zeros(std::ssize(map.squares))),
      passed_(tree_.leaf_count()) {
  for (int leaf = 0; leaf < tree_.leaf_count(); ++leaf) every_leaf_.push_back({leaf, 0});
}

void ProjectionFilter::start(LaneBits idle) {
  for (int lane = 0; lane < kTileRows; ++lane) {
    for (const Measured& one : measured_[lane]) measured_for_[one.unit] = 0;
    measured_[lane].clear();
    least_[lane].assign(k_, kInfinity<float>);
    bounds_.set(lane, (idle >> lane & 1) != 0 ? NAN : kInfinity<float>);
  }
}

FLASHSOM_INLINE void ProjectionFilter::enqueue(int lane, int unit) {
  if ((measured_for_[unit] >> lane & 1) != 0) return;
  measured_for_[unit] |= LaneBits{1} << lane;
  queue_[queued_++] = unit;
}

void ProjectionFilter::measure_queue(const Tile& tile, int lane) {
  std::array<const float*, kAtOnce> points{};
  std::array<float, kAtOnce> squares{};
  const int count = std::exchange(queued_, 0);
  for (int i = 0; i < count; ++i) points[i] = map_.point(queue_[i]);
  const float* row = tile.point(lane);
  if (count == 1) squared_distances<1>(row, points.data(), map_.width, squares.data());
  if (count == 2) squared_distances<2>(row, points.data(), map_.width, squares.data());
  if (count == 3) squared_distances<3>(row, points.data(), map_.width, squares.data());
  if (count == 4) squared_distances<4>(row, points.data(), map_.width, squares.data());
  for (int i = 0; i < count; ++i) {
    note(lane, queue_[i],
         squares[i] + (targets_.has_zero_norm(queue_[i]) ? map_.zero_norm_penalty : 0));
  }
}

FLASHSOM_INLINE void ProjectionFilter::note(int lane, int unit, float squared) {
  measured_[lane].push_back({squared, unit});
  std::vector<float>& least = least_[lane];
  if (squared >= least.back()) return;
  int rank = k_ - 1;
  for (; rank > 0 && least[rank - 1] > squared; --rank) least[rank] = least[rank - 1];
  least[rank] = squared;
  // Making points moved the row and each of two units by a few roundings of their lengths.
  const float bound =
      std::sqrt(least.back()) * (1 + error_) + walk_.span()[lane] * 0x1p-21F + 1e-9F;
  bounds_.set(lane, bound * bound);
}

void ProjectionFilter::measure_around(const Tile& tile, int lane, int hint) {
  const std::vector<int>& units = tree_.leaves.ids;
  enqueue(lane, hint);
  for (Index slot = tree_.slots[hint]; std::ssize(measured_[lane]) + queued_ < k_; ++slot) {
    if (queued_ == kAtOnce) measure_queue(tile, lane);
    if (slot == std::ssize(units)) slot = 0;
    if (units[slot] >= 0) enqueue(lane, units[slot]);
  }
  if (queued_ > 0) measure_queue(tile, lane);
}

Index ProjectionFilter::pass_images(std::span<const BallWalk::Reached> reached, Nearest& nearest) {
  const Panel& images = tree_.leaves;
  const Floats limit = walk_.limit(bounds_);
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

Index ProjectionFilter::find_candidates(Tile& tile, const TileRows* hints, LaneBits idle) {
  walk_.enter(tile);
  start(idle);
  const LaneBits active = kAllLanes & ~idle;
  for (LaneBits lanes = hints != nullptr ? active : 0; lanes != 0; lanes &= lanes - 1) {
    measure_around(tile, std::countr_zero(lanes), (*hints)[std::countr_zero(lanes)]);
  }
  Nearest nearest;
  const Index count = pass_images(hints != nullptr ? walk_.descend(bounds_) : every_leaf_, nearest);
  // Each row's best-looking unit goes first, since it tightens what the others have to beat.
  for (LaneBits lanes = active; lanes != 0; lanes &= lanes - 1) {
    measure_around(tile, std::countr_zero(lanes), nearest.ids[std::countr_zero(lanes)]);
  }
  // Row by row, so that each stays in the first cache while its units go by.
  const Floats limit = walk_.limit(bounds_);
  for (const Passed& passed : std::span(passed_.data(), count)) {
    if (!any(passed.scores.least() <= limit)) continue;
    for (int slot = 0; slot < kBlock; ++slot) {
      for (LaneBits lanes = bits(passed.scores[slot] <= limit); lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        waiting_[lane].push_back({passed.scores[slot][lane], passed.units[slot]});
      }
    }
  }
  const Floats to_limit = walk_.limit(splat(0.0F));
  for (int lane = 0; lane < kTileRows; ++lane) {
    for (const Measured& one : waiting_[lane]) {
      if (one.squared <= bounds_[lane] + to_limit[lane]) enqueue(lane, one.unit);
      if (queued_ == kAtOnce) measure_queue(tile, lane);
    }
    if (queued_ > 0) measure_queue(tile, lane);
    waiting_[lane].clear();
  }
  Index measures = 0;
  for (const std::vector<Measured>& own : measured_) measures += std::ssize(own);
  // A block takes a step for each feature, in which one measure gets through five vectors.
  return walk_.work + measures * (map_.width / (Index{5} * kPerVector<float>)+6);
}

std::span<const int> ProjectionFilter::candidates(int lane) {
  candidates_.clear();
  for (const Measured& one : measured_[lane]) {
    if (one.squared <= bounds_[lane]) candidates_.push_back(one.unit);
  }
  return candidates_;
}

FLASHSOM_END_TARGET
