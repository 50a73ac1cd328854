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

class Gang {
  using Clock = std::chrono::steady_clock;
  struct Seat;

 public:
  class Member {
   public:
    // This member works the shards from `first` up to `end`.
    const int first;
    const int end;

    // The best of every member's own best. All members call this equally often.
    Winner agree(const Winner& own) { return alone_ && !gang_.slow_ ? own : exchange(own); }
    // False, for all members at once, when they should return so that one can go on alone.
    bool carries_on() const { return !stalled_; }

   private:
    friend class Gang;
    Member(Gang& gang, int number, bool alone)
        : first(number),
          end(alone ? gang.shards() : number + 1),
          gang_(gang),
          alone_(alone),
          start_(alone ? Clock::time_point() : Clock::now()) {}
    Winner exchange(Winner own);
    void wait_for(const Seat& other, std::uint64_t round);

    Gang& gang_;
    bool alone_;
    bool stalled_ = false;
    bool impatient_ = false;
    Clock::time_point start_;
    Clock::duration lost_{};
  };

  // `step_cost` is in multiply-adds, and the units can be cut into at most `most_shards`.
  Gang(Team& team, double step_cost, Index most_shards);

  // A power of two.
  int shards() const { return static_cast<int>(seats_.size()); }
  // Calls work(member) for each member, with denormals flushed.
  void run(const std::function<void(Member&)>& work);

 private:
  // A member can be one step ahead of another, so offers alternate between two places.
  struct alignas(128) Seat {
    std::array<Winner, 2> offers{};
    std::array<bool, 2> impatient{};
    std::atomic<std::uint64_t> round = 0;
  };

  Team& team_;
  const bool slow_;  // a step is long enough to look for an interrupt after each
  std::vector<Seat> seats_;
  Clock::time_point alone_until_{};
};

}  // namespace flashsom
