// Held rows: chunks that stay on the card while there is room, and are streamed otherwise.
#pragma once

#include <optional>

#include "chunk.hpp"

namespace flashsom::gpu {

class CardRows : public Rows {
 public:
  CardRows(const Job& job, const RowView& rows, std::shared_ptr<const Space> in);

  // Visits each chunk in order, with the number of its first row, and pauses after each.
  void each_chunk(const Job& job, const std::function<void(const Chunk&, Index first)>& visit);

  // Visits matrices that between them have each of the numbered rows once. Row which[i] is row
  // `numbers[i] - first` of a matrix, if it has such a row; `numbers` is on the card.
  void pick(const Job& job, std::span<const Index> which,
            const std::function<void(const Matrix&, const Index* numbers, Index first)>& visit);

  Card& card;
  const CardSpace on_card;
  // Batches for which the tensor cores are passed over, having nominated too many units of late.
  int tensor_rest = 0;

 private:
  Index chunk_rows_;
  std::vector<std::optional<Chunk>> kept_;
  Index kept_bytes_ = 0;
  bool inspected_ = false;
};

}  // namespace flashsom::gpu
