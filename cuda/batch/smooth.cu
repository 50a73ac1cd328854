// The Gaussian is separable, so it takes a pass along the rows and then one along the columns; the
// bounded neighbourhoods take a stencil. A thread has one feature of a few units in a line, so that
// each sum which it loads serves them all. It gathers, so no two threads write the same place.
// For K units, a feature costs K·(rows + cols) steps under the Gaussian, and K·σ² under the others.
#include <algorithm>

#include "batch/pulls.hpp"
#include "batch/smooth.hpp"
#include "runtime/launch.cuh"

namespace flashsom::gpu {
namespace {

constexpr int kLine = 4;

struct Smoothing {
  Grid grid;
  Index features;
  int rows_reached;
  int cols_reached;
  const double* pulls;
  const WeightedSum* sums;
  // Gaussian only: [shift][unit][feature], the pass along rows as seen from a row of that shift.
  WeightedSum* along_rows;

  FLASHSOM_HOST_DEVICE int shifts() const { return grid.hexagonal() ? 2 : 1; }
  FLASHSOM_HOST_DEVICE Index lines_across() const { return divide_up(grid.cols, kLine); }
  // A line down the map takes rows of one shift: every second one, on hexagons.
  FLASHSOM_HOST_DEVICE Index lines_down() const {
    return divide_up(grid.rows, kLine * shifts()) * shifts();
  }
};

// Visits once each of `size` rows or columns that is within `reached` of those from first to last.
template <class Visit>
__device__ void each_near(int first, int last, int reached, int size, bool wraps,
                          const Visit& visit) {
  const bool closed = wraps && last - first + 2 * reached + 1 < size;
  const int low = closed ? first - reached : wraps ? 0 : std::max(first - reached, 0);
  const int high = closed ? last + reached : wraps ? size - 1 : std::min(last + reached, size - 1);
  FLASHSOM_UNROLL_FOUR
  for (int at = low; at <= high; ++at) visit(at < 0 ? at + size : at >= size ? at - size : at);
}

// The places of a thread's units, the last repeated at the edge of the map, and their sums.
struct Line {
  Place places[kLine];
  WeightedSum sums[kLine];

  __device__ void add(const Smoothing& job, Place source, WeightedSum value) {
    FLASHSOM_UNROLL
    for (int i = 0; i < kLine; ++i) {
      sums[i].add(job.pulls[pull_entry(job.grid, places[i], source)], value);
    }
  }

