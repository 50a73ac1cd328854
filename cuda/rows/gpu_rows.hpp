// Held rows: chunks that stay on the GPU while there is room, and are streamed otherwise.
// An early epoch's sample is copied within the GPU, or else uploaded by itself. Beside its cells, a
// row takes 4 bytes, 8 more for a sample weight, and 24 more under an angular metric.
#pragma once

#include <optional>
#include <span>

#include "rows/chunk.hpp"

namespace flashsom::gpu {

class GpuRows : public Rows {
 public:
  GpuRows(const Job& job, const RowView& rows, std::shared_ptr<const Space> in);

  // See Device::hold_again and Device::hold_some.
  std::shared_ptr<GpuRows> again(const Job& job, const double* weights,
                                 std::shared_ptr<const Space> in) const;
  std::shared_ptr<GpuRows> some(const Job& job, std::span<const Index> which);

  // Whether `some` suits this many rows: all are on the GPU, and there is room for the copy.
  bool can_copy(const Job& job, Index count) const;

  // Visits each chunk in order, with the number of its first row, while the next is uploaded.
  void each_chunk(const Job& job, const std::function<void(const Chunk&, Index first)>& visit);

  // Visits matrices that between them have each of the numbered rows once. Row which[i] is row
  // `numbers[i] - first` of a matrix, if it has such a row; `numbers` is on the GPU.
  void pick(const Job& job, std::span<const Index> which,
            const std::function<void(const Matrix&, const Index* numbers, Index first)>& visit);

  Gpu& gpu;
  const std::shared_ptr<const GpuSpace> on_gpu;

 private:
  struct Kept {
    std::shared_ptr<const Buffer<char>> cells;  // null for rows that were on the GPU already
    std::optional<Chunk> chunk;
  };

  RowChoice rows_of(std::size_t chunk) const;
  bool needs_upload(std::size_t chunk) const { return !view.on_device && !kept_[chunk].cells; }
  bool all_kept() const;
  bool may_keep(const Job& job, std::size_t chunk) const;

  Index chunk_rows_;
  std::vector<Kept> kept_;
  bool inspected_ = false;
};

}  // namespace flashsom::gpu
