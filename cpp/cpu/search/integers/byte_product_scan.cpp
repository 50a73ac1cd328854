// Scores ‖w‖² - 2 x̂·ŵ, where x̂ and ŵ are the row and the unit in bytes, each with its own step.

#include "cpu/search/integers/integer_scan.hpp"

FLASHSOM_BEGIN_TARGET

struct ByteProductPanel : BytePanel {
  // The units' bytes are within ±most.
  ByteProductPanel(const ScoredMap& map, int units, int most);

  std::vector<std::int32_t> offsets;  // by slot: -kZeroByte · the sum of its bytes
};

ByteProductPanel::ByteProductPanel(const ScoredMap& map, int units, int most)
    : BytePanel(units, map.features, 4), offsets(ids.size()) {
  using Bytes = VectorOf<std::int8_t, kPerVector<float>>::type;
  std::vector<std::uint8_t> unit(map.width);
  for (Index slot = 0; slot < std::ssize(ids); ++slot) {
    if (ids[slot] < 0) continue;
    const float* point = map.point(ids[slot]);
    Vector<float> largest = Vector<float>{} + 1e-15F;
    for (Index f = 0; f < map.width; f += kPerVector<float>) {
      largest = greater(largest, greater(load_vector(point + f), -load_vector(point + f)));
    }
    const float step =
        fold<Fold::kGreatest>(Floats{largest, largest})[0] / static_cast<float>(most);
    Vector<float> moved{};
    Quads total{};
    for (Index f = 0; f < map.width; f += kPerVector<float>) {
      const Vector<float> steps = load_vector(point + f) * (1 / step);
      const Quads whole = __builtin_convertvector(steps + (kZeroByte + 0.5F), Quads) - kZeroByte;
      const Vector<float> rest = steps - __builtin_convertvector(whole, Vector<float>);
      moved += rest * rest;
      total += whole;
      const Bytes narrow = __builtin_convertvector(whole, Bytes);
      std::memcpy(&unit[f], &narrow, sizeof(narrow));
    }
    set(slot, unit.data());
    starts[slot] = map.squares[ids[slot]];
    gains[slot] = -2 * step;
    offsets[slot] = -kZeroByte * sum(Ints{total, Quads{}});
    error = std::max(error, step * std::sqrt(sum(Floats{moved, Vector<float>{}})));
  }
}

namespace {

template <class Form>
class ProductScorer : public IntegerScorer {
 public:
  explicit ProductScorer(const SearchJob& job)
      : steps_(splat(0.0F)),
        job_(job),
        map_(scored_map(job.codebook, job.pool)),
        panel_(job.codebook.byte_products.get(
            [&] { return std::make_shared<ByteProductPanel>(map_, job.units(), Form::kMost); })),
        quads_(panel_.groups) {}

  void scan(Tile& tile, const Gaps& gaps, LaneBits idle, Shortlist& shortlist) override {
    lookahead_ = &tile.lookahead();
    const Floats moved = pack(tile, idle);
    const Floats length = sqrt(tile.squares());
    // Dividing by the steps and multiplying again rounds a few more times than a plain product.
    shortlist.start_products(tile, map_.features + 8, idle);
    shortlist.widen(product_tolerance(length, moved, map_, panel_));
    scan_products(*this, panel_, job_, gaps, shortlist);
  }

  FLASHSOM_INLINE Block<float> operator()(Index at) const {
    lookahead_->advance();
    Block<std::int32_t> sums;
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) sums[i] = splat(panel_.offsets[at * kBlock + i]);
    sums = panel_.add_products<Form>(sums, at, quads_.data());
    Block<float> scores;
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) {
      scores[i] = convert<float>(sums[i]) * steps_ * panel_.gains[at * kBlock + i] +
                  panel_.starts[at * kBlock + i];
    }
    return scores;
  }

 private:
  // Returns how far that moves each row.
  Floats pack(const Tile& tile, LaneBits idle) {
    const Floats* cells = tile.cells();
    const Index features = map_.features;
    Floats largest = splat(1e-15F);
    for (Index f = 0; f < features; ++f) largest = max(abs(cells[f]), largest);
    steps_ = largest / (kZeroByte - 1.0F);
    const Floats per_step = splat(1.0F) / steps_;
    const Ints active = lane_mask(~idle);
    const QuadPacker packer{quads_.data()};
    Floats moved = splat(0.0F);
    for (Index f = 0; f < features; ++f) {
      const Floats rest = packer.add(f, keep(active, cells[f] * per_step) + float{kZeroByte});
      moved = moved + rest * rest;
    }
    // Adding kZeroByte rounds too, by up to 2⁻¹⁷ of a step.
    return (sqrt(moved) + 0x1p-16F * std::sqrt(static_cast<float>(features))) * steps_;
  }

  Floats steps_;
  const SearchJob& job_;
  const ScoredMap& map_;
  const ByteProductPanel& panel_;
  Lookahead* lookahead_ = nullptr;
  Buffer<Ints> quads_;
};

template <class Form>
class ByteProductScan : public IntegerScan {
 public:
  explicit ByteProductScan(const SearchJob& job) : IntegerScan(job, {Form::kCost / 4}) {}

  bool serves() const override { return serves_rows() && sums_squares(job_.metric()); }

 private:
  std::unique_ptr<IntegerScorer> make_scorer() const override {
    return std::make_unique<ProductScorer<Form>>(job_);
  }
};

}  // namespace

FilterPointer make_byte_product_scan(const SearchJob& job) {
  if (has_fused_byte_products()) return std::make_unique<ByteProductScan<FusedByteProducts>>(job);
  return std::make_unique<ByteProductScan<PlainByteProducts>>(job);
}

FLASHSOM_END_TARGET
