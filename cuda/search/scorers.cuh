// The inner loops of the filters.
//
// A warp scores kWarpRows rows against kUnits units at a time. Its lanes stand kAcross abreast, and
// each keeps in registers the scores of kRows rows against kRuns runs of eight units. Operands come
// through the L1 cache in the order in which lanes use them.
//
// `select` names the next units, and may begin to load them while the last scores are still in use.
// `compute` then replaces the scores.
#pragma once

#include "runtime/launch.cuh"
#include "search/candidates.hpp"
#include "search/margin.cuh"

namespace flashsom::gpu {

struct Operands {
  const char* rows;
  const char* units;
  const float* biases;
  int width;
  bool centred;  // correlation
};

using Words = Four<std::uint32_t>;

// What the tensor-core scorers share: ‖w‖² - 2 x·w from one float16 product, whose sum starts at
// ‖w‖². A warp takes a tile of rows, which is kDown products, and kStrips strips of units.
template <int kStrips>
struct TensorScorer {
  using Margin = ProductMargin;
  static constexpr Packing kPacking = Packing::kHalves;
  static constexpr int kDown = kTile / kProductRows;
  static constexpr int kAcross = 4, kRows = 2 * kDown, kRuns = kStrips, kGroupsPerLane = 2;
  static constexpr int kWarpRows = kDown * kProductRows, kUnits = kStrips * kStrip;

  __device__ static int row(int down, int r) { return 8 * r + down; }

  __device__ TensorScorer(const Operands& operands, Index first_row, int lane, int step_count)
      : steps(step_count),
        rows(reinterpret_cast<const Words*>(operands.rows) +
             first_row / kProductRows * steps * kWarp + lane),
        units(reinterpret_cast<const Words*>(operands.units) + lane),
        biases(reinterpret_cast<const Four<float>*>(operands.biases) + lane % kAcross) {}

  __device__ float score(int r, int run, int u, bool /*lower*/) const {
    return sums[r / 2][4 * run + u / 2][r % 2 * 2 + u % 2];
  }

  __device__ void load_rows(int step, Words (&a)[kDown]) const {
    FLASHSOM_UNROLL
    for (int m = 0; m < kDown; ++m) a[m] = rows[(m * steps + step) * kWarp];
  }
  __device__ void load_units(int tile, int step, Words (&b)[2 * kStrips]) const {
    const Words* first = units + Index{tile} * kStrips * steps * 2 * kWarp;
    FLASHSOM_UNROLL
    for (int i = 0; i < 2 * kStrips; ++i)
      b[i] = first[((i / 2 * steps + step) * 2 + i % 2) * kWarp];
  }
  __device__ void load_biases(int tile, Four<float> (&bias)[4 * kStrips]) const {
    FLASHSOM_UNROLL
    for (int n = 0; n < 4 * kStrips; ++n) bias[n] = biases[(tile * 4 * kStrips + n) * kAcross];
  }
  // The sums start at `bias` unless that is null. A half step takes only the first eight features.
  __device__ void multiply(const Words (&a)[kDown], const Words (&b)[2 * kStrips],
                           const Four<float>* bias = nullptr, bool half = false) {
    FLASHSOM_UNROLL
    for (int i = 0; i < kDown * 4 * kStrips; ++i) {
      const int m = i % kDown, n = i / kDown;
      const std::uint32_t* words = &b[n / 2].at[n % 2 * 2];
      const auto add_to = [&](const float (&before)[4]) {
        if (half) return multiply_add(sums[m][n], a[m].at[0], a[m].at[1], words[0], before);
        multiply_add(sums[m][n], a[m].at, words[0], words[1], before);
      };
      bias != nullptr ? add_to(bias[n].at) : add_to(sums[m][n]);
    }
  }

  int steps;
  const Words* rows;
  const Words* units;
  const Four<float>* biases;
  float sums[kDown][4 * kStrips][4];
};

// For rows of up to 8 · kHalfSteps features, which stay in registers for the whole sweep.
template <int kHalfSteps>
struct NarrowTensorScorer : TensorScorer<1> {
  static constexpr int kThreads = kBlock, kLeastStretches = 1;
  static constexpr int kSteps = (kHalfSteps + 1) / 2;

  __device__ NarrowTensorScorer(const Operands& operands, Index first_row, int lane)
      : TensorScorer(operands, first_row, lane, kSteps) {
    FLASHSOM_UNROLL
    for (int step = 0; step < kSteps; ++step) load_rows(step, a[step]);
  }

  __device__ void select(int tile) {
    load_biases(tile, bias);
    FLASHSOM_UNROLL
    for (int step = 0; step < kSteps; ++step) load_units(tile, step, b[step]);
  }
  __device__ void compute() {
    FLASHSOM_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      multiply(a[step], b[step], step == 0 ? bias : nullptr, 2 * step + 1 == kHalfSteps);
    }
  }

  Words a[kSteps][kDown];
  Words b[kSteps][2 * kRuns];
  Four<float> bias[4 * kRuns];
};

// For any width. Each step is loaded while the one before is multiplied. The warps of a block share
// rows as well as units, which keeps the rows in use within the L2 cache.
struct WideTensorScorer : TensorScorer<2> {
  static constexpr int kThreads = 256, kLeastStretches = 4;

  __device__ WideTensorScorer(const Operands& operands, Index first_row, int lane)
      : TensorScorer(operands, first_row, lane, operands.width / kHalfStep) {}

