// The CPU device, in the widest vector instructions that the processor has.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/device.hpp"

namespace flashsom {

// Those that this build and this processor both have, narrowest first, out of "baseline", "avx2"
// and "avx512".
std::vector<std::string> instruction_sets();

// The widest of them, or the one that FLASHSOM_SIMD names. Throws std::invalid_argument for a name
// that is unknown or that the processor lacks.
std::string default_instruction_set();

// The names of the candidate filters, in the order that a search considers them.
std::vector<std::string> cpu_filters();

// Throws std::invalid_argument for an unknown instruction set or filter.
std::shared_ptr<Device> make_cpu_device(const DeviceOptions& options,
                                        const std::string& instruction_set);

// out[i] is the metric's distance between the units a[i] and b[i].
void unit_distances(const Space& space, const double* weights, Index units, const Index* a,
                    const Index* b, Index count, double* out);

}  // namespace flashsom
