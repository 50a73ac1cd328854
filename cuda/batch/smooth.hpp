// The second half of a batch epoch. See device/device.hpp.
#pragma once

#include "batch/sums.hpp"
#include "map/neighborhood.hpp"

namespace flashsom::gpu {

std::shared_ptr<GpuCodebook> smooth(const Job& job, const GpuSums& sums,
                                    const GpuCodebook& previous, Neighborhood neighborhood,
                                    double sigma);

}  // namespace flashsom::gpu
