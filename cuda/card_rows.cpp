#include "card_rows.hpp"

#include <algorithm>
#include <numeric>

namespace flashsom::gpu {
namespace {

// Narrow rows are outweighed by their traits, winners and sort keys: about 64 bytes each.
Index rows_per_chunk(const CudaLimits& limits, const Matrix& matrix) {
  return std::max<Index>(1, limits.chunk_bytes / std::max<Index>(matrix.row_bytes, 64));
}

}  // namespace

CardRows::CardRows(const Job& job, const RowView& rows, std::shared_ptr<const Space> in)
    : Rows(rows, std::move(in)),
      card(job.card),
      on_card(job.card, *space),
      chunk_rows_(rows_per_chunk(job.limits, on_card.matrix(0, rows.precision))),
      kept_(divide_up(rows.count, chunk_rows_)) {}

void CardRows::each_chunk(const Job& job,
                          const std::function<void(const Chunk&, Index first)>& visit) {
  for (Index first = 0; first < view.count; first += chunk_rows_) {
    std::optional<Chunk>& kept = kept_[first / chunk_rows_];
    std::optional<Chunk> passing;
    if (!kept) {
      passing = load_chunk(job, view, on_card, {first, std::min(chunk_rows_, view.count - first)});
      const auto bytes = static_cast<Index>(passing->values.bytes());
      // A first chunk needs no more memory kept than it does passing through.
      if (view.on_device ||
          (kept_bytes_ + bytes <= job.limits.kept_bytes && (first == 0 || card.has_room()))) {
        kept.swap(passing);
        kept_bytes_ += bytes;
      }
    }
    visit(kept ? *kept : *passing, first);
    job.pause();
  }
  inspected_ = true;
}

void CardRows::pick(
    const Job& job, std::span<const Index> which,
    const std::function<void(const Matrix&, const Index* numbers, Index first)>& visit) {
  if (!inspected_) each_chunk(job, [](const Chunk& /*chunk*/, Index /*first*/) {});
  const Index count = std::ssize(which);
  if (std::ranges::all_of(kept_, [](const auto& kept) { return kept.has_value(); })) {
    const Buffer<Index> numbers(card, which.data(), count);
    each_chunk(
        job, [&](const Chunk& chunk, Index first) { visit(chunk.matrix, numbers.data(), first); });
    return;
  }
  std::vector<Index> in_turn(count);
  std::iota(in_turn.begin(), in_turn.end(), 0);
  const Chunk chosen = load_chunk(job, view, on_card, {0, count, which.data()});
  visit(chosen.matrix, Buffer<Index>(card, in_turn).data(), 0);
  job.pause();
}

}  // namespace flashsom::gpu
