// A thread to each feature of each unit. The Gaussian is separable, so it takes a pass along the
// rows and then one along the columns; the bounded neighbourhoods take a stencil.
#include <algorithm>

#include "launch.cuh"
#include "pulls.hpp"
#include "smooth.hpp"

namespace flashsom::gpu {
namespace {

struct Smoothing {
  Grid grid;
  Index features;
  int rows_reached;
  int cols_reached;
  const double* pulls;
  const Tally* sums;
  // Gaussian only: [shift][unit][feature], the pass along rows as seen from a row of that shift.
  Tally* along_rows;
};

// Visits once each of `size` rows or columns that is within `reached` of one.
template <class Visit>
__device__ void each_near(int own, int reached, int size, bool wraps, const Visit& visit) {
  const bool closed = wraps && 2 * reached + 1 < size;
  const int low = closed ? own - reached : wraps ? 0 : std::max(own - reached, 0);
  const int high = closed ? own + reached : wraps ? size - 1 : std::min(own + reached, size - 1);
  for (int at = low; at <= high; ++at) visit(at < 0 ? at + size : at >= size ? at - size : at);
}

// Adds the sums of one row of units, by their pull on a place.
__device__ void add_row(const Smoothing& job, Place place, int row, Index f, Tally& sum) {
  const Grid& grid = job.grid;
  each_near(place.half_columns / 2, job.cols_reached, grid.cols, grid.columns_wrap(), [&](int col) {
    const double share = job.pulls[pull_entry(grid, place, place_of(grid, row, col))];
    if (share != 0) sum.add(share, job.sums[(Index{row} * grid.cols + col) * job.features + f]);
  });
}

// A thread to each entry of `along_rows` from `first` to `end`.
__global__ void smooth_along_rows(Smoothing job, Index first, Index end) {
  const Index item = first + thread_item();
  if (item >= end) return;
  const Index shifted_unit = item / job.features;
  const int unit = static_cast<int>(shifted_unit % job.grid.units());
  const int shift = static_cast<int>(shifted_unit / job.grid.units());
  const int row = unit / job.grid.cols;
  Tally sum;
  add_row(job, {row, 2 * (unit % job.grid.cols) + shift}, row, item % job.features, sum);
  job.along_rows[item] = sum;
}

// A thread to each weight from `first` to `end`. It gathers, so no two write the same place.
__global__ void smooth_units(Smoothing job, Index first, Index end, const double* origin,
                             const double* previous, double* weights) {
  const Index item = first + thread_item();
  if (item >= end) return;
  const Grid& grid = job.grid;
  const Index f = item % job.features;
  const Place place = place_of(grid, static_cast<int>(item / job.features));
  Tally sum;
  each_near(place.row, job.rows_reached, grid.rows, grid.rows_wrap(), [&](int row) {
    if (job.along_rows == nullptr) return add_row(job, place, row, f, sum);
    const Index source =
        (Index{place.half_columns % 2} * grid.rows + row) * grid.cols + place.half_columns / 2;
    const double share = job.pulls[pull_entry(grid, place, {row, place.half_columns})];
    if (share != 0) sum.add(share, job.along_rows[source * job.features + f]);
  });
  weights[item] = sum.mass > 0 ? origin[f] + sum.total / sum.mass : previous[item];
}

template <class Launch>
void in_slabs(const Job& job, Index items, Index work_each, const Launch& launch_slab) {
  const Index slab = std::max<Index>(
      kBlock, std::min(kExactWorkPerPause / work_each, job.limits.batch_bytes / 16));
  for (Index first = 0; first < items; first += slab) {
    launch_slab(first, std::min(first + slab, items));
    job.pause();
  }
}

}  // namespace

std::shared_ptr<CardCodebook> smooth(const Job& job, const CardSums& sums,
                                     const CardCodebook& previous, Neighborhood neighborhood,
                                     double sigma) {
  Card& card = job.card;
  const Grid& grid = previous.grid;
  const Index cells = sums.units * sums.features;
  const bool separable = neighborhood == Neighborhood::kGaussian;
  const Index passed_cells = separable ? cells * (grid.hexagonal() ? 2 : 1) : 0;
  const Buffer<double> pulls = tabulate_pulls<double>(card, grid, neighborhood, {{sigma, 1}}, 0);
  const Buffer<Tally> along_rows(card, passed_cells);
  Buffer<double> weights(card, cells);

  // One more covers a hexagon's half step, and the rounding of the reach.
  const double far = reach(neighborhood, sigma, 1e-100);
  const Smoothing smoothing{
      .grid = grid,
      .features = sums.features,
      .rows_reached = static_cast<int>(std::fmin(far / grid.row_height() + 1, grid.rows)),
      .cols_reached = static_cast<int>(std::fmin(far + 1, grid.cols)),
      .pulls = pulls.data(),
      .sums = sums.tallies.data(),
      .along_rows = along_rows.data()};
  const Index height = std::min(2 * smoothing.rows_reached + 1, grid.rows);
  const Index width = std::min(2 * smoothing.cols_reached + 1, grid.cols);
  in_slabs(job, passed_cells, width, [&](Index first, Index end) {
    launch(card, threads_for(end - first), smooth_along_rows, smoothing, first, end);
  });
  in_slabs(job, cells, separable ? height : height * width, [&](Index first, Index end) {
    launch(card, threads_for(end - first), smooth_units, smoothing, first, end,
           previous.on_card->origin.data(), previous.weights.data(), weights.data());
  });
  return std::make_shared<CardCodebook>(card, grid, previous.space, previous.on_card,
                                        std::move(weights));
}

}  // namespace flashsom::gpu
