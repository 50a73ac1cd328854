// Rows that are on a card and have been looked over.
#pragma once

#include "rows/cells.hpp"
#include "rows/gpu_space.hpp"

namespace flashsom::gpu {

// The arrays that an inspection adds to a matrix.
struct RowTraits {
  Buffer<int> observed_counts;
  Buffer<Direction> directions;
};

struct Chunk {
  Matrix matrix;
  bool gaps = false;  // some row that takes part has a missing cell
  Buffer<double> weights;
  RowTraits traits;
};

// `cells` are the chosen rows' as uploaded, unless the view is on the card. They outlive the chunk.
// Refuses an infinite cell.
Chunk inspect_chunk(Card& card, const RowView& view, const CardSpace& space, RowChoice choice,
                    const char* cells);

// Gives a codebook's matrix its directions, if its metric needs them.
RowTraits describe_units(Card& card, Matrix& units);

}  // namespace flashsom::gpu
