// Winner search: the choice of filter, and the batches. See device/device.hpp.
#pragma once

#include "rows/gpu_rows.hpp"
#include "search/rerank.hpp"

namespace flashsom::gpu {

// The k winners of some rows of a chunk, on the GPU.
Winners find_winners(const Job& job, const Matrix& rows, bool gaps, const GpuCodebook& codebook,
                     int k, bool with_distances);

void search(const Job& job, GpuRows& rows, const GpuCodebook& codebook, int k, std::int64_t* units,
            double* distances);
void distances(const Job& job, GpuRows& rows, const GpuCodebook& codebook, double* out);

}  // namespace flashsom::gpu
