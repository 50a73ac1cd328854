// True distances, by direct differences in float64. They decide among a filter's candidates, so a
// row's winners depend on nothing but the row and the map.
#pragma once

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

FLASHSOM_END_TARGET
