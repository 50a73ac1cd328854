// The second half of a batch epoch. See device/device.hpp.
#pragma once

#include "batch/sums.hpp"
#include "map/neighborhood.hpp"

namespace flashsom::gpu {

std::shared_ptr<CardCodebook> smooth(const Job& job, const CardSums& sums,
                                     const CardCodebook& previous, Neighborhood neighborhood,
                                     double sigma);

}  // namespace flashsom::gpu
