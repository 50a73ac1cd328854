// The exact half of a search.
#pragma once

#include "nominate.hpp"

namespace flashsom::gpu {

// Rows × k of each, on the card.
struct Winners {
  Winners(Card& card, Index count) : units(card, count), distances(card, count) {}

  Buffer<std::int64_t> units;
  Buffer<double> distances;
};

// Writes the k nearest of each row's nominated units, and gives about how many a row had.
Index settle(Card& card, const Matrix& rows, const Matrix& units, const Nominations& nominations,
             int k, std::int64_t* winners, double* distances);

// Rows × units.
Buffer<double> all_distances(Card& card, const Matrix& rows, const Matrix& units);

}  // namespace flashsom::gpu
