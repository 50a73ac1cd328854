// The module, and the opening of devices.
#include <pybind11/stl.h>

#include <charconv>
#include <chrono>
#include <optional>

#include "bindings/bindings.hpp"
#include "bindings/names.hpp"
#include "cpu/cpu.hpp"

namespace flashsom {
namespace {

using namespace py::literals;

// The one thread that Python gives signals to. In a forked child it is the one that forked.
std::atomic<unsigned long> main_thread;

// Taking the GIL can mean waiting for another thread, so signals are looked at 20 times a second.
void check_signals() {
  thread_local auto last = std::chrono::steady_clock::now();
  const auto now = std::chrono::steady_clock::now();
  if (now - last < std::chrono::milliseconds(50)) return;
  last = now;
  if (PyThread_get_thread_ident() != main_thread) return;
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

std::shared_ptr<Device> open_device(const std::string& name, int threads, bool prune,
                                    const std::optional<std::string>& instruction_set,
                                    const std::optional<std::string>& filter) {
  require(threads >= 1, "A device needs at least one thread.");
  const DeviceOptions options{threads, check_signals, prune, filter.value_or("")};
  require(!filter || name == "cpu", "Only the CPU can be given a candidate filter.");
  if (name == "cpu") {
    return make_cpu_device(options, instruction_set ? *instruction_set : default_instruction_set());
  }
  if (name == "cuda") return open_device("cuda:0", threads, prune, instruction_set, filter);
  if (name.starts_with("cuda:")) {
    int ordinal = -1;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data() + 5, end, ordinal).ptr == end && ordinal >= 0) {
      auto device = open_cuda_device(ordinal, options);
      device->name = name;
      return device;
    }
  }
  throw std::invalid_argument("A device is 'cpu', 'cuda' or 'cuda:N', but got '" + name + "'.");
}

py::tuple metrics_where(bool (*holds)(Metric)) {
  py::list names;
  for (const char* name : kMetrics.names) {
    if (holds(kMetrics.parse(name))) names.append(name);
  }
  return {names};
}

void bind_all(py::module_& module) {
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  if (const auto os = py::module_::import("os"); py::hasattr(os, "register_at_fork")) {
    const py::cpp_function forked([] { main_thread = PyThread_get_thread_ident(); });
    os.attr("register_at_fork")("after_in_child"_a = forked);
  }
  module.attr("MAX_UNITS") = kMaxUnits;
  module.attr("MAX_FEATURES") = kMaxFeatures;
  module.attr("MAX_HELD_ROWS") = kMaxHeldRows;
  module.attr("METRICS") = py::tuple(py::cast(kMetrics.names));
  module.attr("ANGULAR_METRICS") = metrics_where(is_angular);
  module.attr("CENTERED_METRICS") = metrics_where(is_centred);
  module.attr("LATTICES") = py::tuple(py::cast(kLattices.names));
  module.attr("BOUNDARIES") = py::tuple(py::cast(kBoundaries.names));
  module.attr("NEIGHBORHOODS") = py::tuple(py::cast(kNeighborhoods.names));
  module.attr("INITS") = py::tuple(py::cast(kInits.names));
  module.attr("CPU_FILTERS") = py::tuple(py::cast(cpu_filters()));
  module.def("instruction_sets", instruction_sets);
  module.def("default_instruction_set", default_instruction_set);
  bind_map(module);
  bind_medians(module);
  bind_handles(module);
  DeviceClass device(module, "Device");
  device.def(py::init(&open_device), "name"_a = "cpu", "threads"_a = 1, py::kw_only(),
             "prune"_a = true, "instruction_set"_a = py::none(), "filter"_a = py::none());
  device.def_readonly("name", &Device::name);
  bind_search(device);
  bind_training(module, device);
  bind_cuda(module, device);
}

}  // namespace
}  // namespace flashsom

PYBIND11_MODULE(_core, module) { flashsom::bind_all(module); }
