// One GPU: its properties, its stream, its memory, and the way data gets there and back.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>

#include "errors.hpp"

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
enum class Source : std::uint8_t { kPool, kDriver };

// All work on a card is queued on one stream, so memory may be released while kernels that use it
// are still queued. All but `open` and `release` need the card to be selected.
class Card {
 public:
  // Writes `bytes` bytes of some source, from `offset` on. Several threads may call it at once.
  using Reader = std::function<void(char* out, std::size_t offset, std::size_t bytes)>;

  // Cards last as long as the process, because CUDA may be gone before static destructors run.
  static Card& open(int ordinal);

  void* allocate(std::size_t bytes, Source source);
  void release(void* memory, Source source) const noexcept;
  // Whether a quarter of the memory is free, which is what kept rows leave for everything else.
  bool has_room() const;

  // Through two pinned slots, one filling while the other travels. The source is free on return.
  void upload(void* to, std::size_t bytes, const Reader& read, int threads = 1);
  // To the host or to this card. The copy, and all that was queued before it, is done on return.
  void download(void* to, const void* from, std::size_t bytes) const;
  void wait() const;

  const int ordinal;
  int multiprocessors = 0;
  int shared_bytes = 0;  // the most that a block can opt in to
  bool cooperative = false;
  cudaStream_t stream = nullptr;

 private:
  struct Slot {
    void* memory = nullptr;
    cudaEvent_t emptied = nullptr;
  };

  explicit Card(int number);

  cudaMemPool_t pool_ = nullptr;  // null where the driver has no pools
  std::mutex staging_;
  std::array<Slot, 2> slots_;
  int next_slot_ = 0;
};

}  // namespace flashsom::gpu
