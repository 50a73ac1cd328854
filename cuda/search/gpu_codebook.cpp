#include "search/gpu_codebook.hpp"

namespace flashsom::gpu {

CardCodebook::CardCodebook(Card& owner, const Grid& on, std::shared_ptr<const Space> in,
                           Buffer<double> values)
    : Codebook(on, std::move(in)),
      card(owner),
      on_card(CardSpace::of(card, space)),
      weights(std::move(values)),
      matrix(on_card->matrix(on.units(), Precision::kFloat64)) {
  matrix.values = reinterpret_cast<const char*>(weights.data());
  traits_ = describe_units(card, matrix);
}

void CardCodebook::download(double* out) const {
  const Selection selection(card.ordinal);
  weights.download(out);
  for (Index f = 0; f < matrix.features; ++f) {
    if (space->factors[f] != 0) continue;
    for (Index unit = 0; unit < matrix.count; ++unit) out[unit * matrix.features + f] = NAN;
  }
}

const PackedUnits& CardCodebook::packed(Packing packing) const {
  const std::lock_guard lock(packing_);
  std::optional<PackedUnits>& made = packed_[static_cast<int>(packing)];
  if (!made) made = pack_units(card, matrix, packing);
  return *made;
}

std::shared_ptr<CardCodebook> upload_codebook(Card& card, const Grid& grid,
                                              const std::shared_ptr<const Space>& space,
                                              const double* weights) {
  return std::make_shared<CardCodebook>(
      card, grid, space, Buffer<double>(card, weights, grid.units() * space->features()));
}

}  // namespace flashsom::gpu
