#include "cpu/cases.hpp"

#include "cpu/cpu.hpp"

namespace flashsom {

std::vector<DeviceCase> cpu_cases() {
  std::vector<DeviceCase> cases;
  for (const std::string& set : instruction_sets()) {
    cases.push_back(
        {set, [set](const DeviceOptions& options) { return make_cpu_device(options, set); }});
  }
  return cases;
}

std::vector<DeviceCase> device_cases() {
  std::vector<DeviceCase> cases = cpu_cases();
  for (const DeviceCase& pruned : cpu_cases()) {
    cases.push_back({pruned.name + "_unpruned", [pruned](DeviceOptions options) {
                       options.prune = false;
                       return pruned.make(options);
                     }});
  }
  return cases;
}

}  // namespace flashsom
