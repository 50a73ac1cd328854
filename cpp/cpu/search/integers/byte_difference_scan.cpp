// Scores Σ|x̂ - ŵ|, where x̂ and ŵ are the row and the unit in bytes, with one step for all features.
// A cell outside the units' range is first moved onto its edge, which is the same way to all of
// them.

#include "cpu/search/integers/integer_scan.hpp"

FLASHSOM_BEGIN_TARGET

struct ByteDifferencePanel : BytePanel {
  ByteDifferencePanel(const ScoredMap& map, int units, const Box& range);

  float step = 1e-15F;
};

ByteDifferencePanel::ByteDifferencePanel(const ScoredMap& map, int units, const Box& range)
    : BytePanel(units, map.features, 8) {
  for (Index f = 0; f < map.features; ++f) step = std::max(step, range.half[f] / 127);
  using Bytes = VectorOf<std::uint8_t, kPerVector<float>>::type;
  std::vector<std::uint8_t> unit(round_up(map.width, group));
  for (Index slot = 0; slot < std::ssize(ids); ++slot) {
    if (ids[slot] < 0) continue;
    const float* point = map.point(ids[slot]);
    Vector<float> moved{};
    for (Index f = 0; f < map.width; f += kPerVector<float>) {
      const Vector<float> steps =
          (load_vector(point + f) - load_vector(&range.middle[f])) * (1 / step) + float{kZeroByte};
      const Quads whole = __builtin_convertvector(steps + 0.5F, Quads);
      const Vector<float> rest = steps - __builtin_convertvector(whole, Vector<float>);
      moved += greater(rest, -rest);
      const Bytes narrow = __builtin_convertvector(whole, Bytes);
      std::memcpy(&unit[f], &narrow, sizeof(narrow));
    }
    std::fill(unit.begin() + map.features, unit.end(), 0);
    set(slot, unit.data());
    starts[slot] = 0;
    error = std::max(error, step * sum(Floats{moved, Vector<float>{}}));
  }
}

namespace {

class DifferenceScorer : public IntegerScorer {
 public:
  explicit DifferenceScorer(const SearchJob& job)
      : map_(scored_map(job.codebook, job.pool)),
        box_(box(job.codebook, job.pool)),
        panel_(job.codebook.byte_differences.get(
            [&] { return std::make_shared<ByteDifferencePanel>(map_, job.units(), box_); })),
        quads_(Buffer<Ints>::zeros(2 * panel_.groups)),
        octets_(2 * panel_.groups) {}

  void scan(Tile& tile, const Gaps& /*gaps*/, LaneBits idle, Shortlist& shortlist) override {
    lookahead_ = &tile.lookahead();
    const Floats moved = pack(tile);
    shortlist.start_differences<Manhattan>(tile, idle);
    // Two scores can each be off by both roundings. The rest covers float32's part in them.
    const float of_floats = 0x1p-13F * static_cast<float>(map_.features) * panel_.step;
    shortlist.widen((moved + (panel_.error + of_floats)) * 2.01F);
    shortlist.scan<const DifferenceScorer&>(*this, panel_.ids.data(), panel_.blocks(), Every());
  }

  FLASHSOM_INLINE Block<float> operator()(Index at) const {
    lookahead_->advance();
    const Block<std::uint64_t> even = sum_differences(at, octets_.data());
    const Block<std::uint64_t> odd = sum_differences(at, &octets_[panel_.groups]);
    Block<float> scores;
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) {
      const Ints sums{Quads(even[i].low | odd[i].low << 32),
                      Quads(even[i].high | odd[i].high << 32)};
      scores[i] = convert<float>(sums) * panel_.step + panel_.starts[at * kBlock + i];
    }
    return scores;
  }

 private:
  FLASHSOM_INLINE Block<std::uint64_t> sum_differences(Index at,
                                                       const Lanes<std::uint64_t>* octets) const {
    Block<std::uint64_t> sums = zero_block<std::uint64_t>();
    const std::uint8_t* bytes = panel_.block(at);
    const Lanes<std::uint64_t>* end = octets + panel_.groups;
    do {
      const Lanes<std::uint64_t> rows{octets->low, octets->high};
      FLASHSOM_UNROLL
      for (int i = 0; i < kBlock; ++i, bytes += 8) {
        std::uint64_t eight = 0;
        std::memcpy(&eight, bytes, 8);
        const Octets unit = eight - Octets{};
        sums[i] = {sums[i].low + byte_differences(rows.low, unit),
                   sums[i].high + byte_differences(rows.high, unit)};
      }
    } while (++octets != end);
    return sums;
  }

  // Returns how far the rounding moves each row.
  Floats pack(const Tile& tile) {
    const Floats* cells = tile.cells();
    const QuadPacker packer{quads_.data()};
    const float per_step = 1 / panel_.step;
    Floats moved = splat(0.0F);
    for (Index f = 0, features = map_.features; f < features; ++f) {
      const float half = box_.half[f];
      const Floats inside = min(max(cells[f] - box_.middle[f], splat(-half)), splat(half));
      moved = moved + abs(packer.add(f, inside * per_step + float{kZeroByte}));
    }
    constexpr std::uint64_t kLow = 0xFFFFFFFF;
    for (Index at = 0; at < panel_.groups; ++at) {
      const Lanes<std::uint64_t> a{Octets(quads_[2 * at].low), Octets(quads_[2 * at].high)};
      const Lanes<std::uint64_t> b{Octets(quads_[2 * at + 1].low), Octets(quads_[2 * at + 1].high)};
      octets_[at] = {(a.low & kLow) | b.low << 32, (a.high & kLow) | b.high << 32};
      octets_[panel_.groups + at] = {a.low >> 32 | (b.low & ~kLow),
                                     a.high >> 32 | (b.high & ~kLow)};
    }
    return moved * panel_.step;
  }

  const ScoredMap& map_;
  const Box& box_;
  const ByteDifferencePanel& panel_;
  Lookahead* lookahead_ = nullptr;
  Buffer<Ints> quads_;
  Buffer<Lanes<std::uint64_t>> octets_;  // eight features to a lane: the even rows, then the odd
};

class ByteDifferenceScan : public IntegerScan {
 public:
  explicit ByteDifferenceScan(const SearchJob& job)
      : IntegerScan(job, {kByteDifferencesCost / 4}) {}

  bool serves() const override { return serves_rows() && job_.metric() == Manhattan::kMetric; }

 private:
  std::unique_ptr<IntegerScorer> make_scorer() const override {
    return std::make_unique<DifferenceScorer>(job_);
  }
};

}  // namespace

FilterPointer make_byte_difference_scan(const SearchJob& job) {
  return std::make_unique<ByteDifferenceScan>(job);
}

FLASHSOM_END_TARGET
