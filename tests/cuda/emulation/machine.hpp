// The emulated machine, which tests may change.
#pragma once

#include <cuda_runtime.h>

#include <deque>

namespace emulation {

struct Gpu {
  int multiprocessors = 3;
  int shared_bytes = 64 << 10;
  bool cooperative = true;
  bool pools = true;
  int float64_ratio = 32;
  std::size_t memory = std::size_t{1} << 30;
  Defect defect = Defect::kNone;

  std::size_t allocated = 0;
  std::size_t uploaded = 0;  // bytes, ever
  std::size_t downloaded = 0;
  std::size_t launches = 0;
  std::size_t waits = 0;  // of the host, for work that was not yet done
};

struct Machine {
  cudaError_t driver = cudaSuccess;
  std::deque<Gpu> gpus{Gpu{}, Gpu{}};
};

Machine& machine();

}  // namespace emulation
