// Threads that take online steps together. Each keeps its own shard of the units in its own cache,
// and all that passes between them is each step's best unit.
//
// They wait for each other by spinning, which is ruinous when one of them loses its core. So the
// time lost that way is counted, and when it mounts one thread works all shards for a while.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <limits>

#include "cpu/threads/thread_pool.hpp"

namespace flashsom {

struct Winner {
  double score = std::numeric_limits<double>::infinity();
  int unit = 0;

  // The lowest unit wins a tie.
  void challenge(const Winner& other) {
    if (other.score < score || (other.score == score && other.unit < unit)) *this = other;
  }
};

class ShardedWorkers {
  using Clock = std::chrono::steady_clock;
  struct Mailbox;

 public:
  class Worker {
   public:
    // This worker works the shards from `first` up to `end`.
    const int first;
    const int end;

    // The best of every worker's own best. All workers call this equally often.
    Winner agree(const Winner& own) { return alone_ && !workers_.slow_ ? own : exchange(own); }
    // False, for all workers at once, when they should return so that one can go on alone.
    bool carries_on() const { return !stalled_; }

   private:
    friend class ShardedWorkers;
    Worker(ShardedWorkers& workers, int number, bool alone)
        : first(number),
          end(alone ? workers.shards() : number + 1),
          workers_(workers),
          alone_(alone),
          start_(alone ? Clock::time_point() : Clock::now()) {}
    Winner exchange(Winner own);
    void wait_for(const Mailbox& other, std::uint64_t round);

    ShardedWorkers& workers_;
    bool alone_;
    bool stalled_ = false;
    bool impatient_ = false;
    Clock::time_point start_;
    Clock::duration lost_{};
  };

  // `step_cost` is in multiply-adds, and the units can be cut into at most `most_shards`.
  ShardedWorkers(ThreadPool& pool, double step_cost, Index most_shards);

  // A power of two.
  int shards() const { return static_cast<int>(mailboxes_.size()); }
  // Calls work(worker) for each worker, with denormals flushed.
  void run(const std::function<void(Worker&)>& work);

 private:
  // A worker can be one step ahead of another, so offers alternate between two places.
  struct alignas(128) Mailbox {
    std::array<Winner, 2> offers{};
    std::array<bool, 2> impatient{};
    std::atomic<std::uint64_t> round = 0;
  };

  ThreadPool& pool_;
  const bool slow_;  // a step is long enough to look for an interrupt after each
  std::vector<Mailbox> mailboxes_;
  Clock::time_point alone_until_{};
};

}  // namespace flashsom
