// What the CPU device does, one file each. Device says what each means.
#pragma once

#include "cpu/device/handles.hpp"
#include "cpu/search/results.hpp"

FLASHSOM_BEGIN_TARGET

Summary summarize(const CpuRows& rows, ThreadPool& pool);
void squared_reach(const CpuRows& rows, const double* fill, const double* point, double* out,
                   ThreadPool& pool);
Buffer<double> cosine_gains(const CpuRows& rows, ThreadPool& pool);
void scatter_times(const CpuRows& rows, const double* mean, const double* vectors, Index count,
                   double* out, ThreadPool& pool);

void search(const CpuRows& rows, const CpuCodebook& codebook, const Results& results,
            const DeviceOptions& options, ThreadPool& pool);
void all_distances(const CpuRows& rows, const CpuCodebook& codebook, double* out, ThreadPool& pool);

// By the winners that the rows hold.
std::shared_ptr<CpuSums> sum_rows(const CpuRows& rows, const CpuCodebook& codebook,
                                  ThreadPool& pool);
std::shared_ptr<CpuCodebook> smooth(const CpuSums& sums, const CpuCodebook& previous,
                                    Neighborhood neighborhood, double sigma, ThreadPool& pool);
OnlineResult train_online(Device& device, CpuRows& rows, const CpuCodebook& start,
                          const OnlinePlan& plan, ThreadPool& pool);

// The values that a pass over the rows reads, on average for one.
inline double values_per_row(const RowView& view) {
  if (!view.sparse() || view.count == 0) return static_cast<double>(view.features);
  return 1 + static_cast<double>(view.starts[view.count] - view.starts[0]) /
                 static_cast<double>(view.count);
}

FLASHSOM_END_TARGET
