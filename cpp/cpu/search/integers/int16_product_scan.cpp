// Scores ‖w‖² - 2 x̂·ŵ with the row and the unit in 16-bit integers, two products to a lane, within
// the bound of the scan in bytes. The rounding is so fine that nearly every row is left with one
// candidate, which makes it the cheaper of the two for narrow rows.

#include "cpu/search/integers/integer_scan.hpp"
#include "cpu/simd/int16.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// A row, and the longest unit, are this many steps long. Each coordinate then fits in 16 bits, and
// each product of two vectors in 31.
constexpr float kSteps = 32000;

}  // namespace

struct Int16ProductPanel : BytePanel {
  Int16ProductPanel(const ScoredMap& map, int units);

  float step;
};

Int16ProductPanel::Int16ProductPanel(const ScoredMap& map, int units)
    : BytePanel(units, 2 * map.features, 4), step((map.longest + 1e-6F) / kSteps) {
  using Halves = VectorOf<std::int16_t, kPerVector<float>>::type;
  std::vector<std::uint8_t> unit(2 * map.width);
  for (Index slot = 0; slot < std::ssize(ids); ++slot) {
    if (ids[slot] < 0) continue;
    Vector<float> moved{};
    for (Index f = 0; f < map.width; f += kPerVector<float>) {
      const Vector<float> steps = load_vector(map.point(ids[slot]) + f) * (1 / step);
      const Quads whole = nearest_whole(steps);
      const Vector<float> rest = steps - __builtin_convertvector(whole, Vector<float>);
      moved += rest * rest;
      const Halves narrow = __builtin_convertvector(whole, Halves);
      std::memcpy(&unit[2 * f], &narrow, sizeof(narrow));
    }
    set(slot, unit.data());
    starts[slot] = map.squares[ids[slot]];
    error = std::max(error, step * std::sqrt(sum(Floats{moved, Vector<float>{}})));
  }
}

namespace {

template <class Form>
class Int16Scorer : public IntegerScorer {
 public:
  explicit Int16Scorer(const SearchJob& job)
      : gains_(splat(0.0F)),
        job_(job),
        map_(scored_map(job.codebook, job.pool)),
        panel_(job.codebook.int16_products.get(
            [&] { return std::make_shared<Int16ProductPanel>(map_, job.units()); })),
        pairs_(panel_.groups) {}

  void scan(Tile& tile, const Gaps& gaps, LaneBits idle, Shortlist& shortlist) override {
    lookahead_ = &tile.lookahead();
    const Floats length = sqrt(tile.squares()) + 1e-6F;
    const Floats steps = length * (1 / kSteps);
    pack(tile, splat(1.0F) / steps, idle);
    gains_ = steps * (-2 * panel_.step);
    shortlist.start_products(tile, map_.features + 8, idle);
    shortlist.widen(product_tolerance(
        length, steps * (0.5F * std::sqrt(static_cast<float>(map_.features))), map_, panel_));
    scan_products(*this, panel_, job_, gaps, shortlist);
  }

  FLASHSOM_INLINE Block<float> operator()(Index at) const {
    lookahead_->advance();
    const Block<std::int32_t> sums =
        panel_.add_products<Form>(zero_block<std::int32_t>(), at, pairs_.data());
    Block<float> scores;
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) {
      scores[i] = convert<float>(sums[i]) * gains_ + panel_.starts[at * kBlock + i];
    }
    return scores;
  }

 private:
  // A tile's cells are zero past its features, so an odd last feature has a partner.
  void pack(const Tile& tile, const Floats& per_step, LaneBits idle) {
    const Floats* cells = tile.cells();
    const Ints active = lane_mask(~idle);
    for (Index at = 0; at < panel_.groups; ++at) {
      const Floats even = keep(active, cells[2 * at] * per_step);
      const Floats odd = keep(active, cells[2 * at + 1] * per_step);
      pairs_[at] = {int16_pairs(even.low, odd.low), int16_pairs(even.high, odd.high)};
    }
  }

  Floats gains_;
  const SearchJob& job_;
  const ScoredMap& map_;
  const Int16ProductPanel& panel_;
  Lookahead* lookahead_ = nullptr;
  Buffer<Ints> pairs_;
};

template <class Form>
class Int16ProductScan : public IntegerScan {
 public:
  explicit Int16ProductScan(const SearchJob& job)
      : IntegerScan(job, {.cell = Form::kCost / 2, .unit = 3, .feature = 4, .row = 64}) {}

  bool serves() const override { return serves_rows() && sums_squares(job_.metric()); }

 private:
  std::unique_ptr<IntegerScorer> make_scorer() const override {
    return std::make_unique<Int16Scorer<Form>>(job_);
  }
};

}  // namespace

FilterPointer make_int16_product_scan(const SearchJob& job) {
  if (has_fused_byte_products()) return std::make_unique<Int16ProductScan<FusedInt16Products>>(job);
  return std::make_unique<Int16ProductScan<PlainInt16Products>>(job);
}

FLASHSOM_END_TARGET
