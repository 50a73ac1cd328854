#include "cpu/threads/sharded_workers.hpp"

#include <algorithm>
#include <bit>

#include "cpu/simd/denormals.hpp"

namespace flashsom {
namespace {

// A meeting costs each member about half a microsecond, the time of 24,000 multiply-adds, once the
// stores that queue behind it are counted.
constexpr double kCostPerMember = 44000;
constexpr int kMostMembers = 16;
constexpr int kSpins = 1000;

int count_members(Team& team, double step_cost, Index most_shards) {
  const double wanted = std::min({step_cost / kCostPerMember, static_cast<double>(most_shards),
                                  static_cast<double>(std::min(team.threads(), kMostMembers))});
  const int mustered =
      team.muster(static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(1.0, wanted)))));
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(mustered)));
}

}  // namespace

Gang::Gang(Team& team, double step_cost, Index most_shards)
    : team_(team), slow_(step_cost > 1e6), seats_(count_members(team, step_cost, most_shards)) {}

void Gang::Member::wait_for(const Seat& other, std::uint64_t round) {
  const auto arrived = [&] { return other.round.load(std::memory_order_acquire) >= round; };
  for (int spin = 0; spin < kSpins; ++spin) {
    if (arrived()) return;
    relax();
  }
  const auto before = Clock::now();
  while (!arrived()) {
    gang_.team_.check();
    std::this_thread::yield();
  }
  const auto now = Clock::now();
  lost_ += now - before;
  // Waiting a third of the time still beats working alone.
  impatient_ |= lost_ > (now - start_) / 3 + std::chrono::milliseconds(1);
}

Winner Gang::Member::exchange(Winner own) {
  if (gang_.slow_) gang_.team_.check();
  if (alone_) return own;
  Seat& seat = gang_.seats_[first];
  const std::uint64_t round = seat.round.load(std::memory_order_relaxed) + 1;
  seat.offers[round % 2] = own;
  seat.impatient[round % 2] = impatient_;
  stalled_ |= impatient_;
  seat.round.store(round, std::memory_order_release);
  for (const Seat& other : gang_.seats_) {
    if (&other == &seat) continue;
    wait_for(other, round);
    own.challenge(other.offers[round % 2]);
    stalled_ |= other.impatient[round % 2];
  }
  return own;
}

void Gang::run(const std::function<void(Member&)>& work) {
  const auto start = shards() > 1 ? Clock::now() : Clock::time_point();
  const bool alone = shards() == 1 || start < alone_until_;
  bool stalled = false;
  const int members = alone ? 1 : shards();
  team_.run(members, members, [&](Index number) {
    const FlushDenormals flush;
    Member member(*this, static_cast<int>(number), alone);
    work(member);
    if (number == 0) stalled = !member.carries_on();
  });
  if (stalled) alone_until_ = Clock::now() + 10 * (Clock::now() - start);
}

}  // namespace flashsom
