// The seven initial maps, written once over any device.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "device/device.hpp"

namespace flashsom {

enum class Init : std::uint8_t { kPca, kCorners, kUniform, kGaussian, kSamples, kTrials, kGrid };

// Units × features weights in the units of prepared rows, NaN for the features that are left out.
// `summary` describes the whole data in the rows' space; `rows` is all of it, or a sample.
std::vector<double> initial_map(Device& device, Rows& rows, const Summary& summary,
                                const Grid& grid, Init init, std::uint64_t seed, int trials);

// The standard deviations along the two leading principal axes, in scaled space.
std::array<double, 2> main_spreads(Device& device, Rows& rows, const Summary& summary);

}  // namespace flashsom
