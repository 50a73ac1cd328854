#include "card.hpp"

#include <algorithm>
#include <cstdint>
#include <future>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace flashsom::gpu {
namespace {

constexpr std::size_t kSlotBytes = std::size_t{16} << 20;
// One core copies at about half the rate of the bus, and a thread is worth starting for 4 MB.
constexpr std::size_t kBytesPerCopier = std::size_t{4} << 20;
// Scratch up to this size stays with the process between calls, which saves mapping it again.
constexpr std::uint64_t kPooledBytes = std::uint64_t{1} << 30;

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "asking about the GPU");
  return value;
}

cudaMemPool_t make_pool(int ordinal) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = ordinal;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "making a memory pool");
  std::uint64_t threshold = kPooledBytes;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold),
        "making a memory pool");
  return pool;
}

void fill_slot(char* slot, std::size_t offset, std::size_t bytes, const Card::Reader& read,
               int threads) {
  const std::size_t parts = std::clamp<std::size_t>(bytes / kBytesPerCopier, 1, threads);
  const auto copy = [&](std::size_t part) {
    const std::size_t begin = bytes * part / parts;
    read(slot + begin, offset + begin, bytes * (part + 1) / parts - begin);
  };
  std::vector<std::future<void>> others;
  for (std::size_t part = 1; part < parts; ++part) {
    others.push_back(std::async(std::launch::async, copy, part));
  }
  copy(0);
  for (auto& other : others) other.get();
}

}  // namespace

Selection::Selection(int ordinal) : ordinal_(ordinal) {
  refuse_if_forked();
  check(cudaGetDevice(&earlier_), "selecting the GPU");
  check(cudaSetDevice(ordinal), "selecting the GPU");
}

Selection::~Selection() {
  if (earlier_ != ordinal_) forgive(cudaSetDevice(earlier_));
}

Card& Card::open(int ordinal) {
  const int count = count_cards();
  if (ordinal < 0 || ordinal >= count) {
    throw std::runtime_error("There is no cuda:" + std::to_string(ordinal) +
                             ": the last GPU that this process sees is cuda:" +
                             std::to_string(count - 1) + ". flashsom.info() lists them.");
  }
  static std::mutex opening;
  static auto& cards = *new std::map<int, Card*>;
  const std::lock_guard lock(opening);
  Card*& card = cards[ordinal];
  if (card == nullptr) card = new Card(ordinal);
  return *card;
}

Card::Card(int number) : ordinal(number) {
  const Selection selection(ordinal);
  multiprocessors = attribute(cudaDevAttrMultiProcessorCount, ordinal);
  shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal);
  cooperative = attribute(cudaDevAttrCooperativeLaunch, ordinal) != 0;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  if (attribute(cudaDevAttrMemoryPoolsSupported, ordinal) != 0) pool_ = make_pool(ordinal);
  for (Slot& slot : slots_) {
    check(cudaMallocHost(&slot.memory, kSlotBytes), "pinning host memory");
    check(cudaEventCreateWithFlags(&slot.emptied, cudaEventDisableTiming), "making an event");
  }
}

void* Card::allocate(std::size_t bytes, Source source) {
  void* memory = nullptr;
  if (bytes == 0) return memory;
  const cudaError_t status = source == Source::kPool && pool_ != nullptr
                                 ? cudaMallocFromPoolAsync(&memory, bytes, pool_, stream)
                                 : cudaMalloc(&memory, bytes);
  if (status != cudaSuccess) {
    check(status, ("allocating " + std::to_string((bytes >> 20) + 1) +
                   " MB on cuda:" + std::to_string(ordinal))
                      .c_str());
  }
  return memory;
}

void Card::release(void* memory, Source source) const noexcept {
  if (memory == nullptr || forked()) return;
  try {
    const Selection selection(ordinal);
    if (source == Source::kPool && pool_ != nullptr) return forgive(cudaFreeAsync(memory, stream));
    forgive(cudaStreamSynchronize(stream));
    forgive(cudaFree(memory));
  } catch (const std::exception&) {
    return;  // a card that cannot be selected has lost its memory already
  }
}

bool Card::has_room() const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking about the GPU's memory");
  return free >= total / 4;
}

void Card::upload(void* to, std::size_t bytes, const Reader& read, int threads) {
  const std::lock_guard lock(staging_);
  for (std::size_t done = 0; done < bytes; done += kSlotBytes) {
    const Slot& slot = slots_[next_slot_ ^= 1];
    const std::size_t size = std::min(kSlotBytes, bytes - done);
    check(cudaEventSynchronize(slot.emptied), "copying to the GPU");
    fill_slot(static_cast<char*>(slot.memory), done, size, read, threads);
    check(cudaMemcpyAsync(static_cast<char*>(to) + done, slot.memory, size, cudaMemcpyHostToDevice,
                          stream),
          "copying to the GPU");
    check(cudaEventRecord(slot.emptied, stream), "copying to the GPU");
  }
}

void Card::download(void* to, const void* from, std::size_t bytes) const {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying from the GPU");
  wait();
}

void Card::wait() const { check(cudaStreamSynchronize(stream), "running a kernel"); }

}  // namespace flashsom::gpu
