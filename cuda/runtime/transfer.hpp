// Copies between the host and a GPU, through two pinned slots: one fills while the other travels.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <mutex>

#include "runtime/errors.hpp"

namespace flashsom::gpu {

// It has a stream of its own on the selected GPU, and lasts as long as the process.
class Transfer {
 public:
  // Writes `bytes` bytes of some source, from `offset` on. Several threads may call it at once.
  using Reader = std::function<void(char* out, std::size_t offset, std::size_t bytes)>;

  Transfer();

  // The source is free on return, while the copy may still be queued.
  void upload(void* to, std::size_t bytes, const Reader& read, int threads = 1);
  // To the host or to this GPU. The copy, and all that was queued before it, is done on return.
  void download(void* to, const void* from, std::size_t bytes, int threads = 1);
  void wait() const;

  cudaStream_t stream = nullptr;

 private:
  struct Slot {
    char* memory = nullptr;
    cudaEvent_t copied = nullptr;
  };

  void queue_copy(const Slot& slot, void* to, const void* from, std::size_t bytes,
                  cudaMemcpyKind kind) const;

  std::mutex busy_;
  std::array<Slot, 2> slots_;
  int next_slot_ = 0;
};

}  // namespace flashsom::gpu
