// One GPU: its properties, its streams and its memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/transfer.hpp"

namespace flashsom::gpu {

// Makes a GPU the thread's current one, and gives the caller's back: other libraries share it.
class Selection {
 public:
  explicit Selection(int ordinal);
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;
  ~Selection();

 private:
  int ordinal_;
  int earlier_ = 0;
};

// The pool is quick, but counts what is in use against the most that it keeps, and gives memory
// back only later. So the bulk of large data comes straight from the driver.
enum class Allocator : std::uint8_t { kPool, kDriver };

// All kernels on a GPU are queued on one stream, so memory may be released while kernels that use
// it are still queued. All but `open` and `release` need the GPU to be selected.
class Gpu {
 public:
  // GPUs last as long as the process, because CUDA may be gone before static destructors run.
  static Gpu& open(int ordinal);

  void* allocate(std::size_t bytes, Allocator allocator);
  void release(void* memory, Allocator allocator) const noexcept;
  // Whether a quarter of the memory is free, which is what kept rows leave for everything else, or
  // would be with `bytes` more in use.
  bool has_room(std::size_t bytes = 0) const;

  const int ordinal;
  int multiprocessors = 0;
  int shared_bytes = 0;   // the most that a block can opt in to
  int float64_ratio = 0;  // float32 operations in the time of one in float64
  bool cooperative = false;
  Transfer transfer;  // on the kernels' stream
  Transfer prefetch;  // beside it, into memory from the driver
  cudaStream_t stream = transfer.stream;

 private:
  explicit Gpu(int number);

  cudaMemPool_t pool_ = nullptr;  // null where the driver has no pools
};

}  // namespace flashsom::gpu
