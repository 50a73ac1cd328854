// The neighbourhood function as a table over offsets on the map, so that the loops which use it do
// no float64 exponentials. It has two entries a unit: [rows apart][half columns apart].
#pragma once

#include "map/grid.hpp"
#include "map/neighborhood.hpp"
#include "runtime/buffer.hpp"

namespace flashsom::gpu {

struct Place {
  int row;
  int half_columns;
};

__device__ inline Place place_of(const Grid& grid, int row, int col) {
  return {row, 2 * col + static_cast<int>(grid.hexagonal() && row % 2 == 1)};
}

__device__ inline Place place_of(const Grid& grid, int unit) {
  return place_of(grid, unit / grid.cols, unit % grid.cols);
}

__device__ inline int pull_entry(const Grid& grid, Place a, Place b) {
  return abs(a.row - b.row) * 2 * grid.cols + abs(a.half_columns - b.half_columns);
}

FLASHSOM_HOST_DEVICE inline Index pull_entries(const Grid& grid) { return Index{2} * grid.units(); }

struct PullStage {
  double sigma;
  double rate;
};

// A table of rate · pull for each stage, with zero where the pull is below `negligible`.
template <class Real>
Buffer<Real> tabulate_pulls(Gpu& gpu, const Grid& grid, Neighborhood kind,
                            const std::vector<PullStage>& stages, double negligible);

}  // namespace flashsom::gpu
