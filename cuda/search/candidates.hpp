// The cheap half of a search: which units could be among a row's k nearest.
#pragma once

#include "search/gpu_codebook.hpp"

namespace flashsom::gpu {

enum class Nominator : std::uint8_t {
  kTensor,    // float16 on the tensor cores: Euclidean or angular, complete rows
  kSquares,   // float32: Euclidean with or without gaps, or angular without
  kAbsolute,  // float32: Manhattan
  kLargest,   // float32: Chebyshev
  kAngles,    // float32: angular with gaps
  kEveryUnit,
};
inline constexpr int kNominators = 5;

// The most winners that a nominator serves. The kth least score is bounded by the kth least of the
// least scores of groups of units, and there are 8 groups on the tensor cores and 64 otherwise.
constexpr int most_winners(Nominator nominator) { return nominator == Nominator::kTensor ? 4 : 64; }

// This many warps of a sweep keep a multiprocessor busy, and take nearly all its registers.
inline constexpr int kBusyWarps = 8;

// Units are nominated in runs of eight.
inline constexpr int kRun = 8;

struct alignas(8) NominatedRun {
  float least;    // of its scores. The run is out of date if that is above the row's final limit.
  unsigned word;  // the run's number, and in the last eight bits which of its units are nominated
};

struct alignas(8) ListHead {
  float limit;
  int count;  // above the capacity, every unit is a nominee
};

// Each row has a list for each of the stretches into which the units were cut.
struct NomineeLists {
  int stretches = 0;  // none nominates every unit
  int capacity = 0;
  ListHead* heads = nullptr;     // [row][stretch]
  NominatedRun* runs = nullptr;  // [row][stretch][capacity]
  // At least the number of nominees of all the rows.
  unsigned long long* tally = nullptr;

  FLASHSOM_HOST_DEVICE NomineeLists from_row(Index row) const {
    return {stretches, capacity, heads + row * stretches, runs + row * stretches * capacity, tally};
  }
};

struct Nominations {
  NomineeLists lists;
  Buffer<ListHead> heads;
  Buffer<NominatedRun> runs;
  Buffer<unsigned long long> tally;
};

// About how much scratch `nominate` takes for each of many rows.
Index scratch_per_row(const Matrix& units, int k);

Nominations nominate(Card& card, Nominator nominator, const Matrix& rows,
                     const CardCodebook& codebook, int k);

}  // namespace flashsom::gpu
