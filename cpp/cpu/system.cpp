#include "cpu/system.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <new>
#include <thread>
#include <vector>

#ifdef __x86_64__
#include <cpuid.h>
#endif
#ifdef __linux__
#include <sys/mman.h>
#endif

namespace flashsom {
namespace {

// __builtin_cpu_supports needs a run-time library that Clang on Windows lacks or leaves unset.
Processor ask_processor() {
  Processor found;
#if defined(FLASHSOM_PORTABLE_LANES)
  found.avx2 = found.avx512 = true;
#elif defined(__x86_64__)
  const auto all = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a = 0, b = 0, c = 0, d = 0;
  __cpuid(1, a, b, c, d);
  if (!all(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return found;
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d) == 0) return found;
  // XCR0 has a bit for each kind of register that the system saves.
  constexpr unsigned kYmm = 0x06;
  constexpr unsigned kZmmAndMasks = 0xE0;
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  found.avx2 = all(saved, kYmm) && all(b, bit_AVX2);
  found.avx512 = found.avx2 && all(saved, kZmmAndMasks) &&
                 all(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW);
  found.avx512_vnni = found.avx512 && all(c, bit_AVX512VNNI);
#endif
  return found;
}

constexpr std::size_t kHugePage = std::size_t{1} << 21;
// Allocators take blocks of this size fresh from the system, so they get huge pages.
constexpr std::size_t kLarge = 16 * kHugePage;

std::align_val_t alignment(std::size_t bytes) {
  return std::align_val_t{bytes >= kLarge ? kHugePage : 64};
}

#ifdef _WIN32
// Never destroyed, since other threads may still run while the process ends.
template <class T>
struct Spares {
  // Destructors add to it, and must not run out of memory.
  Spares() { items.reserve(1024); }
  static Spares& shared() {
    static Spares& spares = *new Spares;
    return spares;
  }

  std::mutex mutex;
  std::vector<T> items;
};

// Windows takes far smaller blocks fresh too, so those freed last are kept for the next epoch.
struct Block {
  void* memory;
  std::size_t bytes;
};
constexpr std::size_t kMostBlocks = 128;
constexpr std::size_t kMostBytes = 2 * kLarge;

void* take_spare(std::size_t bytes) {
  auto& [mutex, blocks] = Spares<Block>::shared();
  const std::scoped_lock lock(mutex);
  const auto found = std::ranges::find(blocks, bytes, &Block::bytes);
  if (found == blocks.end()) return nullptr;
  void* memory = found->memory;
  blocks.erase(found);
  return memory;
}

bool keep_spare(void* memory, std::size_t bytes) {
  if (bytes >= kLarge) return false;
  auto& [mutex, blocks] = Spares<Block>::shared();
  const std::scoped_lock lock(mutex);
  blocks.insert(blocks.begin(), {memory, bytes});
  std::size_t total = 0;
  for (const Block& block : blocks) total += block.bytes;
  for (; total > kMostBytes || blocks.size() > kMostBlocks; blocks.pop_back()) {
    total -= blocks.back().bytes;
    ::operator delete(blocks.back().memory, alignment(blocks.back().bytes));
  }
  return true;
}
#else
void* take_spare(std::size_t /*bytes*/) { return nullptr; }
bool keep_spare(void* /*memory*/, std::size_t /*bytes*/) { return false; }
#endif

}  // namespace

const Processor& processor() {
  static const Processor found = ask_processor();
  return found;
}

void* allocate(std::size_t bytes) {
  if (void* spare = take_spare(bytes)) return spare;
  const auto step = static_cast<std::size_t>(alignment(bytes));
  const std::size_t rounded = (bytes / step + 1) * step;
  void* memory = ::operator new(rounded, alignment(bytes));
#ifdef __linux__
  if (bytes >= kLarge) madvise(memory, rounded, MADV_HUGEPAGE);
#endif
  return memory;
}

void deallocate(void* memory, std::size_t bytes) {
  if (!keep_spare(memory, bytes)) ::operator delete(memory, alignment(bytes));
}

#ifdef _WIN32
// Windows tells every loaded library of a thread's start and end, which can take longer than an
// epoch. It has no fork to be confused by idle threads, so they wait for the next task.
struct Thread::State {
  void serve() {
    for (std::unique_lock lock(mutex);; changed.notify_all()) {
      changed.wait(lock, [&] { return task != nullptr; });
      lock.unlock();
      task();
      lock.lock();
      task = nullptr;
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::function<void()> task;
};

Thread::Thread(std::function<void()> task) {
  auto& [mutex, idle] = Spares<std::unique_ptr<State>>::shared();
  if (const std::scoped_lock lock(mutex); !idle.empty()) {
    state_ = std::move(idle.back());
    idle.pop_back();
  }
  if (!state_) {
    state_ = std::make_unique<State>();
    std::thread(&State::serve, state_.get()).detach();
  }
  const std::scoped_lock lock(state_->mutex);
  state_->task = std::move(task);
  state_->changed.notify_all();
}

Thread::~Thread() {
  {
    std::unique_lock lock(state_->mutex);
    state_->changed.wait(lock, [&] { return state_->task == nullptr; });
  }
  auto& [mutex, idle] = Spares<std::unique_ptr<State>>::shared();
  const std::scoped_lock lock(mutex);
  idle.push_back(std::move(state_));
}
#else
struct Thread::State : std::thread {
  using std::thread::thread;
};

Thread::Thread(std::function<void()> task) : state_(std::make_unique<State>(std::move(task))) {}

Thread::~Thread() { state_->join(); }
#endif

}  // namespace flashsom
