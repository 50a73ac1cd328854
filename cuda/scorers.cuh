// The inner loops of the nominators, and the bounds on their rounding.
//
// A warp scores kWarpRows rows against one tile of units. Its lanes stand kAcross abreast, and each
// keeps in registers the scores of kRows rows against a run of kTile / kAcross units. Operands come
// through the L1 cache in the order in which lanes use them, so no shared memory is involved.
//
// `limit` takes a score that k units reach, and gives a score which each of the true k nearest
// reaches, or infinity where the arithmetic says nothing.
#pragma once

#include "launch.cuh"
#include "pack.hpp"

namespace flashsom::gpu {

struct Operands {
  const char* rows;
  const char* units;
  int width;
  bool centred;  // correlation
};

// One 16-byte load.
template <class T>
struct alignas(16) Four {
  T at[4];
};

// Relative error of a float32 sum of `width` products, doubled for safety.
FLASHSOM_HOST_DEVICE inline double sum_error(int width) { return (width + 8) * 0x1p-23; }

// Above this length, squares come near the end of float32's range.
inline constexpr double kLongestRow = 0x1p55;

// ‖w‖² - 2 x·w from one float16 product.
struct TensorScorer {
  static constexpr Packing kPacking = Packing::kHalves;
  static constexpr int kAcross = 4, kRows = 8, kWarpRows = 64, kGroupsPerLane = 2;

  __device__ static int row(int down, int r) { return 8 * r + down; }

  __device__ TensorScorer(const Operands& operands, Index first_row, Index tile, int lane) {
    const int steps = operands.width / kHalfStep;
    const auto* x = reinterpret_cast<const Four<std::uint32_t>*>(operands.rows) +
                    first_row / kTile * steps * 4 * kWarp + lane;
    const auto* w = reinterpret_cast<const Four<std::uint32_t>*>(operands.units) +
                    tile * steps * 4 * kWarp + lane;
    for (int step = 0; step < steps; ++step, x += 4 * kWarp, w += 4 * kWarp) {
      const Four<std::uint32_t> a[4] = {x[0], x[kWarp], x[2 * kWarp], x[3 * kWarp]};
      const Four<std::uint32_t> b[4] = {w[0], w[kWarp], w[2 * kWarp], w[3 * kWarp]};
      FLASHSOM_UNROLL
      for (int n = 0; n < 8; ++n) {
        FLASHSOM_UNROLL
        for (int m = 0; m < 4; ++m) {
          multiply_add(dots[m][n], a[m].at, b[n / 2].at[n % 2 * 2], b[n / 2].at[n % 2 * 2 + 1]);
        }
      }
    }
  }

  __device__ float score(int r, int u, float multiplier, float bias, bool /*lower*/) const {
    return fmaf(multiplier, dots[r / 2][u / 2][r % 2 * 2 + u % 2], bias);
  }

  // A score is ‖x' - w'‖² - ‖x'‖² for the rounded x' and w', give or take `summing`. Between two
  // units that matter, rounding a unit moves it by at most 2 · far · slip, and rounding the row by
  // 2 · slip · ‖w₁ - w₂‖. `longest` and `far` bound ‖w'‖ and ‖x' - w'‖ of those units, and each
  // tightens the other.
  __device__ static double limit(double score, const RowRounding& x, const Extent& extent,
                                 int width) {
    // Tensor cores cut their sums off rather than round them, which doubles the error.
    const double relative = 2 * sum_error(width);
    double longest = 1.001 * extent.length * frame_scale(extent) + least_slip(width);
    // Units that float64 itself cannot tell apart all go forward, so the lowest index wins.
    const double settling = 0x1p-50 * (width + 8) * (x.length + longest) * (x.length + longest);
    double summing = 0, slip = 0, far = 0;
    for (int pass = 0; pass < 3; ++pass) {
      summing = relative * longest * (2 * x.length + longest) + settling;
      slip = extent.slip * longest + least_slip(width);
      far = sqrt(fmax(0.0, score + x.length * x.length + summing)) + 2 * (x.slip + slip);
      longest = fmin(longest, x.length + far);
    }
    return score + 2 * summing + 4 * far * slip + 4 * x.slip * (fmin(far, longest) + slip);
  }

  float dots[4][8][4] = {};
};

// What the float32 scorers share: Self::add takes one feature of kRows rows and eight units.
template <class Self, int kOwnRows>
struct FloatScorer {
  static constexpr int kAcross = 8, kRows = kOwnRows, kWarpRows = 4 * kRows, kGroupsPerLane = 8;

  __device__ static int row(int down, int r) { return down * kRows + r; }

