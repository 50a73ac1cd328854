// The threads of one call. None works on past it, so a forked child has nothing to miss.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "cpu/system.hpp"
#include "device/device.hpp"

namespace flashsom {

class ThreadPool {
 public:
  explicit ThreadPool(const DeviceOptions& options) : options_(options) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return options_.threads; }
  // How many threads pay for work of this many multiply-adds.
  int threads_for(double cost) const;

  // Calls task(0) to task(count - 1), on up to `threads` threads with the caller's among them, and
  // rethrows what a task threw. A task may call this again, and then does that work alone.
  void run(Index count, int threads, const std::function<void(Index)>& task);

  // Calls task(begin, end) on ranges that cover `count` items, each of this cost.
  void split(Index count, double item_cost, const std::function<void(Index, Index)>& task);

  // For long tasks: throws if the caller is interrupted or another task has failed.
  void check();

  // Makes sure of `threads` threads, the caller's included, and says how many there are: fewer
  // when the system refuses more.
  int reserve(int threads);

 private:
  struct Job;
  void serve(int number);
  void work(Job& job);

  const DeviceOptions& options_;
  const std::thread::id caller_ = std::this_thread::get_id();
  std::list<Thread> workers_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable left_;
  Job* job_ = nullptr;
  std::atomic<int> generation_ = 0;
  std::atomic<int> inside_ = 0;
  std::atomic<bool> failed_ = false;
  bool running_ = false;
  bool stopping_ = false;
};

// Tells the processor that this thread is waiting in a loop.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace flashsom
