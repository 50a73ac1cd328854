// Stands in for CUDA's header, so that the host compiler builds cuda/ as it is. It has the part of
// the runtime and of the device functions that those sources use, and no more.
#pragma once

#include <math.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>

#include "threads.hpp"

#define CUDART_VERSION 13000
#define __global__
#define __device__
#define __launch_bounds__(...)
#define FLASHSOM_UNROLL
#define FLASHSOM_UNROLL_FOUR

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInitializationError,
  cudaErrorInvalidConfiguration,
  cudaErrorStubLibrary,
  cudaErrorInsufficientDriver,
  cudaErrorNoDevice,
  cudaErrorInvalidDevice,
  cudaErrorNoKernelImageForDevice,
  cudaErrorUnsupportedPtxVersion,
  cudaErrorInvalidResourceHandle,
  cudaErrorCooperativeLaunchTooLarge,
  cudaErrorNotSupported,
};
enum cudaDeviceAttr {
  cudaDevAttrMultiProcessorCount,
  cudaDevAttrMaxSharedMemoryPerBlockOptin,
  cudaDevAttrCooperativeLaunch,
  cudaDevAttrMemoryPoolsSupported,
  cudaDevAttrSingleToDoublePrecisionPerfRatio,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDefault };
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
enum {
  cudaStreamNonBlocking = 1,
  cudaEventDisableTiming,
  cudaMemAllocationTypePinned,
  cudaMemLocationTypeDevice,
  cudaMemPoolAttrReleaseThreshold,
  cudaFuncAttributeMaxDynamicSharedMemorySize,
  cudaLaunchAttributeCooperative,
};

using cudaStream_t = struct EmulatedStream*;
using cudaEvent_t = struct EmulatedEvent*;
using cudaMemPool_t = struct EmulatedPool*;

struct dim3 {
  dim3(unsigned width = 1) : x(width) {}
  unsigned x;
};
struct cudaDeviceProp {
  const char* name;
  int major, minor;
  std::size_t totalGlobalMem;
};
struct cudaPointerAttributes {
  cudaMemoryType type;
};
struct cudaMemPoolProps {
  int allocType;
  struct {
    int type, id;
  } location;
};
struct cudaLaunchAttribute {
  int id;
  struct {
    int cooperative;
  } val;
};
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  std::size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute* attrs;
  unsigned numAttrs;
};

const char* cudaGetErrorName(cudaError_t status);
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* ordinal);
cudaError_t cudaSetDevice(int ordinal);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int ordinal);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties);
inline cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, int, void*) { return cudaSuccess; }
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* memory);
cudaError_t cudaMallocHost(void** memory, std::size_t bytes);
cudaError_t cudaMalloc(void** memory, std::size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t, cudaStream_t);
cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* memory, int byte, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);

namespace emulation {
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
cudaError_t opt_in(const void* kernel, int shared_bytes);
cudaError_t enqueue_kernel(const cudaLaunchConfig_t& config, const void* kernel,
                           std::function<void()> body);
}  // namespace emulation

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, int /*attribute*/, int value) {
  return emulation::opt_in(reinterpret_cast<const void*>(kernel), value);
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  return emulation::enqueue_kernel(*config, reinterpret_cast<const void*>(kernel),
                                   [=] { kernel(arguments...); });
}

// Device functions.

using emulation::blockDim;
using emulation::blockIdx;
using emulation::least_in_warp;
using emulation::multiply_add;
using emulation::shared_memory;
using emulation::threadIdx;

inline void __syncthreads() { emulation::block_barrier(); }
inline void __syncwarp() { emulation::warp_barrier(); }
inline unsigned __ballot_sync(unsigned mask, bool vote) { return emulation::ballot(mask, vote); }
inline int __any_sync(unsigned mask, bool vote) { return emulation::ballot(mask, vote) != 0; }

template <class T>
T __shfl_sync(unsigned mask, T value, int source) {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  return std::bit_cast<T>(
      static_cast<Bits>(emulation::shuffle(mask, std::bit_cast<Bits>(value), source)));
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip) {
  return __shfl_sync(mask, value, static_cast<int>(threadIdx.x % 32) ^ flip);
}

// Relaxed, as on a GPU: an atomic orders nothing else. Threads never switch within one of these.
template <class T, class Change>
T atomic_change(T* at, Change change) {
  const T old = __atomic_load_n(at, __ATOMIC_RELAXED);
  __atomic_store_n(at, change(old), __ATOMIC_RELAXED);
  return old;
}
template <class T>
T atomicAdd(T* at, T value) {
  return atomic_change(at, [=](T old) { return old + value; });
}
template <class T>
T atomicMin(T* at, T value) {
  return atomic_change(at, [=](T old) { return value < old ? value : old; });
}
template <class T>
T atomicMax(T* at, T value) {
  return atomic_change(at, [=](T old) { return value > old ? value : old; });
}

inline float __fdividef(float a, float b) { return a / b; }
inline float rsqrtf(float value) { return 1 / sqrtf(value); }
inline float __double2float_ru(double value) {
  const auto nearest = static_cast<float>(value);
  return nearest < value ? nextafterf(nearest, INFINITY) : nearest;
}
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }
inline long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }
