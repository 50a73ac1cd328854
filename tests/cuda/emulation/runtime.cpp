// The runtime, as strict as CUDA allows it to be. Queued work runs only when something waits for
// it, fresh memory is all NaN, and under AddressSanitizer the host cannot touch a GPU's memory.
#include <cstring>
#include <map>
#include <mutex>

#include "machine.hpp"

#ifdef EMULATION_ASAN
#include <sanitizer/asan_interface.h>
#endif

struct EmulatedStream {
  int ordinal;
  std::deque<std::function<void()>> queue = {};
  std::size_t done = 0;
};

struct EmulatedEvent {
  cudaStream_t stream = nullptr;
  std::size_t position = 0;
};

namespace emulation {
namespace {

struct Allocation {
  std::size_t bytes;
  int ordinal;
};

struct Runtime {
  std::recursive_mutex mutex;
  std::deque<EmulatedStream> streams;
  std::deque<EmulatedEvent> events;
  std::map<char*, Allocation> allocations;
  std::map<std::pair<const void*, int>, std::size_t> shared_opted;
};

// Handles may be released while the process ends, so this is never destroyed.
Runtime& runtime = *new Runtime;
thread_local int selected = 0;

using Lock = std::lock_guard<std::recursive_mutex>;

Gpu& selected_gpu() { return machine().gpus[selected]; }

void hide_memory([[maybe_unused]] bool hidden) {
#ifdef EMULATION_ASAN
  for (const auto& [start, allocation] : runtime.allocations) {
    (hidden ? __asan_poison_memory_region : __asan_unpoison_memory_region)(start, allocation.bytes);
  }
#endif
}

void run_until(EmulatedStream& stream, std::size_t position) {
  if (stream.done >= position) return;
  ++machine().gpus[stream.ordinal].waits;
  hide_memory(false);
  for (; stream.done < position; ++stream.done) {
    stream.queue.front()();
    stream.queue.pop_front();
  }
  hide_memory(true);
}

bool on_selected_gpu(const void* memory, std::size_t bytes) {
  auto* start = static_cast<char*>(const_cast<void*>(memory));
  auto found = runtime.allocations.upper_bound(start);
  if (found == runtime.allocations.begin()) return false;
  --found;
  return found->second.ordinal == selected && start + bytes <= found->first + found->second.bytes;
}

void free_now(void* memory) {
  runtime.allocations.erase(static_cast<char*>(memory));
  std::free(memory);
}

void give_back(void* memory) {
  const Allocation& allocation = runtime.allocations.at(static_cast<char*>(memory));
  machine().gpus[allocation.ordinal].allocated -= allocation.bytes;
}

}  // namespace

Machine& machine() {
  static Machine& only = *new Machine;
  return only;
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  const Lock lock(runtime.mutex);
  if (stream->ordinal != selected) return cudaErrorInvalidResourceHandle;
  stream->queue.push_back(std::move(work));
  return cudaSuccess;
}

cudaError_t opt_in(const void* kernel, int shared_bytes) {
  const Lock lock(runtime.mutex);
  if (shared_bytes > selected_gpu().shared_bytes) return cudaErrorInvalidValue;
  runtime.shared_opted[{kernel, selected}] = shared_bytes;
  return cudaSuccess;
}

cudaError_t enqueue_kernel(const cudaLaunchConfig_t& config, const void* kernel,
                           std::function<void()> body) {
  const Lock lock(runtime.mutex);
  Gpu& gpu = selected_gpu();
  const bool cooperative = config.numAttrs > 0 && config.attrs->val.cooperative != 0;
  const std::size_t allowed =
      runtime.shared_opted.try_emplace({kernel, selected}, 48 << 10).first->second;
  if (config.gridDim.x == 0 || config.blockDim.x == 0 || config.blockDim.x > 1024) {
    return cudaErrorInvalidConfiguration;
  }
  if (config.dynamicSmemBytes > allowed) return cudaErrorInvalidValue;
  if (cooperative && !gpu.cooperative) return cudaErrorNotSupported;
  if (cooperative && static_cast<int>(config.gridDim.x) > gpu.multiprocessors) {
    return cudaErrorCooperativeLaunchTooLarge;
  }
  ++gpu.launches;
  return enqueue(config.stream, [config, cooperative, defect = gpu.defect, body = std::move(body)] {
    run({config.gridDim.x, config.blockDim.x, config.dynamicSmemBytes, cooperative, defect,
         [](const void* call) { (*static_cast<const std::function<void()>*>(call))(); }, &body});
  });
}

}  // namespace emulation

