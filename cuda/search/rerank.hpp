// The exact half of a search.
#pragma once

#include "search/candidates.hpp"

namespace flashsom::gpu {

// Where the k nearest units of some rows go, on the GPU. Each array is rows × k.
struct Results {
  int k;
  std::int64_t* units;
  double* distances;  // may be null for one winner

  Results from_row(Index row) const {
    return {k, units + row * k, distances != nullptr ? distances + row * k : nullptr};
  }
};

struct Winners {
  Winners(Gpu& gpu, Index rows, int k, bool with_distances)
      : units(gpu, rows * k),
        distances(gpu, with_distances || k > 1 ? rows * k : 0),
        results{k, units.data(), distances.data()} {}

  Buffer<std::int64_t> units;
  Buffer<double> distances;
  Results results;
};

// Writes the nearest of each row's candidates, or nothing if their tally is above `most`.
void rerank(Gpu& gpu, const Matrix& rows, const Matrix& units, const CandidateLists& lists,
            const Results& out, Index most = INT64_MAX);

// Rows × units.
Buffer<double> all_distances(Gpu& gpu, const Matrix& rows, const Matrix& units);

}  // namespace flashsom::gpu
