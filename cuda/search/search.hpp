// Winner search: the choice of filter, and the batches. See device/device.hpp.
//
// A filter scores every pair of a row and a unit in low precision, and lists the units within a
// bound on its rounding. Float64 reranks those, so every filter gives the same answer; a row with
// one candidate needs no float64 unless its distance is wanted. When float16 leaves too many
// candidates, as for two tight clusters far apart, float32 takes over. A row whose list overflows,
// as on a map whose units are all alike, is measured against every unit, in launches short enough
// for Ctrl-C. For more than one winner, one group of threads takes such a row, so that launch has
// no such bound.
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
