#include "cpu/cpu.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "cpu/kernel_sets.hpp"
#include "cpu/system.hpp"

namespace flashsom {
namespace {

struct KernelSet {
  const char* name;
  std::shared_ptr<Device> (*make)(const DeviceOptions&);
};

std::vector<KernelSet> usable_sets() {
  std::vector<KernelSet> sets{{"baseline", baseline::make_device}};
#ifdef FLASHSOM_HAS_AVX2
  if (processor().avx2) sets.push_back({"avx2", avx2::make_device});
#endif
#ifdef FLASHSOM_HAS_AVX512
  if (processor().avx512) sets.push_back({"avx512", avx512::make_device});
#endif
  return sets;
}

KernelSet find_set(const std::string& name) {
  std::string allowed;
  for (const KernelSet& set : usable_sets()) {
    if (name == set.name) return set;
    allowed.append(allowed.empty() ? "'" : ", '").append(set.name).append("'");
  }
  throw std::invalid_argument("The instruction set (FLASHSOM_SIMD) must be one of " + allowed +
                              " on this machine, but got '" + name + "'.");
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const KernelSet& set : usable_sets()) names.emplace_back(set.name);
  return names;
}

std::string default_instruction_set() {
  const char* forced = std::getenv("FLASHSOM_SIMD");
  return forced != nullptr && *forced != '\0' ? find_set(forced).name : usable_sets().back().name;
}

std::vector<std::string> cpu_filters() { return baseline::filter_names(); }

std::shared_ptr<Device> make_cpu_device(const DeviceOptions& options,
                                        const std::string& instruction_set) {
  if (!options.filter.empty() && std::ranges::count(cpu_filters(), options.filter) == 0) {
    throw std::invalid_argument("The CPU has no candidate filter called '" + options.filter + "'.");
  }
  return find_set(instruction_set).make(options);
}

}  // namespace flashsom
