// An array in a GPU's memory.
#pragma once

#include <cstring>
#include <memory>
#include <vector>

#include "map/types.hpp"
#include "runtime/gpu.hpp"

namespace flashsom::gpu {

template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Gpu& gpu, Index count, Allocator allocator = Allocator::kPool)
      : memory_(static_cast<T*>(gpu.allocate(count * sizeof(T), allocator)),
                Release{&gpu, allocator}),
        count_(count) {}
  Buffer(Gpu& gpu, const T* values, Index count, Allocator allocator = Allocator::kPool)
      : Buffer(gpu, count, allocator) {
    gpu.transfer.upload(data(), bytes(), [values](char* out, std::size_t offset, std::size_t size) {
      std::memcpy(out, reinterpret_cast<const char*>(values) + offset, size);
    });
  }
  Buffer(Gpu& gpu, const std::vector<T>& values)
      : Buffer(gpu, values.data(), static_cast<Index>(values.size())) {}

  T* data() const { return memory_.get(); }
  std::size_t bytes() const { return count_ * sizeof(T); }

  void set_bytes(int byte) const {
    if (count_ > 0) check(cudaMemsetAsync(data(), byte, bytes(), gpu().stream), "clearing memory");
  }
  void download(T* out, int threads = 1) const {
    gpu().transfer.download(out, data(), bytes(), threads);
  }
  std::vector<T> download() const {
    std::vector<T> values(count_);
    download(values.data());
    return values;
  }

 private:
  struct Release {
    Gpu* gpu = nullptr;
    Allocator allocator = Allocator::kPool;
    void operator()(T* memory) const { gpu->release(memory, allocator); }
  };

  Gpu& gpu() const { return *memory_.get_deleter().gpu; }

  std::unique_ptr<T, Release> memory_{nullptr, Release{}};
  Index count_ = 0;
};

}  // namespace flashsom::gpu
