// Built without sanitizers: every fiber touches the state here, in turns that they must not see.
// For that reason it keeps to plain arrays, and calls nothing that they instrument or intercept.
#include "threads.hpp"

#include <cuda_fp16.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "fiber.hpp"

namespace emulation {

Coordinate threadIdx, blockIdx, blockDim;

namespace {

constexpr int kLanes = 32;
constexpr int kMostThreads = 4096;

struct Barrier {
  unsigned waiting = 0;
  unsigned passed = 0;
  long tokens[2] = {};  // used in turn, so that a quick thread's next arrival is not seen early
};

struct Block {
  void* shared;
  Barrier barrier;
};

// A thread, and what it brings to and takes from the operation that its warp is meeting for.
struct Thread {
  Fiber* fiber;
  unsigned number;
  unsigned mask;
  void (*operation)(Thread* warp, unsigned mask);
  int arrived;  // kept by the first lane of a mask
  int source;
  std::uint64_t value, result;
  std::uint32_t a[4], b[2];
  float c[4];
};

Launch launched;
unsigned first_block;
Thread threads[kMostThreads];
Block blocks[kMostThreads / kLanes];
Barrier warps[kMostThreads / kLanes];
Barrier grid;
Thread* ready[kMostThreads];
int ready_count;
unsigned thread_count, finished;
Thread* current;
Fiber host;
long start_token, finish_token;

[[noreturn]] void fail(const char* message) {
  std::fprintf(stderr, "Emulated kernel, block %u, thread %u: %s\n", blockIdx.x, threadIdx.x,
               message);
  std::abort();
}

Block& own_block() { return blocks[current->number / launched.threads]; }

void run_next(Fiber& from) {
  if (ready_count == 0) {
    if (finished != thread_count) fail("threads wait for others that never come");
    return from.switch_to(host);
  }
  current = ready[--ready_count];
  threadIdx.x = current->number % launched.threads;
  blockIdx.x = first_block + current->number / launched.threads;
  if (current->fiber != &from) from.switch_to(*current->fiber);
}

void serve() {
  while (true) {
    acquire(&start_token);
    launched.body(launched.context);
    release(&finish_token);
    ++finished;
    run_next(*current->fiber);
  }
}

void wait_at(Barrier& barrier, unsigned first, unsigned count) {
  void* token = &barrier.tokens[barrier.passed % 2];
  release(token);
  if (++barrier.waiting == count) {
    barrier.waiting = 0;
    // The warp that runs ahead is now the first, now the last.
    const bool rising = ++barrier.passed % 3 == 0;
    for (unsigned at = 0; at < count; ++at) {
      ready[ready_count++] = &threads[first + (rising ? at : count - 1 - at)];
    }
  }
  run_next(*current->fiber);
  acquire(token);
}

// The last lane of the mask to arrive does the operation for all.
void meet(unsigned mask, void (*operation)(Thread* warp, unsigned mask)) {
  Thread* warp = current - current->number % kLanes;
  if ((mask >> current->number % kLanes & 1) == 0) fail("a lane is not in its own mask");
  current->mask = mask;
  current->operation = operation;
  int& arrived = warp[__builtin_ctz(mask)].arrived;
  if (++arrived < __builtin_popcount(mask)) return run_next(*current->fiber);
  arrived = 0;
  for (unsigned left = mask; left != 0; left &= left - 1) {
    Thread& lane = warp[__builtin_ctz(left)];
    if (lane.mask != mask || lane.operation != operation) fail("lanes meet for different things");
    if (&lane != current) ready[ready_count++] = &lane;
  }
  operation(warp, mask);
}

void exchange(Thread* warp, unsigned mask) {
  for (unsigned left = mask; left != 0; left &= left - 1) {
    Thread& lane = warp[__builtin_ctz(left)];
    if ((mask >> lane.source & 1) == 0) fail("a shuffle reads a lane outside its mask");
    lane.result = warp[lane.source].value;
    if (launched.defect == Defect::kShuffles) lane.result &= ~(0xfULL << 51);
  }
}

void count_votes(Thread* warp, unsigned mask) {
  std::uint64_t votes = 0;
  for (unsigned left = mask; left != 0; left &= left - 1) {
    votes |= warp[__builtin_ctz(left)].value << __builtin_ctz(left);
  }
  for (unsigned left = mask; left != 0; left &= left - 1) warp[__builtin_ctz(left)].result = votes;
}

void find_least(Thread* warp, unsigned /*mask*/) {
  std::uint64_t least = warp[0].value;
  for (int lane = 1; lane < kLanes; ++lane) {
    if (warp[lane].value < least) least = warp[lane].value;
  }
  for (int lane = 0; lane < kLanes; ++lane) warp[lane].result = least;
}

// Each term is cut to the last place of the largest in float32, and so is the sum.
float truncated_sum(const double (&terms)[17]) {
  const auto last_place = [](double value) { return std::ldexp(1.0, std::ilogb(value) - 23); };
  double largest = 0;
  double sum = 0;
  for (const double term : terms) {
    if (__builtin_fabs(term) > largest) largest = __builtin_fabs(term);
    sum += term;
  }
  if (sum == 0 || !__builtin_isfinite(sum)) return static_cast<float>(sum);
  const double place = last_place(largest);
  long long places = 0;
  for (const double term : terms) places += static_cast<long long>(term * (1 / place));
  sum = static_cast<double>(places) * place;
  if (places == 0) return 0;
  return static_cast<float>(static_cast<long long>(sum / last_place(sum)) * last_place(sum));
}

[[gnu::flatten]] void multiply(Thread* warp, unsigned /*mask*/) {
  const auto element = [](const std::uint32_t* words, int i) {
    return __half2float({static_cast<std::uint16_t>(words[i / 2] >> i % 2 * 16)});
  };
  float a[16][16];
  float b[16][8];
  for (int lane = 0; lane < kLanes; ++lane) {
    const int group = lane >> 2;
    const int in_group = lane % 4;
    for (int i = 0; i < 8; ++i) {
      const int row = i < 2 || (i >= 4 && i < 6) ? group : group + 8;
      a[row][in_group * 2 + (i & 1) + (i >= 4 ? 8 : 0)] = element(warp[lane].a, i);
    }
    for (int i = 0; i < 4; ++i) {
      b[in_group * 2 + (i & 1) + (i >= 2 ? 8 : 0)][group] = element(warp[lane].b, i);
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int i = 0; i < 4; ++i) {
      const int row = (lane >> 2) + (i >= 2 ? 8 : 0);
      const int col = lane % 4 * 2 + (i & 1);
      double terms[17];
      for (int k = 0; k < 16; ++k) terms[k] = static_cast<double>(a[row][k]) * b[k][col];
      terms[16] = warp[lane].c[i];
      if (launched.defect == Defect::kTensorCores) terms[5] = 0;
      warp[lane].c[i] = truncated_sum(terms);
    }
  }
}

}  // namespace

void run(const Launch& launch) {
  launched = launch;
  blockDim.x = launch.threads;
  const unsigned together = launch.cooperative ? launch.blocks : 2;
  if (launch.threads % kLanes != 0 || together * launch.threads > kMostThreads) {
    fail("the launch has a part warp, or more threads at once than the emulation has");
  }
  for (first_block = 0; first_block < launch.blocks; first_block += together) {
    const unsigned left = launch.blocks - first_block;
    const unsigned count = left < together ? left : together;
    // Shared memory starts as NaN, and is a heap block whose ends AddressSanitizer watches.
    for (unsigned block = 0; block < count; ++block) {
      blocks[block].shared = std::malloc(launch.shared_bytes);
      std::memset(blocks[block].shared, 0xff, launch.shared_bytes);
    }
    thread_count = count * launch.threads;
    for (unsigned number = thread_count; number-- > 0;) {
      Thread& thread = threads[number];
      if (thread.fiber == nullptr) thread.fiber = new Fiber(serve);
      thread.number = number;
      ready[ready_count++] = &thread;
    }
    finished = 0;
    release(&start_token);
    run_next(host);
    acquire(&finish_token);
    for (unsigned block = 0; block < count; ++block) std::free(blocks[block].shared);
  }
}

void* shared_memory() { return own_block().shared; }

void warp_barrier() {
  wait_at(warps[current->number / kLanes], current->number / kLanes * kLanes, kLanes);
}

void block_barrier() {
  wait_at(own_block().barrier, current->number - threadIdx.x, launched.threads);
}

void grid_barrier() {
  if (!launched.cooperative) fail("a grid barrier needs a cooperative launch");
  wait_at(grid, 0, thread_count);
}

std::uint64_t shuffle(unsigned mask, std::uint64_t value, int source) {
  current->value = value;
  current->source = source;
  meet(mask, exchange);
  return current->result;
}

unsigned ballot(unsigned mask, bool vote) {
  current->value = vote ? 1 : 0;
  meet(mask, count_votes);
  return static_cast<unsigned>(current->result);
}

unsigned least_in_warp(unsigned value) {
  current->value = value;
  meet(~0U, find_least);
  return static_cast<unsigned>(current->result);
}

void multiply_add(float (&d)[4], const std::uint32_t (&a)[4], std::uint32_t b0, std::uint32_t b1,
                  const float (&c)[4]) {
  for (int i = 0; i < 4; ++i) {
    current->a[i] = a[i];
    current->c[i] = c[i];
  }
  current->b[0] = b0;
  current->b[1] = b1;
  meet(~0U, multiply);
  for (int i = 0; i < 4; ++i) d[i] = current->c[i];
}

}  // namespace emulation
