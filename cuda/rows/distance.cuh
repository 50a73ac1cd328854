// The float64 definitions of map/metrics.hpp, each worked by a group of lanes. Every search is
// decided by these.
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
  const bool centred = is_centred(rows.metric);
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
    if (!std::isnan(t)) sum = Cosine::add(sum, t);
  }
  return Cosine::distance(Lanes::sum(sum), rows.live, rows.live);
}

// kComplete says that the row has no gap, and that no feature is left out.
template <class Lanes, class M, bool kComplete>
__device__ double norm_distance(const Matrix& rows, Index row, const Matrix& units, int unit) {
  double key = 0;
  rows.with_cells([&](const auto& stored) {
    Lanes::each(rows.features, [&](int f) {
      // Zero or NaN in a feature that is left out.
      const double t = (stored(row, f) - units.stored<double>(unit, f)) * rows.factors[f];
      if (kComplete || !std::isnan(t)) key = M::add(key, t);
    });
  });
  key = Lanes::reduce(key, [](double a, double b) { return M::combine(a, b); });
  return M::distance(key, kComplete ? rows.live : rows.observed(row), rows.live);
}

// The usual case, which needs four float64 operations a cell, and few registers.
inline bool is_plain(const Matrix& rows) {
  return rows.metric == Metric::kEuclidean && rows.observed_counts == nullptr &&
         rows.live == rows.features;
}

// For a row that takes part. The bits are the same whether or not the rows are known to be plain.
template <class Lanes, bool kPlain>
__device__ double exact_distance(const Matrix& rows, Index row, const Matrix& units, int unit) {
  if constexpr (kPlain) {
    return norm_distance<Lanes, Euclidean, true>(rows, row, units, unit);
  } else {
    if (is_angular(rows.metric)) return angular_distance<Lanes>(rows, row, units, unit);
    return with_metric(rows.metric, [&](auto metric) {
      return norm_distance<Lanes, NormOf<decltype(metric)>, false>(rows, row, units, unit);
    });
  }
}

}  // namespace flashsom::gpu
