// A GPU's threads, run as fibers on the host.
//
// Each warp runs as far ahead as its barriers let it, so a missing barrier tends to show in the
// results. ThreadSanitizer is told that every fiber is a thread, ordered by barriers alone, and so
// reports a race whichever way the fibers ran. Shuffles order no memory, as on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>

namespace emulation {

struct Coordinate {
  unsigned x;
};
extern Coordinate threadIdx, blockIdx, blockDim;

// Ways in which a GPU computes wrongly, for the tests of the known-answer check.
enum class Defect { kNone, kTensorCores, kShuffles };

struct Launch {
  unsigned blocks;
  unsigned threads;
  std::size_t shared_bytes;
  bool cooperative;
  Defect defect;
  void (*body)(const void*);
  const void* context;
};

// Blocks run two at a time, or all together if cooperative. One launch runs at a time. Threads
// that wait for others which never come end the process, with a message.
void run(const Launch& launch);

void* shared_memory();
void warp_barrier();
void block_barrier();
void grid_barrier();
std::uint64_t shuffle(unsigned mask, std::uint64_t value, int source);
unsigned ballot(unsigned mask, bool vote);
unsigned least_in_warp(unsigned value);
// mma.m16n8k16 by the PTX manual's fragment layout, cutting sums off as tensor cores do.
void multiply_add(float (&d)[4], const std::uint32_t (&a)[4], std::uint32_t b0, std::uint32_t b1,
                  const float (&c)[4]);
// mma.m16n8k8 has the layout of that one's first eight columns.
inline void multiply_add(float (&d)[4], std::uint32_t a0, std::uint32_t a1, std::uint32_t b,
                         const float (&c)[4]) {
  multiply_add(d, {a0, a1, 0, 0}, b, 0, c);
}

}  // namespace emulation
