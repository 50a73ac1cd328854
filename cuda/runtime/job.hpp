// One call's use of a GPU.
#pragma once

#include <exception>

#include "cuda_device.hpp"
#include "runtime/gpu.hpp"

namespace flashsom::gpu {

class Job {
 public:
  Job(Gpu& on, const DeviceOptions& with, const CudaLimits& within)
      : gpu(on), options(with), limits(within), selection_(on.ordinal) {}
  // A finished call has waited for its results. An abandoned one must not leave anything running
  // that reads or writes the caller's arrays.
  ~Job() {
    if (std::uncaught_exceptions() > 0) forgive(cudaStreamSynchronize(gpu.stream));
  }

  // Work is queued in pieces of well under a second, with one of these between them for Ctrl-C:
  // `poll` after a piece that ends in a download, and `pause` after any other.
  void poll() const {
    if (options.poll) options.poll();
  }
  void pause() const {
    gpu.transfer.wait();
    poll();
  }

  Gpu& gpu;
  const DeviceOptions& options;
  const CudaLimits& limits;

 private:
  Selection selection_;
};

// Cells of float64 work between two pauses. At four operations each, an estimated 0.15 s on a T4.
inline constexpr Index kExactWorkPerPause = Index{1} << 32;

}  // namespace flashsom::gpu
