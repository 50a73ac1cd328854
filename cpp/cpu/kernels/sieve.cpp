#include "cpu/kernels/sieve.hpp"

#include <bit>

FLASHSOM_BEGIN_TARGET

namespace {

FLASHSOM_INLINE float squared_gap(const float* a, const float* b, Index width) {
  constexpr Index kPair = Index{2} * kLanes<float>;
  Floats even = splat(0.0F);
  Floats odd = splat(0.0F);
  Index f = 0;
  for (; f + kPair <= width; f += kPair) {
    const Floats first = load(a + f) - load(b + f);
    const Floats second = load(a + f + kLanes<float>) - load(b + f + kLanes<float>);
    even = even + first * first;
    odd = odd + second * second;
  }
  for (; f < width; f += kPerVector<float>) {
    const Vector<float> t = load_vector(a + f) - load_vector(b + f);
    even.low += t * t;
  }
  return sum(even + odd);
}

}  // namespace

Sieve::Sieve(BallWalk& walk, const ScoredMap& map, const Targets& targets, int k)
    : bounds_(splat(0.0F)),
      walk_(walk),
      tree_(walk.tree()),
      map_(map),
      targets_(targets),
      k_(k),
      error_(0x1p-23F * (static_cast<float>(map.width) / (2 * kLanes<float>)+16)),
      measured_for_(Buffer<LaneBits>::zeros(std::ssize(map.squares))),
      passed_(tree_.leaf_count()) {}

void Sieve::start(LaneBits idle) {
  for (int lane = 0; lane < kTileRows; ++lane) {
    for (const Measured& one : measured_[lane]) measured_for_[one.unit] = 0;
    measured_[lane].clear();
    least_[lane].assign(k_, kInfinity<float>);
    bounds_.set(lane, (idle >> lane & 1) != 0 ? NAN : kInfinity<float>);
  }
}

FLASHSOM_INLINE void Sieve::measure(const Tile& tile, int lane, int unit) {
  if ((measured_for_[unit] >> lane & 1) != 0) return;
  measured_for_[unit] |= LaneBits{1} << lane;
  float squared = squared_gap(tile.point(lane), map_.point(unit), map_.width);
  if (targets_.is_aimless(unit)) squared += map_.aimless_extra;
  measured_[lane].push_back({squared, unit});
  std::vector<float>& least = least_[lane];
  if (squared >= least.back()) return;
  int rank = k_ - 1;
  for (; rank > 0 && least[rank - 1] > squared; --rank) least[rank] = least[rank - 1];
  least[rank] = squared;
  // Making points moved the row and each of two units by a few roundings of their lengths.
  const float bound = std::sqrt(least.back()) * (1 + error_) + walk_.span()[lane] * 0x1p-21F + 1e-9F;
  bounds_.set(lane, bound * bound);
}

void Sieve::measure_around(const Tile& tile, int lane, int home) {
  const std::vector<int>& units = tree_.leaves.ids;
  for (Index slot = tree_.slots[home]; std::ssize(measured_[lane]) < k_; ++slot) {
    if (slot == std::ssize(units)) slot = 0;
    if (units[slot] >= 0) measure(tile, lane, units[slot]);
  }
}

Index Sieve::pass_images(std::span<const BallWalk::Reached> reached, Nearest& nearest) {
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

Index Sieve::nominate(Tile& tile, const TileRows& homes, LaneBits idle) {
  walk_.enter(tile);
  start(idle);
  const LaneBits active = kAllLanes & ~idle;
  for (LaneBits lanes = active; lanes != 0; lanes &= lanes - 1) {
    measure_around(tile, std::countr_zero(lanes), homes[std::countr_zero(lanes)]);
  }
  Nearest nearest;
  const Index count = pass_images(walk_.descend(bounds_), nearest);
  // Each row's best-looking unit goes first, since it tightens what the others have to beat.
  for (LaneBits lanes = active; lanes != 0; lanes &= lanes - 1) {
    measure(tile, std::countr_zero(lanes), nearest.ids[std::countr_zero(lanes)]);
  }
  for (const Passed& passed : std::span(passed_.data(), count)) {
    const Floats limit = walk_.limit(bounds_);
    for (int slot = 0; slot < kBlock; ++slot) {
      for (LaneBits lanes = bits(passed.scores[slot] <= limit); lanes != 0; lanes &= lanes - 1) {
        measure(tile, std::countr_zero(lanes), passed.units[slot]);
      }
    }
  }
  Index measures = 0;
  for (const std::vector<Measured>& own : measured_) measures += std::ssize(own);
  // A block takes a step for each feature, in which one measure gets through five vectors.
  return walk_.work + measures * (map_.width / (Index{5} * kPerVector<float>)+6);
}

std::span<const int> Sieve::candidates(int lane) {
  candidates_.clear();
  for (const Measured& one : measured_[lane]) {
    if (one.squared <= bounds_[lane]) candidates_.push_back(one.unit);
  }
  return candidates_;
}

FLASHSOM_END_TARGET
