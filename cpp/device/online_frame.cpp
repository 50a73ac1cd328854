#include "device/online_frame.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace flashsom {
namespace {

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// Rows spread over the data, in scaled space and with their gaps.
std::vector<double> sample_rows(Device& device, Rows& rows, const Summary& summary, Index wanted) {
  const RowView& view = rows.view;
  std::vector<Index> which;
  for (Index at = 0; at < wanted; ++at) {
    Index row = at * view.count / wanted;
    const Index end = (at + 1) * view.count / wanted;
    while (row < end && view.weight(row) == 0) ++row;
    if (row < end) which.push_back(row);
  }
  std::vector<double> sample(which.size() * view.features);
  device.gather(rows, which, sample.data());
  for (double* row = sample.data(); row != sample.data() + sample.size(); row += view.features) {
    for (Index f = 0; f < view.features; ++f) {
      row[f] = (row[f] - summary.mean[f]) * rows.space->factors[f];
    }
  }
  return sample;
}

// The squared distance at which a row will find its winner, guessed from how near sampled rows are
// to each other, and from how fast that falls as the sample grows eightfold.
double squared_spacing(Device& device, Rows& rows, const Summary& summary, Index units) {
  constexpr Index kProbes = 15;
  const Index features = rows.view.features;
  const Index wanted = std::clamp<Index>((Index{1} << 19) / features, 16, 256);
  const std::vector<double> sample = sample_rows(device, rows, summary, wanted);
  const Index count = std::ssize(sample) / features;
  std::vector<double> among_all;
  std::vector<double> among_eighth;
  for (Index probe = 0; probe < count; probe += 1 + count / kProbes) {
    double nearest = INFINITY;
    double nearest_of_eighth = INFINITY;
    for (Index other = 0; other < count; ++other) {
      const double* a = &sample[probe * features];
      const double squared = std::transform_reduce(
          a, a + features, &sample[other * features], 0.0, std::plus(),
          [](double x, double y) { return std::isnan(x - y) ? 0 : (x - y) * (x - y); });
      if (squared == 0) continue;
      nearest = std::min(nearest, squared);
      if (other % 8 == 0) nearest_of_eighth = std::min(nearest_of_eighth, squared);
    }
    if (std::isfinite(nearest)) among_all.push_back(nearest);
    if (std::isfinite(nearest_of_eighth)) among_eighth.push_back(nearest_of_eighth);
  }
  if (among_eighth.empty()) return median(among_all);
  const double fall = std::clamp(median(among_all) / median(among_eighth), 1.0 / 64, 1.0);
  const double growth =
      static_cast<double>(std::min(units, rows.view.count)) / static_cast<double>(count);
  return median(among_all) * std::pow(fall, std::max(0.0, std::log(growth) / std::log(8)));
}

}  // namespace

OnlineFrame measure_frame(Device& device, Rows& rows, const Grid& grid, const double* weights,
                          const OnlinePlan& plan) {
  const Space& space = *rows.space;
  const RowView& view = rows.view;
  const Summary summary = device.summarize(rows);
  const bool angular = is_angular(space.metric);
  OnlineFrame frame;
  frame.centre.resize(view.features);
  double squared_extent = 0;
  double farthest = 0;  // along any one feature
  for (Index f = 0; f < view.features; ++f) {
    const double factor = space.factors[f];
    if (factor == 0) continue;
    frame.gaps |= summary.weight[f] < summary.total_weight;
    if (!angular) frame.centre[f] = summary.weight[f] > 0 ? summary.mean[f] : weights[f];
    if (summary.weight[f] == 0) continue;
    squared_extent += summary.variance[f] * factor * factor;
    farthest = std::max(farthest, (summary.maximum[f] - summary.minimum[f]) * factor);
  }
  if (angular) squared_extent = 1;
  for (const double* unit = weights; unit != weights + grid.units() * view.features;
       unit += view.features) {
    double squared = 0;
    for (Index f = 0; f < view.features; ++f) {
      if (space.factors[f] > 0)
        squared += std::pow((unit[f] - frame.centre[f]) * space.factors[f], 2);
    }
    squared_extent = std::max(squared_extent, squared / 16);
  }
  const double size = std::max(farthest, std::sqrt(squared_extent));
  if (!angular && std::isnormal(size)) frame.scale = std::ldexp(1.0, -std::ilogb(size));
  for (const double factor : space.factors) frame.multipliers.push_back(factor * frame.scale);
  if (view.weights != nullptr)
    frame.heaviest = *std::max_element(view.weights, view.weights + view.count);

  // Rounding grows with the extent, and must stay well below what decides a winner. The table's
  // products, like a cosine, lose the square of what direct differences lose.
  const double squared_nearest = squared_spacing(device, rows, summary, grid.units());
  const double coarseness =
      squared_nearest > 1e-12 * size * size ? squared_extent / squared_nearest : INFINITY;
  // An update of a gentle step must still be some hundred roundings long.
  const double usual_weight = std::min(1.0, summary.total_weight / static_cast<double>(view.count));
  const double gentle = median(plan.rates) / 8 * usual_weight;
  // A few rows say little of the map, and a short run is all set-up anyway.
  const bool keeps_updates = plan.steps() >= 256 && gentle > 0x1p-17 * std::sqrt(coarseness);
  const bool plain = space.metric == Metric::kEuclidean && !frame.gaps;
  frame.direct_in_float32 = keeps_updates && coarseness < (angular ? 64 : 1e5);
  frame.table_in_float32 = plain && keeps_updates && coarseness < 64;
  frame.table_in_float64 = plain && coarseness < 1e8;
  return frame;
}

}  // namespace flashsom
