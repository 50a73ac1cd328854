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
    constexpr Index kLine = 64;
    constexpr Index kHugePage = Index{1} << 21;
    if (count > std::numeric_limits<Index>::max() / 2 / kItem) throw std::bad_alloc();
    // An epoch makes several codebook-sized arrays. The allocator reuses those under 32 MB; larger
    // ones come fresh from the system, where small pages would cost a fault for every 4 kB.
    const Index alignment = count * kItem >= 16 * kHugePage ? kHugePage : kLine;
    const Index bytes = round_up(count * kItem + 1, alignment);
    const Free free{static_cast<std::align_val_t>(alignment)};
    items_ = {static_cast<T*>(::operator new(bytes, free.alignment)), free};
    if (alignment == kHugePage) prefer_huge_pages(items_.get(), bytes);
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
    std::align_val_t alignment;
    void operator()(T* items) const { ::operator delete(items, alignment); }
  };

  std::unique_ptr<T, Free> items_;
  Index count_ = 0;
};

}  // namespace flashsom
