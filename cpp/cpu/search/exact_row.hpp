// True distances, by direct differences in float64. They decide among a filter's candidates, so a
// row's winners depend on nothing but the row and the map.
#pragma once

#include "cpu/device/handles.hpp"

FLASHSOM_BEGIN_TARGET

// The key of all the features, from the keys in the lanes.
template <class M>
FLASHSOM_INLINE double combine_lanes(const Doubles& keys) {
  return fold<M::kSums ? Fold::kSum : Fold::kGreatest>(keys).low[0];
}

// The key between two padded vectors.
template <class M>
FLASHSOM_INLINE double key_between(const double* a, const double* b, const double* factors,
                                   Index width) {
  Doubles keys = splat(0.0);
  for (Index f = 0; f < width; f += kStep) {
    keys = M::add(keys, (load(a + f) - load(b + f)) * load(factors + f));
  }
  return combine_lanes<M>(keys);
}

// The key of two unit vectors at a right angle.
inline constexpr double kRightAngle = 2;

class ExactRow : public RowReader {
 public:
  ExactRow(const RowView& view, const PaddedSpace& space, const Targets& targets)
      : RowReader(view, space), targets_(targets) {}

  // M is the space's metric.
  template <class M>
  FLASHSOM_INLINE double key(Index unit) {
    if constexpr (M::kAngular) {
      const double key = !complete()
                             ? key_of_observed_angle(targets_.weights + unit * targets_.width)
                         : targets_.has_zero_norm(unit) ? kRightAngle
                                                        : key_of_differences<M>(unit);
      // Units that are parallel to the row differ by their roundings alone, and must tie.
      return key < 1e-28 ? 0 : key;
    } else {
      return key_of_differences<M>(unit);
    }
  }

  FLASHSOM_INLINE double key(Index unit) {
    return with_metric(space().metric, [&](auto type) { return key<decltype(type)>(unit); });
  }

  FLASHSOM_INLINE double distance(double key) const {
    return distance_of_key(space().metric, key, observed(), space().live);
  }

 private:
  template <class M>
  FLASHSOM_INLINE double key_of_differences(Index unit) const {
    return key_between<M>(values(), targets_.unit(unit), factors(), space().width);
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
      total = Cosine::add(total, t);
    }
    return sum(total);
  }

  const Targets& targets_;
  Buffer<double> direction_;
};

FLASHSOM_END_TARGET
