// Storage that starts on a cache line and is not cleared, so untouched pages cost nothing.
#pragma once

#include <cstring>
#include <limits>
#include <memory>
#include <new>

#include "cpu/system.hpp"
#include "map/types.hpp"

namespace flashsom {

template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index count) : count_(count) {
    if (count > std::numeric_limits<Index>::max() / 2 / kItem) throw std::bad_alloc();
    const Free free{static_cast<std::size_t>(count * kItem)};
    items_ = {static_cast<T*>(allocate(free.bytes)), free};
  }

  static Buffer zeros(Index count) {
    Buffer buffer(count);
    buffer.clear();
    return buffer;
  }

  void clear() { std::memset(static_cast<void*>(data()), 0, count_ * kItem); }
  Index size() const { return count_; }
  T* data() { return items_.get(); }
  const T* data() const { return items_.get(); }
  T& operator[](Index at) { return data()[at]; }
  const T& operator[](Index at) const { return data()[at]; }

 private:
  static constexpr Index kItem = sizeof(T);
  struct Free {
    std::size_t bytes;
    void operator()(T* items) const { deallocate(items, bytes); }
  };

  std::unique_ptr<T, Free> items_;
  Index count_ = 0;
};

}  // namespace flashsom
