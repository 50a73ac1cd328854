#include "runtime/errors.hpp"

#include <unistd.h>

#include <atomic>
#include <new>
#include <stdexcept>
#include <string>

namespace flashsom::gpu {
namespace {

constexpr const char* kAfterFork =
    "CUDA cannot be used in a process that was forked after its parent used a GPU. Start workers "
    "with multiprocessing's 'spawn' or 'forkserver' method, or use device='cpu'.";

std::atomic<pid_t> first_user = 0;

class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& message) : message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // a string that is copied without throwing
};

std::string remedy(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "Free some of the GPU's memory (CuPy and PyTorch keep pools of it), use a smaller "
             "map, or use device='cpu'.";
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
    case cudaErrorUnsupportedPtxVersion:
      return "There is no NVIDIA driver, or it is too old for CUDA " +
             std::to_string(CUDART_VERSION / 1000) +
             ". Install a current driver, or use device='cpu'.";
    case cudaErrorNoDevice:
      return "The driver sees no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use "
             "device='cpu'.";
    case cudaErrorNoKernelImageForDevice:
      return "This build has no code for this GPU, which needs compute capability 7.5 or more. "
             "Use another GPU, or device='cpu'.";
    case cudaErrorInitializationError:
      return std::string("The usual cause is a fork. ") + kAfterFork;
    default:
      return "Check the GPU with nvidia-smi and start a new process, or use device='cpu'.";
  }
}

}  // namespace

void forgive(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
}

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  forgive(status);
  const std::string message = std::string("CUDA failed while ") + doing + " (" +
                              cudaGetErrorName(status) + "). " + remedy(status);
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw std::runtime_error(message);
}

int count_gpus() {
  refuse_if_forked();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  check(status == cudaSuccess && count == 0 ? cudaErrorNoDevice : status, "looking for a GPU");
  first_user = getpid();
  return count;
}

bool forked() noexcept { return first_user != 0 && first_user != getpid(); }

void refuse_if_forked() {
  if (forked()) throw std::runtime_error(kAfterFork);
}

}  // namespace flashsom::gpu
