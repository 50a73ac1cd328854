// True distances, by direct differences in float64. They rerank whatever a filter leaves open,
// so a row's winners depend on nothing but the row and the map.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "cpu/device/handles.hpp"

FLASHSOM_BEGIN_TARGET

// A key orders units as their distances do: it is Σt², Σ|t| or max|t| over the observed features.
FLASHSOM_INLINE double distance_of_key(double key, Index observed, const PaddedSpace& space) {
  if (is_angular(space.metric)) return key / 2;
  if (space.metric == Metric::kChebyshev) return key;
  if (observed != space.live)
    key *= static_cast<double>(space.live) / static_cast<double>(observed);
  return space.metric == Metric::kEuclidean ? std::sqrt(key) : key;
}

// The key of two unit vectors at a right angle.
inline constexpr double kRightAngle = 2;

class ExactRow : public RowReader {
 public:
  ExactRow(const RowView& view, const PaddedSpace& space, const Targets& targets)
      : RowReader(view, space), targets_(targets) {}

  FLASHSOM_INLINE double key(Index unit) {
    const double* weights = targets_.unit(unit);
    const Metric metric = space().metric;
    if (metric == Metric::kManhattan) return walk<Metric::kManhattan>(weights);
    if (metric == Metric::kChebyshev) return walk<Metric::kChebyshev>(weights);
    if (metric == Metric::kEuclidean) return walk<Metric::kEuclidean>(weights);
    const double key = !complete() ? key_of_observed_angle(targets_.weights + unit * targets_.width)
                       : targets_.has_zero_norm(unit) ? kRightAngle
                                                      : walk<Metric::kEuclidean>(weights);
    // Units that are parallel to the row differ by their roundings alone, and must tie.
    return key < 1e-28 ? 0 : key;
  }
  FLASHSOM_INLINE double distance(double key) const {
    return distance_of_key(key, observed(), space());
  }

 private:
  template <Metric kMetric>
  FLASHSOM_INLINE double walk(const double* weights) const {
    Doubles total = splat(0.0);
    for (Index f = 0, width = space().width; f < width; f += kStep) {
      const Doubles t = (load(values() + f) - load(weights + f)) * load(factors() + f);
      if constexpr (kMetric == Metric::kEuclidean) total = total + t * t;
      if constexpr (kMetric == Metric::kManhattan) total = total + abs(t);
      if constexpr (kMetric == Metric::kChebyshev) total = max(total, abs(t));
    }
    return kMetric == Metric::kChebyshev ? fold<Fold::kGreatest>(total).low[0] : sum(total);
  }

  double key_of_observed_angle(const double* weights) {
    const PaddedSpace& in = space();
    if (direction_.size() == 0) direction_ = Buffer<double>(in.width);
    const double squared = direction_of(weights, factors(), observed(), in, direction_.data());
    if (squared == 0) return kRightAngle;
    const double row_gain =
        std::sqrt(static_cast<double>(in.live) / static_cast<double>(observed()));
    const double unit_gain = 1 / std::sqrt(squared);
    Doubles total = splat(0.0);
    for (Index f = 0; f < in.width; f += kStep) {
      const Doubles t =
          load(values() + f) * load(factors() + f) * row_gain - load(&direction_[f]) * unit_gain;
      total = total + t * t;
    }
    return sum(total);
  }

  const Targets& targets_;
  Buffer<double> direction_;
};

// Where a search writes. Any of the three may be null.
struct Results {
  int k = 1;
  std::int64_t* units = nullptr;
  double* distances = nullptr;
  std::int32_t* winners = nullptr;

  FLASHSOM_INLINE void put_unit(Index row, int rank, int unit) const {
    if (units != nullptr) units[row * k + rank] = unit;
    if (winners != nullptr) winners[row] = unit;
  }
  // With k = 1.
  template <class Rows>
  FLASHSOM_INLINE void put_units(const Rows& rows, const Ints& found) const {
    if (std::int64_t* out = units) {
      for (int lane = 0; lane < kLanes<int>; ++lane) out[rows[lane]] = found[lane];
    }
    if (std::int32_t* out = winners) {
      for (int lane = 0; lane < kLanes<int>; ++lane) out[rows[lane]] = found[lane];
    }
  }
  void put(Index row, int rank, int unit, double distance) const {
    put_unit(row, rank, unit);
    if (distances != nullptr) distances[row * k + rank] = distance;
  }
  void put_nothing(Index row) const {
    for (int rank = 0; rank < k; ++rank) put(row, rank, -1, NAN);
  }
};

// Ranks candidates by a row's true keys, the lowest index first on a tie.
class Reranker {
 public:
  explicit Reranker(const Results& results) : results_(results) {}

  void rerank_all(ExactRow& exact, Index row, int units) {
    if (exact.read(row)) {
      rerank(exact, row, units, Every());
    } else {
      results_.put_nothing(row);
    }
  }

  // For a row that `exact` has read, and `count` ≥ k candidates.
  template <class Row, class Units>
  void rerank(Row& exact, Index row, Index count, Units units) {
    if (results_.k == 1) {
      std::pair<double, int> best{exact.key(units[0]), units[0]};
      for (Index i = 1; i < count; ++i) {
        const double key = exact.key(units[i]);
        if (key < best.first || (key == best.first && units[i] < best.second))
          best = {key, units[i]};
      }
      if (!std::isfinite(best.first)) refuse_overflow();
      results_.put(row, 0, best.second, exact.distance(best.first));
      return;
    }
    if (std::ssize(ranked_) < count) ranked_.resize(count);
    for (Index i = 0; i < count; ++i) {
      ranked_[i] = {exact.key(units[i]), units[i]};
      if (!std::isfinite(ranked_[i].first)) refuse_overflow();
    }
    const auto first = ranked_.begin();
    if (count > Index{2} * results_.k) {
      std::nth_element(first, first + results_.k, first + count);
      count = results_.k;
    }
    std::sort(first, first + count);
    for (int rank = 0; rank < results_.k; ++rank) {
      results_.put(row, rank, ranked_[rank].second, exact.distance(ranked_[rank].first));
    }
  }

 private:
  const Results& results_;
  std::vector<std::pair<double, int>> ranked_;
};

FLASHSOM_END_TARGET
