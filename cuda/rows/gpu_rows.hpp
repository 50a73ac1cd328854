// Held rows: chunks that stay on the card while there is room, and are streamed otherwise.
#pragma once

#include <optional>
#include <span>

#include "rows/chunk.hpp"

namespace flashsom::gpu {

class CardRows : public Rows {
 public:
  CardRows(const Job& job, const RowView& rows, std::shared_ptr<const Space> in);

  // See Device::hold_again and Device::hold_some.
  std::shared_ptr<CardRows> again(const Job& job, const double* weights,
                                  std::shared_ptr<const Space> in) const;
  std::shared_ptr<CardRows> some(const Job& job, std::span<const Index> which);

  // Whether `some` suits this many rows: all are on the card, and there is room for the copy.
  bool can_copy(const Job& job, Index count) const;

  // Visits each chunk in order, with the number of its first row, while the next is uploaded.
  void each_chunk(const Job& job, const std::function<void(const Chunk&, Index first)>& visit);

  // Visits matrices that between them have each of the numbered rows once. Row which[i] is row
  // `numbers[i] - first` of a matrix, if it has such a row; `numbers` is on the card.
  void pick(const Job& job, std::span<const Index> which,
            const std::function<void(const Matrix&, const Index* numbers, Index first)>& visit);

  Card& card;
  const std::shared_ptr<const CardSpace> on_card;

 private:
  struct Kept {
    std::shared_ptr<const Buffer<char>> cells;  // null for rows that were on the card already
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
