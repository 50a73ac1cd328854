#include "cpu/threads/sharded_workers.hpp"

#include <algorithm>
#include <bit>

#include "cpu/simd/denormals.hpp"

namespace flashsom {
namespace {

// An exchange costs each worker about half a microsecond, the time of 24,000 multiply-adds, once
// the stores that queue behind it are counted.
constexpr double kCostPerWorker = 44000;
constexpr int kMostWorkers = 16;
constexpr int kSpins = 1000;

int count_workers(ThreadPool& pool, double step_cost, Index most_shards) {
  const double wanted = std::min({step_cost / kCostPerWorker, static_cast<double>(most_shards),
                                  static_cast<double>(std::min(pool.threads(), kMostWorkers))});
  const int available =
      pool.reserve(static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(1.0, wanted)))));
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(available)));
}

}  // namespace

ShardedWorkers::ShardedWorkers(ThreadPool& pool, double step_cost, Index most_shards)
    : pool_(pool),
      slow_(step_cost > 1e6),
      mailboxes_(count_workers(pool, step_cost, most_shards)) {}

void ShardedWorkers::Worker::wait_for(const Mailbox& other, std::uint64_t round) {
  const auto arrived = [&] { return other.round.load(std::memory_order_acquire) >= round; };
  for (int spin = 0; spin < kSpins; ++spin) {
    if (arrived()) return;
    relax();
  }
  const auto before = Clock::now();
  while (!arrived()) {
    workers_.pool_.check();
    std::this_thread::yield();
  }
  const auto now = Clock::now();
  lost_ += now - before;
  // Waiting a third of the time still beats working alone.
  impatient_ |= lost_ > (now - start_) / 3 + std::chrono::milliseconds(1);
}

Winner ShardedWorkers::Worker::exchange(Winner own) {
  if (workers_.slow_) workers_.pool_.check();
  if (alone_) return own;
  Mailbox& mailbox = workers_.mailboxes_[first];
  const std::uint64_t round = mailbox.round.load(std::memory_order_relaxed) + 1;
  mailbox.offers[round % 2] = own;
  mailbox.impatient[round % 2] = impatient_;
  stalled_ |= impatient_;
  mailbox.round.store(round, std::memory_order_release);
  for (const Mailbox& other : workers_.mailboxes_) {
    if (&other == &mailbox) continue;
    wait_for(other, round);
    own.challenge(other.offers[round % 2]);
    stalled_ |= other.impatient[round % 2];
  }
  return own;
}

void ShardedWorkers::run(const std::function<void(Worker&)>& work) {
  const auto start = shards() > 1 ? Clock::now() : Clock::time_point();
  const bool alone = shards() == 1 || start < alone_until_;
  bool stalled = false;
  const int workers = alone ? 1 : shards();
  pool_.run(workers, workers, [&](Index number) {
    const FlushDenormals flush;
    Worker worker(*this, static_cast<int>(number), alone);
    work(worker);
    if (number == 0) stalled = !worker.carries_on();
  });
  if (stalled) alone_until_ = Clock::now() + 10 * (Clock::now() - start);
}

}  // namespace flashsom
