// What the scans in integers share. They score every unit with rows and units rounded to 8 or 16
// bits, and widen the tolerance by what that rounding has moved. They pass on rows that are left
// with too many candidates, and those with gaps unless the metric is Euclidean.
#pragma once

#include "cpu/search/filters.hpp"
#include "cpu/search/tiles/shortlist.hpp"
#include "cpu/simd/bytes.hpp"

FLASHSOM_BEGIN_TARGET

// Stands for zero among unsigned bytes.
inline constexpr int kZeroByte = 128;

// Writes the features of a tile's rows in order, a byte each and four to a lane.
struct QuadPacker {
  // `values` are from 0 to 255. Returns what the rounding takes off them.
  FLASHSOM_INLINE Floats add(Index feature, const Floats& values) const {
    using Unsigned = Vector<std::uint32_t>;
    const Ints bytes = convert<std::int32_t>(values + 0.5F);
    const auto shift = static_cast<int>(feature % 4 * 8);
    const Ints placed{Quads(Unsigned(bytes.low) << shift), Quads(Unsigned(bytes.high) << shift)};
    Ints& quad = quads[feature / 4];
    quad = shift == 0 ? placed : Ints{quad.low | placed.low, quad.high | placed.high};
    return values - convert<float>(bytes);
  }

  Ints* quads;
};

// The units' bytes, in blocks of six: for each group of bytes, those of each of the six.
struct BytePanel {
  BytePanel(int units, Index unit_bytes, Index group_size);

  Index blocks() const { return std::ssize(ids) / kBlock; }
  const std::uint8_t* block(Index at) const { return &bytes[at * groups * group * kBlock]; }
  // From a unit's bytes, in whole groups.
  void set(Index slot, const std::uint8_t* unit);

  // Adds a block's products with the rows, for groups of four bytes.
  template <class Form>
  FLASHSOM_INLINE Block<std::int32_t> add_products(Block<std::int32_t> sums, Index at,
                                                   const Ints* quads) const {
    const std::uint8_t* next = block(at);
    const Ints* end = quads + groups;
    do {
      const Ints rows{quads->low, quads->high};
      FLASHSOM_UNROLL
      for (int i = 0; i < kBlock; ++i, next += 4) {
        std::int32_t four = 0;
        std::memcpy(&four, next, 4);
        const Quads unit = four - Quads{};
        sums[i] = {Form::add(sums[i].low, rows.low, unit),
                   Form::add(sums[i].high, rows.high, unit)};
      }
    } while (++quads != end);
    return sums;
  }

  Index group;
  Index groups;
  std::vector<int> ids;
  Buffer<std::uint8_t> bytes;
  // By slot. A score is start + gain · the integer sum, and infinite in a slot without a unit.
  std::vector<float> starts;
  std::vector<float> gains;
  float error = 0;  // the most that rounding has moved a unit, in the metric's norm
};

// For rows x and units w that are rounded to x̂ and ŵ, with `moved` no less than ‖x - x̂‖:
//   |x·w - x̂·ŵ| ≤ ‖x - x̂‖·‖w‖ + ‖x̂‖·‖w - ŵ‖
// Two scores can each be off by twice that. The rest covers float32's part in it.
FLASHSOM_INLINE Floats product_tolerance(const Floats& length, const Floats& moved,
                                         const ScoredMap& map, const BytePanel& panel) {
  return (moved * map.longest + (length + moved) * panel.error) * 4.02F;
}

// Takes the gaps' terms off another scorer's squared distances. Both panels have the same slots.
template <class Scorer>
struct WithoutGaps {
  FLASHSOM_INLINE Block<float> operator()(Index at) const {
    Block<float> scores = scorer(at);
    gaps.leave_out(scores, floats.block(at));
    return scores;
  }

  const Scorer& scorer;
  const Panel& floats;
  const Gaps& gaps;
};

// Offers the shortlist every unit of a scan by products.
template <class Scorer>
void scan_products(const Scorer& scorer, const BytePanel& panel, const SearchJob& job,
                   const Gaps& gaps, Shortlist& shortlist) {
  if (gaps.lanes() == 0) {
    return shortlist.scan<const Scorer&>(scorer, panel.ids.data(), panel.blocks(), Every());
  }
  const Panel& floats = whole_panel(job.codebook, Score::kProduct, job.pool);
  shortlist.allow_for(gaps);
  shortlist.scan(WithoutGaps<Scorer>{scorer, floats, gaps}, panel.ids.data(), panel.blocks(),
                 Every());
}

// One thread's scoring of tiles.
class IntegerScorer : public Handle {
 public:
  // Starts the shortlist, and offers it every unit. The next tile's rows are fetched meanwhile.
  virtual void scan(Tile& tile, const Gaps& gaps, LaneBits idle, Shortlist& shortlist) = 0;
};

class IntegerScan : public CandidateFilter {
 public:
  double cost(double to_beat) override;
  void find_candidates(RowList rows, FilterOutput& out) const override;

 protected:
  // A row's time in multiply-adds: for each feature of each unit, each unit, each feature, and
  // once. The defaults are those of bytes, which leave most rows with several candidates.
  struct Costs {
    double cell;
    double unit = 8;
    double feature = 48;
    double row = 4608;
  };

  IntegerScan(const SearchJob& job, Costs costs) : CandidateFilter(job), costs_(costs) {}

  // Sums of bytes' products must fit in 31 bits.
  bool serves_rows() const { return !job_.rows.view.sparse() && job_.rows.view.features < 1 << 15; }
  virtual std::unique_ptr<IntegerScorer> make_scorer() const = 0;

 private:
  LaneBits pack(const TileRows& rows, Tile& tile, Gaps& gaps) const;
  double scan_cost(Index of_gaps = 0) const;
  double rerank_cost() const;

  int most_candidates() const;

  const Costs costs_;
  double to_beat_ = 0;
};

FLASHSOM_END_TARGET