  __device__ void add_features(const Operands& operands, Index first_row, Index tile, int lane) {
    const auto* x =
        reinterpret_cast<const Four<float>*>(operands.rows) +
        (first_row / kTile * operands.width * kTile + first_row % kTile + row(lane / kAcross, 0)) /
            4;
    const auto* w = reinterpret_cast<const Four<float>*>(operands.units) +
                    tile * operands.width * (kTile / 4) + lane % kAcross * 2;
    for (int f = 0; f < operands.width; ++f, x += kTile / 4, w += kTile / 4) {
      const Four<float> units[2] = {w[0], w[1]};
      FLASHSOM_UNROLL
      for (int part = 0; part < kRows / 4; ++part) {
        const Four<float> rows = x[part];
        FLASHSOM_UNROLL
        for (int r = 0; r < 4; ++r) {
          const bool gap = std::isnan(rows.at[r]);
          static_cast<Self*>(this)->add(4 * part + r, gap ? 0.0F : rows.at[r], gap ? 0.0F : 1.0F,
                                        units);
        }
      }
    }
  }
};

// Σt², Σ|t| or max|t| of direct differences. A gap costs nothing, since the mask is a multiplier.
template <Metric kMetric>
struct DifferenceScorer : FloatScorer<DifferenceScorer<kMetric>, 8> {
  static constexpr Packing kPacking = Packing::kFloats;

  __device__ DifferenceScorer(const Operands& operands, Index first_row, Index tile, int lane) {
    this->add_features(operands, first_row, tile, lane);
  }

  __device__ void add(int r, float x, float seen, const Four<float> (&units)[2]) {
    FLASHSOM_UNROLL
    for (int u = 0; u < 8; ++u) {
      const float t = fmaf(-seen, units[u / 4].at[u % 4], x);
      if (kMetric == Metric::kEuclidean) sums[r][u] = fmaf(t, t, sums[r][u]);
      if (kMetric == Metric::kManhattan) sums[r][u] += fabsf(t);
      if (kMetric == Metric::kChebyshev) sums[r][u] = fmaxf(sums[r][u], fabsf(t));
    }
  }

  __device__ float score(int r, int u, float /*multiplier*/, float bias, bool /*lower*/) const {
    return sums[r][u] + bias;
  }

  // Rounding both vectors moves a distance by 2⁻²⁴ (‖x‖ + ‖w‖) at most, and ‖w‖ ≤ ‖x‖ + distance.
  __device__ static double limit(double score, const RowRounding& x, const Extent& /*extent*/,
                                 int width) {
    const double growth = 1 + sum_error(kMetric == Metric::kChebyshev ? 0 : width);
    const double length = x.length * (kMetric == Metric::kManhattan ? sqrt(1.0 * width) : 1);
    const double distance = kMetric == Metric::kEuclidean ? sqrt(score) : score;
    const double most = (distance * growth + 0x1p-22 * length + 1e-15) * growth;
    return kMetric == Metric::kEuclidean ? most * most : most;
  }

  float sums[8][8] = {};
};

// -cos over a row's observed features, where each pair needs the unit's length there. The error
// grows as centring cancels that length, so a score is the lower or upper end of an interval.
struct AngleScorer : FloatScorer<AngleScorer, 4> {
  static constexpr Packing kPacking = Packing::kDirections;

  __device__ AngleScorer(const Operands& operands, Index first_row, Index tile, int lane)
      : error(static_cast<float>(sum_error(operands.width))), centred(operands.centred) {
    add_features(operands, first_row, tile, lane);
  }

  __device__ void add(int r, float x, float seen, const Four<float> (&units)[2]) {
    observed[r] += seen;
    FLASHSOM_UNROLL
    for (int u = 0; u < 8; ++u) {
      const float w = units[u / 4].at[u % 4];
      dots[r][u] = fmaf(x, w, dots[r][u]);
      sums[r][u] = fmaf(seen, w, sums[r][u]);
      squares[r][u] = fmaf(seen, w * w, squares[r][u]);
    }
  }

  __device__ float score(int r, int u, float /*multiplier*/, float bias, bool lower) const {
    const float whole = squares[r][u];
    const float left = centred ? whole - sums[r][u] * __fdividef(sums[r][u], observed[r]) : whole;
    if (!(left > 12 * error * whole && whole > 1e-25F)) return lower ? -INFINITY : INFINITY;
    const float inverse = rsqrtf(left);
    const float doubt = 4 * error * whole * inverse * inverse;
    return bias - dots[r][u] * inverse + (lower ? -doubt : doubt);
  }

  __device__ static double limit(double score, const RowRounding& /*x*/, const Extent& /*extent*/,
                                 int /*width*/) {
    return score;
  }

  float error;
  bool centred;
  float observed[4] = {};
  float dots[4][8] = {};
  float sums[4][8] = {};
  float squares[4][8] = {};
};

}  // namespace flashsom::gpu