  // Adds the sums of one row of units.
  __device__ void add_row(const Smoothing& job, int row, Index f) {
    const Grid& grid = job.grid;
    each_near(places[0].half_columns / 2, places[kLine - 1].half_columns / 2, job.cols_reached,
              grid.cols, grid.columns_wrap(), [&](int col) {
                add(job, place_of(grid, row, col),
                    job.sums[(Index{row} * grid.cols + col) * job.features + f]);
              });
  }
};

// Items from `first` to `end` of [shift][row][line across][feature].
__global__ void smooth_along_rows(Smoothing job, Index first, Index end) {
  const Index item = first + thread_item();
  if (item >= end) return;
  const Grid& grid = job.grid;
  const Index f = item % job.features;
  const Index shifted_row = item / job.features / job.lines_across();
  const int row = static_cast<int>(shifted_row % grid.rows);
  const int shift = static_cast<int>(shifted_row / grid.rows);
  const int col = static_cast<int>(item / job.features % job.lines_across()) * kLine;
  Line line;
  FLASHSOM_UNROLL
  for (int i = 0; i < kLine; ++i) {
    line.places[i] = {row, 2 * std::min(col + i, grid.cols - 1) + shift};
  }
  line.add_row(job, row, f);
  FLASHSOM_UNROLL
  for (int i = 0; i < kLine; ++i) {
    if (col + i >= grid.cols) break;
    job.along_rows[(shifted_row * grid.cols + col + i) * job.features + f] = line.sums[i];
  }
}

// Items from `first` to `end` of [line down][column][feature].
__global__ void smooth_units(Smoothing job, Index first, Index end, const double* origin,
                             const double* previous, double* weights) {
  const Index item = first + thread_item();
  if (item >= end) return;
  const Grid& grid = job.grid;
  const Index f = item % job.features;
  const int col = static_cast<int>(item / job.features % grid.cols);
  const int down = static_cast<int>(item / job.features / grid.cols);
  const int shift = down % job.shifts();
  const int top = (down - shift) * kLine + shift;
  if (top >= grid.rows) return;
  Line line;
  FLASHSOM_UNROLL
  for (int i = 0; i < kLine; ++i) {
    line.places[i] = {std::min(top + i * job.shifts(), grid.rows - 1), 2 * col + shift};
  }
  const auto each_row = [&](const auto& visit) {
    each_near(top, line.places[kLine - 1].row, job.rows_reached, grid.rows, grid.rows_wrap(),
              visit);
  };
  if (job.along_rows == nullptr) {
    each_row([&](int row) { line.add_row(job, row, f); });
  } else {
    each_row([&](int row) {
      const Index source = (Index{shift} * grid.rows + row) * grid.cols + col;
      line.add(job, {row, 2 * col + shift}, job.along_rows[source * job.features + f]);
    });
  }
  FLASHSOM_UNROLL
  for (int i = 0; i < kLine; ++i) {
    const Index row = top + i * job.shifts();
    if (row >= grid.rows) break;
    const Index cell = (row * grid.cols + col) * job.features + f;
    const WeightedSum sum = line.sums[i];
    weights[cell] = sum.mass > 0 ? origin[f] + sum.total / sum.mass : previous[cell];
  }
}

// The last slab is left running, so that the host can queue the next epoch behind it.
template <class Launch>
void in_slabs(const Job& job, Index items, Index work_each, const Launch& launch_slab) {
  const Index slab = std::max<Index>(
      kBlock, std::min(kExactWorkPerPause / (kLine * work_each), job.limits.batch_bytes / 16));
  for (Index first = 0; first < items; first += slab) {
    if (first > 0) job.pause();
    launch_slab(first, std::min(first + slab, items));
  }
}

}  // namespace

std::shared_ptr<GpuCodebook> smooth(const Job& job, const GpuSums& sums,
                                    const GpuCodebook& previous, Neighborhood neighborhood,
                                    double sigma) {
  Gpu& gpu = job.gpu;
  const Grid& grid = previous.grid;
  const Index cells = sums.units * sums.features;
  const bool separable = neighborhood == Neighborhood::kGaussian;
  const Index passed_cells = separable ? cells * (grid.hexagonal() ? 2 : 1) : 0;
  const Buffer<double> pulls = tabulate_pulls<double>(gpu, grid, neighborhood, {{sigma, 1}}, 0);
  const Buffer<WeightedSum> along_rows(gpu, passed_cells);
  Buffer<double> weights(gpu, cells);

  // One more covers a hexagon's half step, and the rounding of the reach.
  const double far = reach(neighborhood, sigma, 1e-100);
  const Smoothing smoothing{
      .grid = grid,
      .features = sums.features,
      .rows_reached = static_cast<int>(std::fmin(far / grid.row_height() + 1, grid.rows)),
      .cols_reached = static_cast<int>(std::fmin(far + 1, grid.cols)),
      .pulls = pulls.data(),
      .sums = sums.by_unit.data(),
      .along_rows = along_rows.data()};
  const Index height = std::min(2 * (smoothing.rows_reached + kLine), grid.rows);
  const Index width = std::min(2 * smoothing.cols_reached + kLine, grid.cols);
  const Index across = smoothing.shifts() * smoothing.lines_across() * grid.rows * sums.features;
  const Index down = smoothing.lines_down() * grid.cols * sums.features;
  in_slabs(job, separable ? across : 0, width, [&](Index first, Index end) {
    launch(gpu, threads_for(end - first), smooth_along_rows, smoothing, first, end);
  });
  in_slabs(job, down, separable ? height : height * width, [&](Index first, Index end) {
    launch(gpu, threads_for(end - first), smooth_units, smoothing, first, end,
           previous.on_gpu->origin.data(), previous.weights.data(), weights.data());
  });
  return std::make_shared<GpuCodebook>(gpu, grid, previous.space, std::move(weights));
}

}  // namespace flashsom::gpu
