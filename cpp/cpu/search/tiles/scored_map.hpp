// The map in float32, as the filters score it.
#pragma once

#include <span>
#include <vector>

#include "cpu/device/handles.hpp"
#include "cpu/rows/lookahead.hpp"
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

// Points are (value - centre) * multiplier. The centre is among the units and the multiplier brings
// the farthest of them to about 2¹⁶, so offsets and magnitudes are gone before float32 sees them.
struct ScoredMap {
  ScoredMap(const CpuCodebook& codebook, ThreadPool& pool);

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

// What a tile of rows is scored against.
enum class Score : std::uint8_t {
  kSquare,     // ‖w‖² - 2 x·w
  kGapSquare,  // Σ observed · w² - 2 x·w: a product in twice the features
  kDistance,   // √Σ (x - w)², which unlike the first two does not cancel far from the centre
  kAbsolute,   // Σ |x - w|
  kGreatest,   // max |x - w|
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

const ScoredMap& scored_map(const CpuCodebook& codebook, ThreadPool& pool);
// Every unit, for complete rows or for rows with gaps.
const Panel& whole_panel(const CpuCodebook& codebook, Score score, ThreadPool& pool);

// In each lane, the id of the least score offered.
struct Nearest {
  FLASHSOM_INLINE explicit Nearest(int first_id = 0)
      : least(splat(kInfinity<float>)), ids(splat(first_id)) {}

  FLASHSOM_INLINE void offer(const Floats& scores, int id) {
    ids = select(scores < least, splat(id), ids);
    least = min(scores, least);
  }
  FLASHSOM_INLINE void offer(const Block<float>& scores, const int* block_ids) {
    FLASHSOM_UNROLL
    for (int slot = 0; slot < kBlock; ++slot) offer(scores[slot], block_ids[slot]);
  }

  Floats least;
  Ints ids;
};

template <Score kScore>
FLASHSOM_INLINE void score_run(Block<float>& scores, const float* six, const Floats* cells,
                               Index count, Index depth) {
  const Floats* end = cells + count;
  do {
    if constexpr (kScore == Score::kSquare) {
      scores.add(six, 1, *cells);
    } else {
      const Ints mask = load(reinterpret_cast<const std::int32_t*>(cells + depth));
      FLASHSOM_UNROLL
      for (int i = 0; i < kBlock; ++i) {
        const Floats size = keep(mask, *cells - six[i]);
        if constexpr (kScore == Score::kDistance) scores[i] = scores[i] + size * size;
        if constexpr (kScore == Score::kAbsolute) scores[i] = scores[i] + size;
        if constexpr (kScore == Score::kGreatest) scores[i] = max(scores[i], size);
      }
    }
    six += kBlock;
  } while (++cells != end);
}

// The scores of a block's features after the first run.
template <Score kScore>
[[gnu::noinline]] void score_later_runs(const float* block, Index depth, const Floats* cells,
                                        Floats* totals, Lookahead* lookahead) {
  for (int i = 0; i < kBlock; ++i) totals[i] = splat(block[i]);
  for (Index f = kRun; f < depth; f += kRun) {
    if (lookahead != nullptr) lookahead->advance();
    Block<float> run = zero_block<float>();
    score_run<kScore>(run, block + (f + 1) * kBlock, cells + f, std::min(kRun, depth - f), depth);
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) run[i] = run[i] + totals[i];
    run.write(totals);
  }
}

// Scores one block for the rows in the lanes of `cells`. The direct scores expect, after the
// features, a mask for each that clears the sign, or the whole cell where it is missing.
template <Score kScore = Score::kSquare>
FLASHSOM_INLINE Block<float> score_block(const float* block, Index depth, const Floats* cells,
                                         Lookahead* lookahead = nullptr) {
  Block<float> scores;
  Index first_run = depth;
  if (kScore == Score::kGreatest || depth <= kRun) {
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) scores[i] = splat(block[i]);
  } else {
    Block<float> later;
    score_later_runs<kScore>(block, depth, cells, later.sums, lookahead);
    later.write(scores.sums);
    first_run = kRun;
  }
  score_run<kScore>(scores, block + kBlock, cells, first_run, depth);
  if constexpr (kScore == Score::kDistance) {
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) scores[i] = sqrt(scores[i]);
  }
  return scores;
}

FLASHSOM_END_TARGET
