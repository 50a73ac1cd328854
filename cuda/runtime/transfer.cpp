#include "runtime/transfer.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/threads/thread_pool.hpp"

namespace flashsom::gpu {
namespace {

constexpr std::size_t kSlotBytes = std::size_t{8} << 20;

// One core copies at a fraction of the rate of the bus, so several share each slot.
class Copiers {
 public:
  Copiers(std::size_t bytes, int threads)
      : options_{.threads = static_cast<int>(std::clamp<std::size_t>(
                     bytes / kBytesPerThread, 1, std::min(threads, kMostThreads))),
                 .poll = {}} {}

  // Calls copy(offset, size) on pieces that cover `bytes`.
  void run(std::size_t bytes, const std::function<void(std::size_t, std::size_t)>& copy) {
    pool_.run(divide_up(static_cast<Index>(bytes), kPieceBytes), options_.threads, [&](Index at) {
      copy(at * kPieceBytes, std::min(kPieceBytes, bytes - at * kPieceBytes));
    });
  }

 private:
  static constexpr std::size_t kBytesPerThread = std::size_t{1} << 20;
  static constexpr std::size_t kPieceBytes = std::size_t{256} << 10;
  static constexpr int kMostThreads = 8;

  DeviceOptions options_;
  ThreadPool pool_{options_};
};

bool is_on_gpu(const void* memory) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, memory), "asking where a result goes");
  return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
}

}  // namespace

Transfer::Transfer() {
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  for (Slot& slot : slots_) {
    check(cudaMallocHost(reinterpret_cast<void**>(&slot.memory), kSlotBytes),
          "pinning host memory");
    check(cudaEventCreateWithFlags(&slot.copied, cudaEventDisableTiming), "making an event");
  }
}

void Transfer::queue_copy(const Slot& slot, void* to, const void* from, std::size_t bytes,
                          cudaMemcpyKind kind) const {
  check(cudaMemcpyAsync(to, from, bytes, kind, stream), "copying");
  check(cudaEventRecord(slot.copied, stream), "copying");
}

void Transfer::upload(void* to, std::size_t bytes, const Reader& read, int threads) {
  const std::lock_guard lock(busy_);
  Copiers copiers(bytes, threads);
  for (std::size_t done = 0; done < bytes; done += kSlotBytes) {
    const Slot& slot = slots_[next_slot_ ^= 1];
    const std::size_t size = std::min(kSlotBytes, bytes - done);
    check(cudaEventSynchronize(slot.copied), "copying to the GPU");
    copiers.run(size, [&](std::size_t at, std::size_t n) { read(slot.memory + at, done + at, n); });
    queue_copy(slot, static_cast<char*>(to) + done, slot.memory, size, cudaMemcpyHostToDevice);
  }
}

void Transfer::download(void* to, const void* from, std::size_t bytes, int threads) {
  if (bytes == 0) return;
  if (is_on_gpu(to)) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying on the GPU");
    return wait();
  }
  const std::lock_guard lock(busy_);
  const auto slot_at = [&](std::size_t done) -> Slot& { return slots_[done / kSlotBytes % 2]; };
  const auto fetch = [&](std::size_t done) {
    if (done >= bytes) return;
    queue_copy(slot_at(done), slot_at(done).memory, static_cast<const char*>(from) + done,
               std::min(kSlotBytes, bytes - done), cudaMemcpyDeviceToHost);
  };
  Copiers copiers(bytes, threads);
  fetch(0);
  for (std::size_t done = 0; done < bytes; done += kSlotBytes) {
    fetch(done + kSlotBytes);
    check(cudaEventSynchronize(slot_at(done).copied), "running a kernel");
    copiers.run(std::min(kSlotBytes, bytes - done), [&](std::size_t at, std::size_t n) {
      std::memcpy(static_cast<char*>(to) + done + at, slot_at(done).memory + at, n);
    });
  }
}

void Transfer::wait() const { check(cudaStreamSynchronize(stream), "running a kernel"); }

}  // namespace flashsom::gpu
