#include "init/pair_search.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <span>
#include <utility>

#include "init/ties.hpp"

namespace flashsom {
namespace {

constexpr Index kTileCells = 1U << 21U;
constexpr Index kMinTileRows = 16;
constexpr Index kMaxTileRows = 512;
// A search of dense tiles takes this many cells in the time that a sweep takes one stored value.
constexpr Index kSweepCost = 32;

class PairSearch {
 public:
  PairSearch(const ImputedRows& data, const std::vector<double>& radii,
             std::span<const Index> outer, RowPair known)
      : data_(data), radii_(radii), outer_(outer), best_(known) {}

  // One pass over the stored values for each outer row, so that sparse rows stay sparse.
  RowPair by_sweeps() {
    for (const Index row : outer_) {
      if (radii_[row] < least_radius(best_, radii_[row])) break;
      const std::vector<double> reach = data_.squared_reach(data_.points({&row, 1}));
      const Index partner = first_largest(reach);
      offer(row, partner, reach[partner]);
    }
    return best_;
  }

  // With M the largest ‖y‖², the squared distance from (x, 0) to (-y, √(2M - 2‖y‖²)) is
  // 2‖x‖² + 2M - ‖x - y‖². So a winner search among such units finds each x its farthest y.
  RowPair by_tiles() {
    const Index width = std::ssize(data_.varying) + 1;
    const auto space =
        std::make_shared<Space>(make_space(Metric::kEuclidean, std::vector<double>(width, 1.0)));
    const Index size = std::clamp(kTileCells / data_.features(), kMinTileRows, kMaxTileRows);
    for (Index left = 0; left < std::ssize(outer_); left += size) {
      const double outermost = radii_[outer_[left]];
      const std::vector<Index> ys = tile(left, size, outermost);
      if (ys.empty()) break;
      const std::vector<double> units = lifted(centred(ys), width);
      const auto codebook =
          data_.device.upload({1, static_cast<int>(ys.size())}, space, units.data());
      for (Index top = left; top < std::ssize(outer_); top += size) {
        const std::vector<Index> xs = tile(top, size, outermost);
        if (xs.empty()) break;
        compare(xs, ys, units, *codebook);
      }
    }
    return best_;
  }

 private:
  void offer(Index a, Index b, double squared) {
    const RowPair pair{std::min(a, b), std::max(a, b), squared};
    const bool earlier = std::pair(pair.first, pair.second) < std::pair(best_.first, best_.second);
    if (squared > best_.squared * (earlier ? 1 - kTie : 1 + kTie)) best_ = pair;
  }

  // Those of `size` outer rows that may still matter beside this partner, in the data's order.
  std::vector<Index> tile(Index start, Index size, double partner) const {
    const double needed = least_radius(best_, partner);
    std::vector<Index> rows;
    for (Index at = start; at < std::min(start + size, std::ssize(outer_)); ++at) {
      if (radii_[outer_[at]] >= needed) rows.push_back(outer_[at]);
    }
    std::ranges::sort(rows);
    return rows;
  }

  // Rows about the mean in multiples of data.unit: their varying features, and then a zero.
  std::vector<double> centred(std::span<const Index> which) const {
    const std::vector<double> points = data_.points(which);
    std::vector<double> values(which.size() * (data_.varying.size() + 1));
    const double per_unit = 1 / data_.unit;
    double* out = values.data();
    for (auto point = points.begin(); point != points.end(); point += data_.features(), ++out) {
      for (const Index f : data_.varying) {
        *out++ = (point[f] - data_.mean[f]) * data_.factor(f) * per_unit;
      }
    }
    return values;
  }

  static std::vector<double> lifted(std::vector<double> ys, Index width) {
    std::vector<double> squares;
    for (auto y = ys.begin(); y != ys.end(); y += width) {
      squares.push_back(std::transform_reduce(y, y + width, y, 0.0));
    }
    for (double& value : ys) value = -value;
    const double largest = std::ranges::max(squares);
    for (Index i = 0; i < std::ssize(squares); ++i) {
      ys[(i + 1) * width - 1] = std::sqrt(2 * (largest - squares[i]));
    }
    return ys;
  }

  void compare(const std::vector<Index>& xs, const std::vector<Index>& ys,
               const std::vector<double>& units, const Codebook& codebook) {
    const Index width = codebook.space->features();
    const std::vector<double> values = centred(xs);
    const auto rows = data_.device.hold({.values = values.data(),
                                         .precision = Precision::kFloat64,
                                         .count = std::ssize(xs),
                                         .features = width,
                                         .stride = width},
                                        codebook.space);
    std::vector<std::int64_t> winners(xs.size());
    data_.device.search(*rows, codebook, 1, winners.data(), nullptr);
    for (Index i = 0; i < std::ssize(xs); ++i) {
      if (winners[i] < 0) continue;
      const double* x = &values[i * width];
      const double squared = std::transform_reduce(
          x, x + width - 1, &units[winners[i] * width], 0.0, std::plus{},
          [](double a, double minus_b) { return (a + minus_b) * (a + minus_b); });
      offer(xs[i], ys[winners[i]], squared * data_.unit * data_.unit);
    }
  }

  const ImputedRows& data_;
  const std::vector<double>& radii_;
  std::span<const Index> outer_;
  RowPair best_;
};

}  // namespace

double least_radius(const RowPair& pair, double partner) {
  const double radius = std::sqrt(pair.squared) * (1 - kTie) - std::sqrt(partner);
  return radius > 0 ? radius * radius : 0;
}

RowPair best_pair(const ImputedRows& data, const std::vector<double>& radii,
                  std::span<const Index> outer, RowPair known) {
  const RowView& view = data.rows.view;
  const bool thin = view.sparse() && (view.starts[view.count] - view.starts[0]) * kSweepCost <
                                         view.count * view.features;
  PairSearch search(data, radii, outer, known);
  return thin ? search.by_sweeps() : search.by_tiles();
}

}  // namespace flashsom
