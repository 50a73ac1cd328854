// Chosen rows, prepared and laid one after another on the GPU.
#pragma once

#include "rows/gpu_rows.hpp"

namespace flashsom::gpu {

struct RowShare {
  double weight;  // zero for a row that takes no part
  int observed;
};

template <class Real>
struct PreparedRows {
  Buffer<Real> values;  // NaN in gaps, in features left out, and for a row that takes no part
  Buffer<RowShare> shares;
};

// (prepared row - centre) * multipliers. Both arrays are on the GPU, or both are null.
template <class Real>
PreparedRows<Real> prepare_rows(const Job& job, GpuRows& rows, std::span<const Index> which,
                                const double* centre, const double* multipliers);

void gather(const Job& job, GpuRows& rows, std::span<const Index> which, double* out);

}  // namespace flashsom::gpu
