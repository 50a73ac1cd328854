// Online training: the choice of trainer, and the loop over windows of steps.
#pragma once

#include "rows/gpu_rows.hpp"
#include "search/gpu_codebook.hpp"

namespace flashsom::gpu {

OnlineResult train_online(const Job& job, Device& device, GpuRows& rows, const GpuCodebook& start,
                          const OnlinePlan& plan);

}  // namespace flashsom::gpu
