// What the binding files share. They check, convert, release the GIL and call; nothing more.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "device/device.hpp"

namespace flashsom {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using DeviceClass = py::class_<Device, std::shared_ptr<Device>>;
using SpacePointer = std::shared_ptr<Space>;

// Python's `Rows`: a device's rows, and the Python objects whose memory they point into.
struct HeldRows {
  py::object owners;
  std::shared_ptr<Rows> rows;
  std::atomic<bool> busy = false;
};

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// Releases the GIL. Python ends a daemon thread that asks for it back during shutdown by unwinding
// its stack, which would abort the process from a destructor; such a thread waits here instead.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

 private:
  PyThreadState* state_;
};

// The time in which native work runs on some rows: the GIL is released, and they are its alone.
class Working {
 public:
  explicit Working(HeldRows& held) : claim_(claim(held)) {}

 private:
  struct Release {
    void operator()(HeldRows* held) const { held->busy = false; }
  };
  static HeldRows* claim(HeldRows& held) {
    require(!held.busy.exchange(true), "These rows are in use by another call.");
    return &held;
  }

  std::unique_ptr<HeldRows, Release> claim_;
  WithoutGil release_;
};

template <class T>
std::vector<T> to_vector(const Array<T>& values) {
  require(values.ndim() == 1, "Expected a one-dimensional array.");
  return {values.data(), values.data() + values.size()};
}

inline Array<double> to_array(const std::vector<double>& values) {
  return Array<double>(std::ssize(values), values.data());
}

// Completes a view of values with its sample weights, checks it, and has the device hold it.
std::unique_ptr<HeldRows> hold_view(Device& device, RowView view, Index stored_values,
                                    const SpacePointer& space, const py::object& weights,
                                    const py::object& owners);
// Throws unless the codebook can be searched for these rows' k winners.
void check_search(const HeldRows& held, const Codebook& codebook, int k = 1);
// Throws unless the weights are units × features, and finite where they take part.
void check_weights(const Array<double>& weights, Index units, const Space& space);

void bind_map(py::module_& module);
void bind_medians(py::module_& module);
void bind_handles(py::module_& module);
void bind_search(DeviceClass& device);
void bind_training(py::module_& module, DeviceClass& device);

void bind_cuda(py::module_& module, DeviceClass& device);
std::shared_ptr<Device> open_cuda_device(int ordinal, const DeviceOptions& options);

}  // namespace flashsom
