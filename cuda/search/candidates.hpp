// The cheap half of a search: which units could be among a row's k nearest.
#pragma once

#include "search/gpu_codebook.hpp"

namespace flashsom::gpu {

enum class Filter : std::uint8_t {
  kTensor,       // float16 on the tensor cores: sums of squares, on complete rows
  kDifferences,  // float32: any metric, but an angular one only on complete rows
  kAngles,       // float32: angular with gaps
  kEveryUnit,
};
inline constexpr int kFilterCount = 3;

// The most winners that a filter serves. The kth least score is bounded by the kth least of the
// least scores of groups of units, and there are 8 groups on the tensor cores and 64 otherwise.
constexpr int most_winners(Filter filter) { return filter == Filter::kTensor ? 4 : 64; }

// This many warps of a sweep keep a multiprocessor busy, and take nearly all its registers.
inline constexpr int kBusyWarps = 8;

// Candidates are listed in runs of eight.
inline constexpr int kRun = 8;

struct alignas(8) CandidateRun {
  float least;    // of its scores. The run is out of date if that is above the row's final limit.
  unsigned word;  // the run's number, and in the last eight bits which of its units are candidates
};

struct alignas(8) ListHead {
  float limit;
  int count;  // above the capacity, every unit is a candidate
};

// Each row has a list for each of the stretches into which the units were cut.
struct CandidateLists {
  int stretches = 0;  // with none, every unit is a candidate
  int capacity = 0;
  ListHead* heads = nullptr;     // [row][stretch]
  CandidateRun* runs = nullptr;  // [row][stretch][capacity]
  // At least the number of candidates of all the rows.
  unsigned long long* tally = nullptr;

  FLASHSOM_HOST_DEVICE CandidateLists from_row(Index row) const {
    return {stretches, capacity, heads + row * stretches, runs + row * stretches * capacity, tally};
  }
};

struct Candidates {
  CandidateLists lists;
  Buffer<ListHead> heads;
  Buffer<CandidateRun> runs;
  Buffer<unsigned long long> tally;
};

// About how much scratch `find_candidates` takes for each of many rows.
Index scratch_per_row(const Matrix& units, int k);

Candidates find_candidates(Gpu& gpu, Filter filter, const Matrix& rows, const GpuCodebook& codebook,
                           int k);

}  // namespace flashsom::gpu
