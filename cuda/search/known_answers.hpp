// The check that each search kernel passes on a GPU before it is used there.
#pragma once

#include <bitset>
#include <string>

#include "search/candidates.hpp"

namespace flashsom::gpu {

// A bit for each Filter that gave the known answers.
using Trusted = std::bitset<kFilterCount>;

// Runs the check the first time that it is asked about a GPU. Throws std::runtime_error if the
// float64 kernel fails, which leaves nothing to fall back on.
Trusted trusted_filters(Gpu& gpu);

// The names of the kernels that failed on a GPU: empty if none did, or it has not been used.
std::string failed_filters(int ordinal);

}  // namespace flashsom::gpu
