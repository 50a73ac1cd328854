// The float64 definitions of map/space.hpp, each worked by a team. Every search settles by these.
#pragma once

#include "launch.cuh"
#include "matrix.hpp"

namespace flashsom::gpu {

// The direction of the `observed` values of `scaled(f)` that are not NaN.
template <class Scaled>
__device__ Direction direction_of(const Matrix& rows, int observed, const Scaled& scaled) {
  double sum = 0;
  double high = -INFINITY;
  double low = INFINITY;
  for (int f = Team::lane(); f < rows.features; f += Team::kLanes) {
    const double value = scaled(f);
    if (std::isnan(value)) continue;
    sum += value;
    high = fmax(high, value);
    low = fmin(low, value);
  }
  high = Team::most(high);
  low = -Team::most(-low);
  const bool centred = rows.metric == Metric::kCorrelation;
  if (high == low && (centred || high == 0)) return {};
  const double shift = centred ? Team::sum(sum) / observed : 0;
  // Squares are taken relative to the largest, where they neither overflow nor vanish.
  const double shrink = 1 / fmax(high - shift, shift - low);
  double squares = 0;
  double rest = 0;
  for (int f = Team::lane(); f < rows.features; f += Team::kLanes) {
    const double value = (scaled(f) - shift) * shrink;
    if (std::isnan(value)) continue;
    squares += value * value;
    rest += value;
  }
  rest = centred ? Team::sum(rest) / observed : 0;
  return {shift, rest / shrink, shrink / sqrt(Team::sum(squares) - observed * rest * rest)};
}

// 1 - cos is half the squared chord between the directions, and that form does not cancel.
__device__ inline double angular_distance(const Matrix& rows, Index row, const Matrix& units,
                                          int unit) {
  const RowTraits own = rows.traits[row];
  const Direction other =
      own.observed == rows.live
          ? units.traits[unit].direction
          : direction_of(rows, own.observed, [&](int f) -> double {
              return std::isnan(rows.cell(row, f)) ? NAN : units.scaled(unit, f);
            });
  if (other.gain == 0) return 1;
  double sum = 0;
  for (int f = Team::lane(); f < rows.features; f += Team::kLanes) {
    const double t = own.direction.of(rows.scaled(row, f)) - other.of(units.scaled(unit, f));
    if (!std::isnan(t)) sum += t * t;
  }
  return Team::sum(sum) / 2;
}

// The distance from Σt², Σ|t| or max|t| over the observed features.
__device__ inline double finish_distance(Metric metric, double sum, int observed, int live) {
  if (is_angular(metric) || metric == Metric::kChebyshev) return sum;
  if (observed != live) sum *= static_cast<double>(live) / observed;
  return metric == Metric::kEuclidean ? sqrt(sum) : sum;
}

// For a row that takes part.
__device__ inline double exact_distance(const Matrix& rows, Index row, const Matrix& units,
                                        int unit) {
  if (is_angular(rows.metric)) return angular_distance(rows, row, units, unit);
  const auto* weights = reinterpret_cast<const double*>(units.values + unit * units.row_bytes);
  const bool largest = rows.metric == Metric::kChebyshev;
  double sum = 0;
  for (int f = Team::lane(); f < rows.features; f += Team::kLanes) {
    const double t = fabs((rows.cell(row, f) - weights[f]) * rows.factors[f]);
    if (std::isnan(t)) continue;
    sum = largest ? fmax(sum, t) : fma(t, rows.metric == Metric::kEuclidean ? t : 1.0, sum);
  }
  return finish_distance(rows.metric, largest ? Team::most(sum) : Team::sum(sum),
                         rows.traits[row].observed, rows.live);
}

}  // namespace flashsom::gpu
