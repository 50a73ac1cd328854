#include "init/pca/principal_axes.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "init/pca/leading_eigen.hpp"
#include "init/sampling.hpp"
#include "init/ties.hpp"

namespace flashsom {
namespace {

// A sample of this many cells, within these numbers of rows, places the axes to a few degrees.
constexpr Index kSampleCells = 1U << 19U;
constexpr Index kMinSampleRows = 4096;
constexpr Index kMaxSampleRows = 32768;
// A larger sample is copied only beside far larger data, which would be slow to pass over.
constexpr Index kRowsPerCopiedRow = 32;
// Components that are equal in truth, as with two standardised columns, differ by less than this.
constexpr double kSignTie = 1e-4;
// The share of its columns' variance that rounding alone can give an axis.
constexpr double kRoundingVariance = 1e-13;

// The covariance of a fixed sample over the varying features, in units of data.unit².
class Covariance {
 public:
  explicit Covariance(const ImputedRows& data)
      : data_(data),
        sample_(spread_sample(
            data, std::clamp(kSampleCells / data.features(), kMinSampleRows, kMaxSampleRows))) {
    if (sample_.which.empty()) return;
    const Index drawn = std::ssize(sample_.which);
    const bool small = drawn * data.features() <= kSampleCells ||
                       drawn * kRowsPerCopiedRow <= data.rows.view.count;
    sampled_ = small && !data.rows.view.sparse() ? hold_copy() : hold_reweighted();
  }

  // Dividing by the unit before and after keeps squares of extreme values out of the sums.
  Vectors times(const Vectors& vectors) const {
    const Index features = data_.features();
    const Index count = std::ssize(vectors);
    std::vector<double> in(count * features);
    std::vector<double> out(count * features);
    for (Index v = 0; v < count; ++v) {
      for (std::size_t i = 0; i < data_.varying.size(); ++i) {
        in[v * features + data_.varying[i]] = vectors[v][i] / data_.unit;
      }
    }
    data_.device.scatter_times(sampled_ ? *sampled_ : data_.rows, data_.mean.data(), in.data(),
                               count, out.data());
    Vectors images = vectors;
    for (Index v = 0; v < count; ++v) {
      for (std::size_t i = 0; i < data_.varying.size(); ++i) {
        images[v][i] = out[v * features + data_.varying[i]] / sample_.total_weight / data_.unit;
      }
    }
    return images;
  }

 private:
  std::shared_ptr<Rows> hold_copy() {
    storage_ = data_.points(sample_.which);
    const RowView view{.values = storage_.data(),
                       .precision = Precision::kFloat64,
                       .count = std::ssize(sample_.which),
                       .features = data_.features(),
                       .stride = data_.features(),
                       .weights = sample_.weights.data()};
    return data_.device.hold(
        view, std::make_shared<Space>(make_space(Metric::kEuclidean, data_.rows.space->factors)));
  }

  // The rows stay where they are, and those that were not drawn have no weight.
  std::shared_ptr<Rows> hold_reweighted() {
    storage_.resize(data_.rows.view.count);
    for (std::size_t i = 0; i < sample_.which.size(); ++i) {
      storage_[sample_.which[i]] = sample_.weights[i];
    }
    return data_.device.hold_again(data_.rows, storage_.data(), data_.rows.space);
  }

  const ImputedRows& data_;
  Sample sample_;
  std::vector<double> storage_;
  std::shared_ptr<Rows> sampled_;
};

void fill_axis(const ImputedRows& data, const Eigenpair& pair, PrincipalAxis& axis) {
  std::vector<double> sizes;
  double largest_spread = 0;  // if all its columns moved together
  for (std::size_t i = 0; i < data.varying.size(); ++i) {
    const Index f = data.varying[i];
    sizes.push_back(std::abs(pair.vector[i]));
    largest_spread += sizes[i] * data.deviation[f] * data.factor(f) / data.unit;
  }
  if (pair.value <= kRoundingVariance * largest_spread * largest_spread) return;
  axis.spread = std::sqrt(pair.value) * data.unit;
  const double length = std::copysign(axis.spread, pair.vector[first_largest(sizes, kSignTie)]);
  for (std::size_t i = 0; i < data.varying.size(); ++i) {
    axis.step[data.varying[i]] = length * pair.vector[i] / data.factor(data.varying[i]);
  }
}

}  // namespace

std::array<PrincipalAxis, 2> principal_axes(const ImputedRows& data) {
  const Covariance covariance(data);
  const std::vector<Eigenpair> pairs = leading_eigen(
      [&](const Vectors& vectors) { return covariance.times(vectors); }, std::ssize(data.varying));
  std::array<PrincipalAxis, 2> axes;
  axes.fill({0, std::vector<double>(data.features())});
  for (std::size_t i = 0; i < pairs.size(); ++i) fill_axis(data, pairs[i], axes[i]);
  return axes;
}

}  // namespace flashsom
