// The passes over rows that scales and initial maps are made from. See device/device.hpp.
#pragma once

#include "rows/gpu_rows.hpp"

namespace flashsom::gpu {

Summary summarize(const Job& job, GpuRows& rows);
void squared_reach(const Job& job, GpuRows& rows, const double* fill, const double* point,
                   double* out);
void scatter_times(const Job& job, GpuRows& rows, const double* mean, const double* vectors,
                   Index count, double* out);

}  // namespace flashsom::gpu