using namespace emulation;

const char* cudaGetErrorName(cudaError_t /*status*/) { return "an emulated error"; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(machine().gpus.size());
  return machine().driver;
}

cudaError_t cudaGetDevice(int* ordinal) {
  *ordinal = selected;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal) {
  if (ordinal < 0 || ordinal >= std::ssize(machine().gpus)) return cudaErrorInvalidDevice;
  selected = ordinal;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  *properties = {"host emulation", 7, 5, machine().gpus.at(ordinal).memory};
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int ordinal) {
  const Gpu& gpu = machine().gpus.at(ordinal);
  const int values[] = {gpu.multiprocessors, gpu.shared_bytes, gpu.cooperative, gpu.pools,
                        gpu.float64_ratio};
  *value = values[which];
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const Lock lock(runtime.mutex);
  *stream = &runtime.streams.emplace_back(EmulatedStream{selected});
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const Lock lock(runtime.mutex);
  run_until(*stream, stream->done + stream->queue.size());
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  const Lock lock(runtime.mutex);
  *event = &runtime.events.emplace_back();
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const Lock lock(runtime.mutex);
  *event = {stream, stream->done + stream->queue.size()};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const Lock lock(runtime.mutex);
  if (event->stream != nullptr) run_until(*event->stream, event->position);
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  Gpu& gpu = machine().gpus.at(properties->location.id);
  *pool = reinterpret_cast<cudaMemPool_t>(&gpu);
  return gpu.pools ? cudaSuccess : cudaErrorNotSupported;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const Lock lock(runtime.mutex);
  *total = selected_gpu().memory;
  *free = *total - selected_gpu().allocated;
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* memory) {
  const Lock lock(runtime.mutex);
  attributes->type = on_selected_gpu(memory, 1) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
  *memory = std::malloc(bytes);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  const Lock lock(runtime.mutex);
  Gpu& gpu = selected_gpu();
  if (gpu.allocated + bytes > gpu.memory) return cudaErrorMemoryAllocation;
  gpu.allocated += bytes;
  *memory = std::memset(std::malloc(bytes), 0xff, bytes);
  runtime.allocations[static_cast<char*>(*memory)] = {bytes, selected};
  hide_memory(true);
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const Lock lock(runtime.mutex);
  give_back(memory);
  free_now(memory);
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t stream) {
  return stream->ordinal == selected ? cudaMalloc(memory, bytes) : cudaErrorInvalidResourceHandle;
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  const Lock lock(runtime.mutex);
  give_back(memory);
  return enqueue(stream, [memory] { free_now(memory); });
}

cudaError_t cudaMemsetAsync(void* memory, int byte, std::size_t bytes, cudaStream_t stream) {
  const Lock lock(runtime.mutex);
  if (!on_selected_gpu(memory, bytes)) return cudaErrorInvalidValue;
  return enqueue(stream, [=] { std::memset(memory, byte, bytes); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const Lock lock(runtime.mutex);
  const bool upwards = kind == cudaMemcpyHostToDevice;
  if (!on_selected_gpu(upwards ? to : from, bytes)) return cudaErrorInvalidValue;
  (upwards ? selected_gpu().uploaded : selected_gpu().downloaded) += bytes;
  return enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}
