// The metrics, one type each. To add one, define its type and name it in Metric and MetricTypes.
//
// A device compares units by a *key*, which orders them as their distances do. With t the scaled
// difference in each observed feature:
//   key = 0;  key = M::add(key, t) for each t;  M::distance(key, observed, live)
// Keys of separate features are joined by M::combine. T is float, double or a CPU vector of them.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <tuple>

#include "map/types.hpp"

namespace flashsom {

enum class Metric : std::uint8_t { kEuclidean, kCosine, kCorrelation, kManhattan, kChebyshev };

// What vector types bring with them, for single numbers.
namespace scalar {

template <class T>
FLASHSOM_HOST_DEVICE T abs(T value) {
  return std::fabs(value);
}

// Gives a where b is NaN. Each form is one instruction on its device.
template <class T>
FLASHSOM_HOST_DEVICE T max(T a, T b) {
#ifdef __CUDA_ARCH__
  return std::fmax(a, b);
#else
  return b > a ? b : a;
#endif
}

}  // namespace scalar

enum class Reduction : std::uint8_t { kSum, kMax };

// A metric whose key is the sum, or the greatest, of |t|^kP. `Self` gives kMetric, kName and
// root(key), the kP-th root of a float or a double.
template <class Self, int kP, Reduction kHow = Reduction::kSum>
struct Norm {
  static_assert(kP >= 1 && kP <= 6, "A higher power overflows the filters' float32.");
  static_assert(kP == 1 || kHow == Reduction::kSum, "A power does not change which is greatest.");

  static constexpr int kPower = kP;
  static constexpr bool kSums = kHow == Reduction::kSum;
  // Then a key is ‖x‖² + ‖w‖² - 2 x·w, so products and Euclidean bounds can find candidates.
  static constexpr bool kSumsSquares = kSums && kP == 2;
  static constexpr bool kAngular = false;
  static constexpr bool kCentred = false;

  // For a size |t|.
  template <class T>
  FLASHSOM_FORMULA static T power(const T& size) {
    T product = size;
    for (int factors = 1; factors < kP; ++factors) product = product * size;
    return product;
  }

  // One feature's part of a key.
  template <class T>
  FLASHSOM_FORMULA static T term(const T& t) {
    using scalar::abs;
    if constexpr (kP % 2 == 0) {
      return power(t);
    } else {
      return power(abs(t));
    }
  }

  template <class T>
  FLASHSOM_FORMULA static T combine(const T& a, const T& b) {
    using scalar::max;
    if constexpr (kSums) {
      return a + b;
    } else {
      return max(a, b);
    }
  }

  template <class T>
  FLASHSOM_FORMULA static T add(const T& key, const T& t) {
    return combine(key, term(t));
  }

  // A sum over some of the features is stretched to stand for all of them.
  FLASHSOM_HOST_DEVICE static double distance(double key, Index observed, Index live) {
    if (kSums && observed != live) key *= static_cast<double>(live) / static_cast<double>(observed);
    return Self::root(key);
  }

  // For rounding bounds: how many of the calls to add() for a key can round it,
  FLASHSOM_HOST_DEVICE static constexpr Index rounded_sums(Index features) {
    return kSums ? features : 0;
  }
  // and the most that this norm of a vector can be, when its Euclidean length is 1.
  FLASHSOM_HOST_DEVICE static float most_per_length(Index features) {
    return kSums && kP == 1 ? std::sqrt(static_cast<float>(features)) : 1;
  }
};

// √(Σt² · live / observed)
struct Euclidean : Norm<Euclidean, 2> {
  static constexpr Metric kMetric = Metric::kEuclidean;
  static constexpr const char* kName = "euclidean";
  template <class T>
  FLASHSOM_HOST_DEVICE static T root(T key) {
    return std::sqrt(key);
  }
};

// Σ|t| · live / observed
struct Manhattan : Norm<Manhattan, 1> {
  static constexpr Metric kMetric = Metric::kManhattan;
  static constexpr const char* kName = "manhattan";
  template <class T>
  FLASHSOM_HOST_DEVICE static T root(T key) {
    return key;
  }
};

// max|t|
struct Chebyshev : Norm<Chebyshev, 1, Reduction::kMax> {
  static constexpr Metric kMetric = Metric::kChebyshev;
  static constexpr const char* kName = "chebyshev";
  template <class T>
  FLASHSOM_HOST_DEVICE static T root(T key) {
    return key;
  }
};

// 1 - cos over the observed features, and 1 where the unit has no direction there. Here t is the
// difference of two vectors of length 1: half their squared chord is 1 - cos, and does not cancel.
struct Cosine : Euclidean {
  static constexpr Metric kMetric = Metric::kCosine;
  static constexpr const char* kName = "cosine";
  static constexpr bool kAngular = true;
  FLASHSOM_HOST_DEVICE static double distance(double key, Index /*observed*/, Index /*live*/) {
    return key / 2;
  }
};

// The same, once the row and the unit have each had their mean taken off.
struct Correlation : Cosine {
  static constexpr Metric kMetric = Metric::kCorrelation;
  static constexpr const char* kName = "correlation";
  static constexpr bool kCentred = true;
};

// In the order of Metric.
using MetricTypes = std::tuple<Euclidean, Cosine, Correlation, Manhattan, Chebyshev>;
inline constexpr std::size_t kMetricCount = std::tuple_size_v<MetricTypes>;

// Returns work(M()) for the metric's type M. This is the only way from a Metric to its formulas,
// and make_space refuses a Metric that has no type.
FLASHSOM_CALLS_EITHER
template <std::size_t kAt = 0, class Work>
[[gnu::always_inline]] FLASHSOM_HOST_DEVICE constexpr auto with_metric(Metric metric,
                                                                       const Work& work) {
  using M = std::tuple_element_t<kAt, MetricTypes>;
  static_assert(static_cast<std::size_t>(M::kMetric) == kAt, "MetricTypes is out of order.");
  if constexpr (kAt + 1 < kMetricCount) {
    if (metric != M::kMetric) return with_metric<kAt + 1>(metric, work);
  }
  return work(M());
}

FLASHSOM_HOST_DEVICE constexpr bool is_angular(Metric metric) {
  return with_metric(metric, [](auto type) { return decltype(type)::kAngular; });
}

FLASHSOM_HOST_DEVICE constexpr bool is_centred(Metric metric) {
  return with_metric(metric, [](auto type) { return decltype(type)::kCentred; });
}

FLASHSOM_HOST_DEVICE constexpr bool sums_squares(Metric metric) {
  return with_metric(metric, [](auto type) { return decltype(type)::kSumsSquares; });
}

FLASHSOM_HOST_DEVICE inline double distance_of_key(Metric metric, double key, Index observed,
                                                   Index live) {
  return with_metric(metric,
                     [=](auto type) { return decltype(type)::distance(key, observed, live); });
}

// The angle between a prepared row and a unit whose length over the row's observed features is not
// known: -cos is in proportion to score / √squared_length().
template <class T>
struct AngleSums {
  T score;  // -Σ w·x
  T squares;
  T total;

  template <class X>
  FLASHSOM_FORMULA void add(const T& w, const X& x) {
    score = score - w * x;
    squares = squares + w * w;
    total = total + w;
  }

  // `centring` is 1 / observed under a centred metric, and else 0.
  template <class X>
  FLASHSOM_FORMULA T squared_length(X centring) const {
    return squares - total * total * centring;
  }
};

}  // namespace flashsom