  __device__ void select(int next) { tile = next; }
  __device__ void compute() {
    const int last = steps - 1;
    Words a[2][kDown];
    Words b[2][2 * kRuns];
    const auto load = [&](int step, int side) {
      load_rows(std::min(step, last), a[side]);
      load_units(tile, std::min(step, last), b[side]);
    };
    Four<float> bias[4 * kRuns];
    load_biases(tile, bias);
    load(0, 0);
    load(1, 1);
    multiply(a[0], b[0], bias);
    for (int step = 1; step < last; step += 2) {
      load(step + 1, 0);
      multiply(a[1], b[1]);
      load(step + 2, 1);
      multiply(a[0], b[0]);
    }
    if (last % 2 == 1) multiply(a[1], b[1]);
  }

  int tile = 0;
};

// What the float32 scorers share. Self::add takes one feature of a row and eight units.
template <class Self, int kOwnRows>
struct FloatScorer {
  static constexpr int kAcross = 8, kRows = kOwnRows, kRuns = 1, kGroupsPerLane = 8;
  static constexpr int kWarpRows = 4 * kRows, kUnits = kTile;
  static constexpr int kThreads = kBlock, kLeastStretches = 1;

  __device__ static int row(int down, int r) { return down * kRows + r; }

  __device__ FloatScorer(const Operands& operands, Index first_row, int lane)
      : width(operands.width),
        rows(reinterpret_cast<const Four<float>*>(operands.rows) +
             (first_row / kTile * width * kTile + first_row % kTile + row(lane / kAcross, 0)) / 4),
        units(reinterpret_cast<const Four<float>*>(operands.units) + lane % kAcross * 2),
        biases(reinterpret_cast<const Four<float>*>(operands.biases) + lane % kAcross * 2) {}

  __device__ void select(int next) { tile = next; }
  __device__ void compute() {
    auto& self = *static_cast<Self*>(this);
    const Four<float>* x = rows;
    const Four<float>* w = units + Index{tile} * width * (kTile / 4);
    self.start_at({biases[tile * (kTile / 4)], biases[tile * (kTile / 4) + 1]});
    for (int f = 0; f < width; ++f, x += kTile / 4, w += kTile / 4) {
      const Four<float> weights[2] = {w[0], w[1]};
      FLASHSOM_UNROLL
      for (int part = 0; part < kRows / 4; ++part) {
        const Four<float> cells = x[part];
        FLASHSOM_UNROLL
        for (int r = 0; r < 4; ++r) {
          const bool gap = std::isnan(cells.at[r]);
          self.add(4 * part + r, gap ? 0.0F : cells.at[r], gap ? 0.0F : 1.0F, weights);
        }
      }
    }
  }

  int width;
  const Four<float>* rows;
  const Four<float>* units;
  const Four<float>* biases;
  int tile = 0;
};

// A norm's key, from direct differences. A gap costs nothing, since the mask is a multiplier.
template <class M>
struct DifferenceScorer : FloatScorer<DifferenceScorer<M>, 8> {
  using Margin = DifferenceMargin<M>;
  static constexpr Packing kPacking = Packing::kFloats;
  using FloatScorer<DifferenceScorer, 8>::FloatScorer;

  __device__ void start_at(const Four<float> (&bias)[2]) {
    FLASHSOM_UNROLL
    for (int i = 0; i < 64; ++i) sums[i / 8][i % 8] = bias[i % 8 / 4].at[i % 4];
  }
  __device__ void add(int r, float x, float seen, const Four<float> (&weights)[2]) {
    FLASHSOM_UNROLL
    for (int u = 0; u < 8; ++u) {
      sums[r][u] = M::add(sums[r][u], fmaf(-seen, weights[u / 4].at[u % 4], x));
    }
  }
  __device__ float score(int r, int /*run*/, int u, bool /*lower*/) const { return sums[r][u]; }

  float sums[8][8];
};

// -cos over a row's observed features, where each pair needs the unit's length there. The error
// grows as centring cancels that length, so a score is the lower or upper end of an interval, and
// needs no margin.
struct AngleScorer : FloatScorer<AngleScorer, 4> {
  using Margin = NoMargin;
  static constexpr Packing kPacking = Packing::kDirections;

  __device__ AngleScorer(const Operands& operands, Index first_row, int lane)
      : FloatScorer(operands, first_row, lane),
        error(sum_error(operands.width)),
        centred(operands.centred) {}

  __device__ void start_at(const Four<float> (&bias)[2]) {
    FLASHSOM_UNROLL
    for (int i = 0; i < 32; ++i) {
      dots[i / 8][i % 8] = -bias[i % 8 / 4].at[i % 4];
      observed[i / 8] = sums[i / 8][i % 8] = squares[i / 8][i % 8] = 0;
    }
  }
  // These are AngleSums, with the gaps as a multiplier so that w² is shared among the rows.
  __device__ void add(int r, float x, float seen, const Four<float> (&weights)[2]) {
    observed[r] += seen;
    FLASHSOM_UNROLL
    for (int u = 0; u < 8; ++u) {
      const float w = weights[u / 4].at[u % 4];
      dots[r][u] = fmaf(x, w, dots[r][u]);
      sums[r][u] = fmaf(seen, w, sums[r][u]);
      squares[r][u] = fmaf(seen, w * w, squares[r][u]);
    }
  }
  __device__ float score(int r, int /*run*/, int u, bool lower) const {
    const float whole = squares[r][u];
    const float left = centred ? whole - sums[r][u] * __fdividef(sums[r][u], observed[r]) : whole;
    // Nothing is known of the angle then. A unit that only fills the tile keeps its infinity.
    if (!(left > 12 * error * whole && whole > 1e-25F)) return (lower ? -4 : 4) - dots[r][u];
    const float inverse = rsqrtf(left);
    const float doubt = 4 * error * whole * inverse * inverse;
    return (lower ? -doubt : doubt) - dots[r][u] * inverse;
  }

  float error;
  bool centred;
  float observed[4];
  float dots[4][8];
  float sums[4][8];
  float squares[4][8];
};

}  // namespace flashsom::gpu
