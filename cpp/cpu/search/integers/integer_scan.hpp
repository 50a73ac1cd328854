// What the scans in bytes share. They score every unit with rows and units rounded to 8 bits, and
// widen the tolerance by what that rounding has moved. They pass on rows with gaps, and those that
// are left with too many candidates.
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

// The units in bytes, in blocks of six: for each group of features, those of each of the six.
struct BytePanel {
  BytePanel(int units, Index features, Index group_size);

  Index blocks() const { return std::ssize(ids) / kBlock; }
  const std::uint8_t* block(Index at) const { return &bytes[at * groups * group * kBlock]; }
  // From one byte for each feature of whole groups.
  void set(Index slot, const std::uint8_t* unit);

  Index group;
  Index groups;
  std::vector<int> ids;
  Buffer<std::uint8_t> bytes;
  // By slot. A score is start + gain · the integer sum, and infinite in a slot without a unit.
  std::vector<float> starts;
  std::vector<float> gains;
  float error = 0;  // the most that rounding has moved a unit, in the metric's norm
};

// One thread's scoring of tiles.
class ByteScorer : public Handle {
 public:
  // Starts the shortlist, and offers it every unit. The next tile's rows are fetched meanwhile.
  virtual void scan(Tile& tile, LaneBits idle, Shortlist& shortlist) = 0;
};

class ByteScan : public CandidateFilter {
 public:
  double cost(double to_beat) override;
  void find_candidates(RowList rows, FilterOutput& out) const override;

 protected:
  // The time to score a feature, in multiply-adds.
  ByteScan(const SearchJob& job, double feature_cost)
      : CandidateFilter(job), feature_cost_(feature_cost) {}

  // Sums of bytes' products must fit in 31 bits.
  bool serves_rows() const { return !job_.rows.view.sparse() && job_.rows.view.features < 1 << 15; }
  virtual std::unique_ptr<ByteScorer> make_scorer() const = 0;

 private:
  double scan_cost() const;
  double rerank_cost() const;

  int most_candidates() const;

  const double feature_cost_;
  double to_beat_ = 0;
};

FLASHSOM_END_TARGET
