// Rows that have been brought to a card and looked over.
#pragma once

#include <span>

#include "buffer.hpp"
#include "job.hpp"
#include "matrix.hpp"

namespace flashsom::gpu {

// A space with its arrays on a card.
struct CardSpace {
  CardSpace(Card& card, const Space& space);

  // Complete but for its values and traits.
  Matrix matrix(Index count, Precision precision) const;

  Metric metric;
  int features;
  int live;
  Buffer<double> factors;
  Buffer<double> origin;
};

struct Chunk {
  Matrix matrix;
  bool gaps = false;    // some row that takes part has a missing cell
  Buffer<char> values;  // empty for rows that were on the card already
  Buffer<double> weights;
  Buffer<RowTraits> traits;
};

// Some rows of a view: a run, or those with given numbers.
struct RowChoice {
  Index first = 0;
  Index count = 0;
  const Index* numbers = nullptr;  // never for rows that are on the card

  Index operator[](Index at) const { return numbers != nullptr ? numbers[at] : first + at; }
};

// Sparse rows become dense on the card. Refuses an infinite cell.
Chunk load_chunk(const Job& job, const RowView& view, const CardSpace& space, RowChoice choice);

// Sets the matrix's traits, which live in the buffer that this returns.
Buffer<RowTraits> describe_rows(Card& card, Matrix& matrix);

}  // namespace flashsom::gpu
