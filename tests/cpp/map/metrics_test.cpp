// The metric types by themselves. The conformance suite holds them to plain definitions.
#include "map/metrics.hpp"

#include <gtest/gtest.h>

#include <stdexcept>

#include "map/space.hpp"
#include "reference/problem.hpp"

namespace flashsom {
namespace {

template <class M>
double key_of(const Vector& differences) {
  double key = 0;
  for (const double t : differences) key = M::add(key, t);
  return key;
}

TEST(Metrics, KeysOfSeparateFeaturesCombineToTheKeyOfAll) {
  for (const Metric metric : kMetrics) {
    with_metric(metric, []<class M>(M) {
      EXPECT_EQ(M::combine(key_of<M>({3, -4}), key_of<M>({-5})), key_of<M>({3, -4, -5}))
          << M::kName;
    });
  }
}

TEST(Metrics, NoNormExceedsItsBoundByLength) {
  for (const Metric metric : kMetrics) {
    with_metric(metric, []<class M>(M) {
      for (const Vector& of_length_one : {Vector{0.5, -0.5, 0.5, -0.5}, Vector{0, -1, 0, 0}}) {
        EXPECT_LE(M::root(key_of<M>(of_length_one)), M::most_per_length(4)) << M::kName;
      }
    });
  }
}

TEST(Metrics, OneWithoutATypeIsRefused) {
  EXPECT_THROW(make_space(static_cast<Metric>(kMetricCount), {1.0}), std::logic_error);
}

}  // namespace
}  // namespace flashsom
