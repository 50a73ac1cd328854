// Only the centring is in float64, since a row may differ from the centre in its last digits alone.
#include <cuda_fp16.h>

#include <algorithm>

#include "runtime/launch.cuh"
#include "search/pack.hpp"

namespace flashsom::gpu {
namespace {

struct RowPacking {
  Matrix rows;
  int width;
  const Axis* axes;
  char* out;
  RowRounding* roundings;

  // Calls visit(value), where value(row, f) is a cell as packed, for any place in the packed tiles:
  // NaN in a gap, and in a feature that is left out or past the last.
  template <class Visit>
  __device__ void with_values(const Visit& visit) const {
    const auto from = [&](const auto& coordinate) {
      visit([&](Index row, int f) {
        const Axis axis = axes[f];
        const double value =
            coordinate(std::min<Index>(row, rows.count - 1), std::min(f, rows.features - 1));
        return static_cast<float>((value - axis.centre) * axis.multiplier);
      });
    };
    if (!is_angular(rows.metric)) return rows.with_cells(from);
    from([&](Index row, int f) { return rows.coordinate(row, f); });
  }

  // Each lane of a row's group brings its part of the two sums of squares.
  template <class Lanes>
  __device__ void describe(Index row, float squares, float lost) const {
    const float upwards = 1 + sum_error(width);
    const float length = sqrtf(Lanes::sum(squares)) * upwards;
    const float error = sqrtf(Lanes::sum(lost)) * upwards + 0x1p-23F * length + least_error(width);
    if (Lanes::lane() != 0) return;
    roundings[row] = {row < rows.count && rows.takes_part(row) ? length : -1, error};
  }
};

// A warp to each 16 rows of the tiles. A lane writes the very words that it will multiply.
__global__ void write_half_rows(RowPacking job) {
  using Quad = LaneGroup<4>;
  const int steps = job.width / kHalfStep;
  const Index first_row = Warp::item() * kProductRows + Warp::lane() / Quad::kLanes;
  auto* out = reinterpret_cast<Four<std::uint32_t>*>(job.out) + Warp::item() * steps * kWarp;
  float squares[2] = {};
  float lost[2] = {};
  job.with_values([&](const auto& value_at) {
    const auto read = [&](int step, float (&values)[8]) {
      FLASHSOM_UNROLL
      for (int i = 0; i < 8; ++i) {
        values[i] = value_at(first_row + i / 2 % 2 * 8,
                             step * kHalfStep + i / 4 * 8 + 2 * Quad::lane() + i % 2);
      }
    };
    const auto write = [&](int step, const float (&values)[8]) {
      Four<std::uint32_t> words{};
      FLASHSOM_UNROLL
      for (int i = 0; i < 8; ++i) {
        const float value = std::isnan(values[i]) ? 0 : values[i];
        const __half half = __float2half_rn(value);
        const float rounded = __half2float(half);
        words.at[i / 2] |= std::uint32_t{__half_as_ushort(half)} << i % 2 * 16;
        squares[i / 2 % 2] += rounded * rounded;
        lost[i / 2 % 2] += (value - rounded) * (value - rounded);
      }
      out[step * kWarp + Warp::lane()] = words;
    };
    // Two steps are read at once, since no load can be moved ahead of a store.
    for (int step = 0; step < steps; step += 2) {
      float values[2][8];
      read(step, values[0]);
      read(std::min(step + 1, steps - 1), values[1]);
      write(step, values[0]);
      if (step + 1 < steps) write(step + 1, values[1]);
    }
  });
  job.describe<Quad>(first_row, squares[0], lost[0]);
  job.describe<Quad>(first_row + 8, squares[1], lost[1]);
}

// A lane group to each row of the tiles.
__global__ void write_float_rows(RowPacking job) {
  const Index row = Group::item();
  float* out = reinterpret_cast<float*>(job.out) + row / kTile * job.width * kTile + row % kTile;
  float squares = 0;
  job.with_values([&](const auto& value_at) {
    Group::each(job.width, [&](int f) {
      const float value = f < job.rows.features ? value_at(row, f) : 0;
      out[Index{f} * kTile] = value;
      if (!std::isnan(value)) squares += value * value;
    });
  });
  job.describe<Group>(row, squares, 0);
}

}  // namespace

static_assert(kTile / kProductRows * kWarp % kBlock == 0 && kTile * Group::kLanes % kBlock == 0,
              "whole tiles are whole blocks");

PackedRows pack_rows(Gpu& gpu, const Matrix& rows, const PackedUnits& units) {
  const Index filled = round_up(rows.count, kTile);
  const bool halves = units.packing == Packing::kHalves;
  PackedRows packed{{gpu, filled * units.width * (halves ? 2 : 4)}, {gpu, filled}};
  const RowPacking job{rows, units.width, units.axes.data(), packed.values.data(),
                       packed.roundings.data()};
  if (halves) {
    launch(gpu, groups_for<Warp>(filled / kProductRows), write_half_rows, job);
  } else {
    launch(gpu, groups_for(filled), write_float_rows, job);
  }
  return packed;
}

}  // namespace flashsom::gpu
