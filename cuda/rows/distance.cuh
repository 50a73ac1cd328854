// The float64 definitions of map/space.hpp, each worked by a group of lanes. Every search settles
// by these.
#pragma once

#include "rows/matrix.hpp"
#include "runtime/launch.cuh"

namespace flashsom::gpu {

// The direction of the `observed` values of `scaled(f)` that are not NaN.
template <class Lanes, class Scaled>
__device__ Direction direction_of(const Matrix& rows, int observed, const Scaled& scaled) {
  double sum = 0;
  double high = -INFINITY;
  double low = INFINITY;
  for (int f = Lanes::lane(); f < rows.features; f += Lanes::kLanes) {
    const double value = scaled(f);
    if (std::isnan(value)) continue;
    sum += value;
    high = fmax(high, value);
    low = fmin(low, value);
  }
  high = Lanes::most(high);
  low = -Lanes::most(-low);
  const bool centred = rows.metric == Metric::kCorrelation;
  if (high == low && (centred || high == 0)) return {};
  const double shift = centred ? Lanes::sum(sum) / observed : 0;
  // Squares are taken relative to the largest, where they neither overflow nor vanish.
  const double shrink = 1 / fmax(high - shift, shift - low);
  double squares = 0;
  double rest = 0;
  for (int f = Lanes::lane(); f < rows.features; f += Lanes::kLanes) {
    const double value = (scaled(f) - shift) * shrink;
    if (std::isnan(value)) continue;
    squares += value * value;
    rest += value;
  }
  rest = centred ? Lanes::sum(rest) / observed : 0;
  return {shift, rest / shrink, shrink / sqrt(Lanes::sum(squares) - observed * rest * rest)};
}

// 1 - cos is half the squared chord between the directions, and that form does not cancel.
template <class Lanes>
__device__ double angular_distance(const Matrix& rows, Index row, const Matrix& units, int unit) {
  const Direction own = rows.directions[row];
  const Direction other =
      rows.observed(row) == rows.live
          ? units.directions[unit]
          : direction_of<Lanes>(rows, rows.observed(row), [&](int f) -> double {
              return std::isnan(rows.cell(row, f)) ? NAN : units.scaled(unit, f);
            });
  if (other.gain == 0) return 1;
  double sum = 0;
  for (int f = Lanes::lane(); f < rows.features; f += Lanes::kLanes) {
    const double t = own.of(rows.scaled(row, f)) - other.of(units.scaled(unit, f));
    if (!std::isnan(t)) sum += t * t;
  }
  return Lanes::sum(sum) / 2;
}

// The distance from Σt², Σ|t| or max|t| over the observed features.
__device__ inline double finish_distance(Metric metric, double sum, int observed, int live) {
  if (is_angular(metric) || metric == Metric::kChebyshev) return sum;
  if (observed != live) sum *= static_cast<double>(live) / observed;
  return metric == Metric::kEuclidean ? sqrt(sum) : sum;
}

// The usual case, which needs four float64 operations a cell, and few registers.
inline bool is_plain(const Matrix& rows) {
  return rows.metric == Metric::kEuclidean && rows.observed_counts == nullptr &&
         rows.live == rows.features;
}

// For a row that takes part. The bits are the same whether or not the rows are known to be plain.
template <class Lanes, bool kPlain>
__device__ double exact_distance(const Matrix& rows, Index row, const Matrix& units, int unit) {
  if (!kPlain && is_angular(rows.metric)) return angular_distance<Lanes>(rows, row, units, unit);
  const Metric metric = kPlain ? Metric::kEuclidean : rows.metric;
  const bool largest = metric == Metric::kChebyshev;
  double sum = 0;
  rows.with_cells([&](const auto& stored) {
    Lanes::each(rows.features, [&](int f) {
      // Zero or NaN in a feature that is left out.
      const double t = fabs((stored(row, f) - units.stored<double>(unit, f)) * rows.factors[f]);
      if (!kPlain && std::isnan(t)) return;
      sum = largest ? fmax(sum, t) : fma(t, metric == Metric::kEuclidean ? t : 1.0, sum);
    });
  });
  return finish_distance(metric, largest ? Lanes::most(sum) : Lanes::sum(sum),
                         kPlain ? rows.live : rows.observed(row), rows.live);
}

}  // namespace flashsom::gpu
