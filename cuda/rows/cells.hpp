// Copying rows' cells into a dense array on a GPU.
#pragma once

#include "device/row_view.hpp"
#include "rows/matrix.hpp"
#include "runtime/buffer.hpp"
#include "runtime/job.hpp"

namespace flashsom::gpu {

// Some rows of a view: a run, or those with given numbers.
struct RowChoice {
  Index first = 0;
  Index count = 0;
  const Index* numbers = nullptr;  // never for rows that are on the GPU

  Index operator[](Index at) const { return numbers != nullptr ? numbers[at] : first + at; }
  // Only the start of the data is taken from the pool.
  Allocator allocator() const { return first == 0 ? Allocator::kPool : Allocator::kDriver; }
};

// From host rows. Sparse rows become dense on the GPU.
Buffer<char> upload_cells(const Job& job, const RowView& view, RowChoice choice);

// The same for a later run of dense rows, on any thread, without holding up the kernels.
Buffer<char> prefetch_cells(const Job& job, const RowView& view, RowChoice choice);

// Row `numbers[i] - first` of the matrix, if it has one, becomes row i of `out`.
void copy_cells(Gpu& gpu, const Matrix& rows, const Index* numbers, Index first, Index count,
                char* out);

}  // namespace flashsom::gpu
