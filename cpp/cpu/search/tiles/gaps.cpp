#include "cpu/search/tiles/gaps.hpp"

#include <bit>

FLASHSOM_BEGIN_TARGET

namespace {

// Taking off this many terms at most doubles the rounding error of a score.
constexpr Index kMostGaps = kRun;
// With less left of its squared length, a unit's direction is lost in that error.
constexpr float kLeastSquaredLength = 1.0F / 256;

bool allows_gaps(const SearchJob& job) {
  if (!is_angular(job.metric())) return true;
  const std::vector<bool>& zero_norm = job.codebook.targets(job.pool).zero_norm;
  return !is_centred(job.metric()) && std::ranges::find(zero_norm, true) == zero_norm.end();
}

}  // namespace

Gaps::Gaps(const SearchJob& job, const ScoredMap& map)
    : squares_(splat(0.0F)),
      most_terms_(splat(0.0F)),
      span_(splat(0.0F)),
      row_lengths_(splat(1.0F)),
      shortest_(splat(1.0F)),
      job_(job),
      map_(map),
      angular_(is_angular(job.metric())),
      allowed_(allows_gaps(job)) {}

void Gaps::clear() {
  for (std::vector<int>& features : features_) features.clear();
  most_terms_ = span_ = splat(0.0F);
  row_lengths_ = shortest_ = splat(1.0F);
  lanes_ = 0;
  count_ = 0;
}

float Gaps::zero(Index feature) const {
  return static_cast<float>(-map_.centre[feature] * map_.multipliers[feature]);
}

float Gaps::squared_length_left(int lane, const float* point) const {
  float left = 1;
  for (const int f : features_[lane]) {
    const float value = (point[f] - zero(f)) / kUnitLength;
    left -= value * value;
  }
  return left;
}

// The ends of the units' range usually show that enough is left. Otherwise each unit is looked at.
float Gaps::least_squared_length_left(int lane) const {
  float least = 1;
  for (const int f : features_[lane]) {
    const float value = (std::abs(box_->middle[f] - zero(f)) + box_->half[f]) / kUnitLength;
    least -= value * value;
  }
  if (least >= kLeastSquaredLength) return least;
  least = 1;
  for (int unit = 0; unit < job_.units() && least >= kLeastSquaredLength; ++unit) {
    least = std::min(least, squared_length_left(lane, map_.point(unit)));
  }
  return least;
}

// Lists the gaps by feature and by row. Returns the lanes whose gaps can be filled.
LaneBits Gaps::find_columns(const Tile& tile) {
  const Floats* cells = tile.cells();
  Ints missing = splat(0);
  Index count = 0;
  for (int f = 0; f < map_.features; ++f) {
    const Ints seen = abs(cells[f]) <= kInfinity<float>;
    missing = missing + seen + 1;
    columns_[count].lanes = bits(seen) ^ kAllLanes;
    columns_[count].feature = f;
    count += static_cast<int>(columns_[count].lanes != 0);
  }
  count_ = count;
  const Index live = job_.rows.padded.live;
  LaneBits fit =
      bits(missing > 0) & bits(missing <= static_cast<int>(std::min(kMostGaps, live - 1)));
  for (const Column& column : columns()) {
    for (LaneBits lanes = column.lanes & fit; lanes != 0; lanes &= lanes - 1) {
      features_[std::countr_zero(lanes)].push_back(column.feature);
    }
  }
  for (LaneBits lanes = angular_ ? fit : 0; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const float least = least_squared_length_left(lane);
    if (least < kLeastSquaredLength) {
      fit ^= LaneBits{1} << lane;
      features_[lane].clear();
      continue;
    }
    shortest_.set(lane, std::sqrt(least - 4 * rounding(map_.features)));
    row_lengths_.set(
        lane, std::sqrt(static_cast<float>(live - missing[lane]) / static_cast<float>(live)));
  }
  return fit;
}

LaneBits Gaps::fill_cells(Tile& tile) {
  if (box_ == nullptr) {
    box_ = &box(job_.codebook, job_.pool);
    kth_length_ = map_.kth_length(job_.results.k);
    columns_ = Buffer<Column>(map_.features);
  }
  lanes_ = find_columns(tile);
  for (Index at = 0, found = std::exchange(count_, 0); at < found; ++at) {
    const int f = columns_[at].feature;
    const LaneBits lanes = columns_[at].lanes & lanes_;
    if (lanes == 0) continue;
    const Floats weights = keep(lane_mask(lanes), splat(-0.25F));
    columns_[count_++] = {weights, lanes, f, box_->middle[f], angular_ ? zero(f) : 0};
    most_terms_ = most_terms_ - weights * (4 * box_->half[f] * box_->half[f]);
    tile.fill(f, lanes, box_->middle[f]);
  }
  const LaneBits unfit = tile.measure();
  squares_ = tile.squares();
  // The nearest unit by angle need not be near by distance.
  const Floats length = sqrt(squares_) + 1e-6F;
  const Floats winner =
      angular_ ? splat(map_.longest)
               : min(length * 2.0F + kth_length_ + sqrt(most_terms_), splat(map_.longest));
  span_ = keep(lane_mask(lanes_), length + winner);
  return unfit;
}

float Gaps::key(int lane, const float* point, float squared) const {
  squared -= terms(lane, point);
  if (angular_) {
    squared = key_at(squared, row_lengths_[lane], std::sqrt(squared_length_left(lane, point)));
  }
  return std::max(squared, 0.0F);
}

Floats Gaps::error(float relative) const {
  const float of_terms = rounding(map_.features);
  const Floats of_distance = span_ * span_ * (relative + of_terms);
  if (!angular_) return of_distance;
  // r² is off by up to 4 · of_terms, and a key changes by 3 / (t·r²) times as much.
  const Floats of_length = keep(span_ > 0.0F, splat(16 * of_terms * kUnitLength * kUnitLength));
  return (of_distance + of_length / shortest_) / (row_lengths_ * shortest_);
}

FLASHSOM_END_TARGET
