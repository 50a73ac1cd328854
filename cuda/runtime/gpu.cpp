#include "runtime/gpu.hpp"

#include <cstdint>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>

namespace flashsom::gpu {
namespace {

// Scratch up to this size stays with the process between calls, which saves mapping it again.
constexpr std::uint64_t kPooledBytes = std::uint64_t{1} << 30;

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "asking about the GPU");
  return value;
}

cudaMemPool_t make_pool(int ordinal) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = ordinal;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "making a memory pool");
  std::uint64_t threshold = kPooledBytes;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold),
        "making a memory pool");
  return pool;
}

}  // namespace

Selection::Selection(int ordinal) : ordinal_(ordinal) {
  refuse_if_forked();
  check(cudaGetDevice(&earlier_), "selecting the GPU");
  check(cudaSetDevice(ordinal), "selecting the GPU");
}

Selection::~Selection() {
  if (earlier_ != ordinal_) forgive(cudaSetDevice(earlier_));
}

Gpu& Gpu::open(int ordinal) {
  const int count = count_gpus();
  if (ordinal < 0 || ordinal >= count) {
    throw std::runtime_error("There is no cuda:" + std::to_string(ordinal) +
                             ": the last GPU that this process sees is cuda:" +
                             std::to_string(count - 1) + ". flashsom.info() lists them.");
  }
  static std::mutex opening;
  static auto& gpus = *new std::map<int, Gpu*>;
  const std::lock_guard lock(opening);
  Gpu*& gpu = gpus[ordinal];
  if (gpu == nullptr) {
    const Selection selection(ordinal);
    gpu = new Gpu(ordinal);
  }
  return *gpu;
}

Gpu::Gpu(int number) : ordinal(number) {
  multiprocessors = attribute(cudaDevAttrMultiProcessorCount, ordinal);
  shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal);
  cooperative = attribute(cudaDevAttrCooperativeLaunch, ordinal) != 0;
  float64_ratio = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, ordinal);
  if (attribute(cudaDevAttrMemoryPoolsSupported, ordinal) != 0) pool_ = make_pool(ordinal);
}

void* Gpu::allocate(std::size_t bytes, Allocator allocator) {
  void* memory = nullptr;
  if (bytes == 0) return memory;
  const cudaError_t status = allocator == Allocator::kPool && pool_ != nullptr
                                 ? cudaMallocFromPoolAsync(&memory, bytes, pool_, stream)
                                 : cudaMalloc(&memory, bytes);
  if (status != cudaSuccess) {
    check(status, ("allocating " + std::to_string((bytes >> 20) + 1) +
                   " MB on cuda:" + std::to_string(ordinal))
                      .c_str());
  }
  return memory;
}

void Gpu::release(void* memory, Allocator allocator) const noexcept {
  if (memory == nullptr || forked()) return;
  try {
    const Selection selection(ordinal);
    if (allocator == Allocator::kPool && pool_ != nullptr)
      return forgive(cudaFreeAsync(memory, stream));
    forgive(cudaStreamSynchronize(stream));
    forgive(cudaFree(memory));
  } catch (const std::exception&) {
    return;  // a GPU that cannot be selected has lost its memory already
  }
}

bool Gpu::has_room(std::size_t bytes) const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking about the GPU's memory");
  return free >= total / 4 + bytes;
}

}  // namespace flashsom::gpu
