// Rows that are on a GPU and have been looked over.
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

// `cells` are the chosen rows' as uploaded, unless the view is on the GPU. They outlive the chunk.
// Refuses an infinite cell.
Chunk inspect_chunk(Gpu& gpu, const RowView& view, const GpuSpace& space, RowChoice choice,
                    const char* cells);

// Gives a codebook's matrix its directions, if its metric needs them.
RowTraits describe_units(Gpu& gpu, Matrix& units);

}  // namespace flashsom::gpu
