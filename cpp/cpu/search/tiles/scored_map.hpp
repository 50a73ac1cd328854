// The map in float32, as the filters score it.
#pragma once

#include <span>
#include <vector>

#include "cpu/device/handles.hpp"
#include "cpu/simd/products.hpp"

FLASHSOM_BEGIN_TARGET

// Long sums are taken in runs of this many terms. That costs 2%, and makes the rounding bound at
// 784 features seven times tighter.
inline constexpr Index kRun = 96;

// The relative error of a score over `depth` features, converting both sides included.
inline float rounding(Index depth) {
  const Index roundings = std::min(depth, kRun) + depth / kRun + 9;
  return 1.1F * 0x1p-24F * static_cast<float>(roundings);
}

// How long a vector of length 1 is among the points, under an angular metric.
inline constexpr float kUnitLength = 0x1p16F;

// Points are (value - centre) * multiplier. The centre is among the units and the multiplier brings
// the farthest of them to about 2¹⁶, so offsets and magnitudes are gone before float32 sees them.
struct ScoredMap {
  ScoredMap(const CpuCodebook& codebook, ThreadPool& pool, const CpuRows* rows);

  const float* point(Index unit) const { return &points[unit * width]; }
  // The k-th least length of a point, which bounds how far a row's k-th winner can be.
  float kth_length(int k) const;

  Index features;
  Index width;
  Buffer<double> centre;
  Buffer<double> multipliers;
  Buffer<float> centre32;
  Buffer<float> multipliers32;
  bool fits_float32 = true;  // the last two are right, so float32 rows need no float64
  Buffer<float> points;
  std::vector<float> squares;  // each point's squared length; more for a unit of zero norm
  float zero_norm_penalty = 0;
  float shortest = 0;
  float longest = 0;
};

// The range of the points in each feature: within `half` of `middle`.
struct Box {
  explicit Box(const ScoredMap& map);

  Buffer<float> middle;
  Buffer<float> half;
};

// What a tile of rows is scored by.
enum class Score : std::uint8_t {
  kProduct,     // ‖w‖² - 2 x·w
  kGapProduct,  // Σ observed · w² - 2 x·w: a product in twice the features
  kDifference,  // a metric's norm of x - w, which unlike those does not cancel far from the centre
};

// Points in blocks of six, interleaved: six starting scores, then six values for each feature.
struct Panel {
  Panel() = default;
  // `members` numbers the points of each block, with -1 for none. They are `stride` apart.
  Panel(Score score, const float* points, Index stride, Index features, const float* squares,
        std::vector<int> members, ThreadPool& pool);

  Index blocks() const { return std::ssize(ids) / kBlock; }
  const float* block(Index at) const { return &values[at * (depth + 1) * kBlock]; }

  Index depth = 0;
  std::vector<int> ids;
  Buffer<float> values;
};

// The call that makes the map may give dense rows, to which the centre then keeps near.
const ScoredMap& scored_map(const CpuCodebook& codebook, ThreadPool& pool,
                            const CpuRows* rows = nullptr);
const Box& box(const CpuCodebook& codebook, ThreadPool& pool);
// Every unit in blocks of six, as a Panel's members.
std::vector<int> scattered_members(int units);
// Every unit, for complete rows or for rows with gaps.
const Panel& whole_panel(const CpuCodebook& codebook, Score score, ThreadPool& pool);

FLASHSOM_END_TARGET
