// An array in a card's memory.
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
  Buffer(Card& card, Index count, Source source = Source::kPool)
      : memory_(static_cast<T*>(card.allocate(count * sizeof(T), source)), Release{&card, source}),
        count_(count) {}
  Buffer(Card& card, const T* values, Index count, Source source = Source::kPool)
      : Buffer(card, count, source) {
    card.transfer.upload(data(), bytes(),
                         [values](char* out, std::size_t offset, std::size_t size) {
                           std::memcpy(out, reinterpret_cast<const char*>(values) + offset, size);
                         });
  }
  Buffer(Card& card, const std::vector<T>& values)
      : Buffer(card, values.data(), static_cast<Index>(values.size())) {}

  T* data() const { return memory_.get(); }
  std::size_t bytes() const { return count_ * sizeof(T); }

  void set_bytes(int byte) const {
    if (count_ > 0) check(cudaMemsetAsync(data(), byte, bytes(), card().stream), "clearing memory");
  }
  void download(T* out, int threads = 1) const {
    card().transfer.download(out, data(), bytes(), threads);
  }
  std::vector<T> download() const {
    std::vector<T> values(count_);
    download(values.data());
    return values;
  }

 private:
  struct Release {
    Card* card = nullptr;
    Source source = Source::kPool;
    void operator()(T* memory) const { card->release(memory, source); }
  };

  Card& card() const { return *memory_.get_deleter().card; }

  std::unique_ptr<T, Release> memory_{nullptr, Release{}};
  Index count_ = 0;
};

}  // namespace flashsom::gpu
