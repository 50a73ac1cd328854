#include "cpu/threads/thread_pool.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <system_error>

namespace flashsom {
namespace {

// Starting a thread takes about 50 µs, the time of two million multiply-adds.
constexpr double kCostPerThread = 4e6;
// About a millisecond: short enough to balance the threads and to notice Ctrl-C.
constexpr double kCostPerRange = 3e7;
// The phases of a call follow each other closely, and a short spin saves a sleep between them.
constexpr int kSpins = 2000;

struct Abandoned : std::exception {};

}  // namespace

struct ThreadPool::Job {
  const std::function<void(Index)>& task;
  Index count;
  int threads;
  std::atomic<Index> next = 0;
  std::exception_ptr failure = nullptr;
};

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    ++generation_;
  }
  posted_.notify_all();
  workers_.clear();
}

int ThreadPool::threads_for(double cost) const {
  return static_cast<int>(std::clamp<double>(cost / kCostPerThread, 1, options_.threads));
}

void ThreadPool::check() {
  if (failed_.load(std::memory_order_relaxed)) throw Abandoned();
  if (options_.poll && std::this_thread::get_id() == caller_) options_.poll();
}

int ThreadPool::reserve(int threads) {
  try {
    while (std::ssize(workers_) + 1 < threads) {
      workers_.emplace_back(
          [this, number = static_cast<int>(workers_.size()) + 1] { serve(number); });
    }
  } catch (const std::system_error&) {
    return static_cast<int>(workers_.size()) + 1;
  }
  return threads;
}

void ThreadPool::work(Job& job) {
  try {
    for (Index at = job.next++; at < job.count; at = job.next++) {
      job.task(at);
      check();
    }
    check();
  } catch (...) {
    if (!failed_.exchange(true)) job.failure = std::current_exception();
  }
}

void ThreadPool::serve(int number) {
  for (int seen = 0;;) {
    for (int spin = 0; spin < kSpins && generation_ == seen; ++spin) relax();
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [&] { return generation_ != seen; });
    if (stopping_) return;
    seen = generation_;
    Job* job = job_;
    if (job == nullptr || number >= job->threads) continue;
    ++inside_;
    lock.unlock();
    work(*job);
    lock.lock();
    if (--inside_ == 0) left_.notify_one();
  }
}

void ThreadPool::run(Index count, int threads, const std::function<void(Index)>& task) {
  if (running_ || threads <= 1 || count <= 1) {
    for (Index at = 0; at < count; ++at) {
      task(at);
      check();
    }
    return;
  }
  Job job{task, count, reserve(static_cast<int>(std::min<Index>(threads, count)))};
  std::unique_lock lock(mutex_);
  running_ = true;
  job_ = &job;
  ++generation_;
  lock.unlock();
  posted_.notify_all();
  work(job);
  for (int spin = 0; spin < kSpins && inside_ > 0; ++spin) relax();
  lock.lock();
  job_ = nullptr;
  while (!left_.wait_for(lock, std::chrono::milliseconds(20), [&] { return inside_ == 0; })) {
    lock.unlock();
    work(job);  // Nothing is left to take: this only polls.
    lock.lock();
  }
  running_ = false;
  if (failed_.exchange(false)) std::rethrow_exception(job.failure);
}

void ThreadPool::split(Index count, double item_cost,
                       const std::function<void(Index, Index)>& task) {
  const double cost = static_cast<double>(count) * item_cost;
  const int threads = threads_for(cost);
  const Index wanted = round_up(static_cast<Index>(cost / kCostPerRange) + 1, threads);
  const Index size = std::max<Index>(1, divide_up(count, wanted));
  run(divide_up(count, size), threads,
      [&](Index range) { task(range * size, std::min(count, (range + 1) * size)); });
}

}  // namespace flashsom
