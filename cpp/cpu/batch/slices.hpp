// Sums over all rows that have the same bits for any number of threads.
#pragma once

#include "cpu/device/operations.hpp"

FLASHSOM_BEGIN_TARGET

// Cuts the rows into slices by their size alone, and gives each one's result in order. A result is
// `size` values, which a slice's own work should dwarf.
template <class Result, class Work>
std::vector<Result> by_slices(const RowView& view, double value_cost, Index size, ThreadPool& pool,
                              const Work& work) {
  const double values = values_per_row(view) * static_cast<double>(view.count);
  const double worthwhile = values / static_cast<double>(16384 + 64 * size);
  const Index slices = static_cast<Index>(std::clamp(worthwhile, 1.0, 64.0));
  std::vector<Result> results(slices);
  pool.run(slices, pool.threads_for(values * value_cost), [&](Index slice) {
    results[slice] = work(slice * view.count / slices, (slice + 1) * view.count / slices);
  });
  return results;
}

// How many rows may go by between two looks for an interrupt, less one.
inline Index check_mask(const PaddedSpace& space) { return space.width > 4096 ? 15 : 4095; }

FLASHSOM_END_TARGET
