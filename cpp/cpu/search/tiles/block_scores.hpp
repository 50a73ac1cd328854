// Scores one block of a Panel for the rows of a tile. M is a metric for Score::kDifference, and
// Products for the other two.
#pragma once

#include <type_traits>

#include "cpu/rows/lookahead.hpp"
#include "cpu/search/tiles/scored_map.hpp"

FLASHSOM_BEGIN_TARGET

struct Products {
  static constexpr bool kSums = true;
};

// The time to score a block, in steps of one feature.
inline Index block_cost(Index depth) { return depth + 4; }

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

template <class M>
FLASHSOM_INLINE void score_run(Block<float>& scores, const float* six, const Floats* cells,
                               Index count, Index depth) {
  const Floats* end = cells + count;
  do {
    if constexpr (std::is_same_v<M, Products>) {
      scores.add(six, 1, *cells);
    } else {
      const Ints mask = load(reinterpret_cast<const std::int32_t*>(cells + depth));
      FLASHSOM_UNROLL
      for (int i = 0; i < kBlock; ++i) {
        scores[i] = M::combine(scores[i], M::power(keep(mask, *cells - six[i])));
      }
    }
    six += kBlock;
  } while (++cells != end);
}

// The summed scores of a block's features after the first run.
template <class M>
[[gnu::noinline]] void score_later_runs(const float* block, Index depth, const Floats* cells,
                                        Floats* totals, Lookahead* lookahead) {
  for (int i = 0; i < kBlock; ++i) totals[i] = splat(block[i]);
  for (Index f = kRun; f < depth; f += kRun) {
    if (lookahead != nullptr) lookahead->advance();
    Block<float> run = zero_block<float>();
    score_run<M>(run, block + (f + 1) * kBlock, cells + f, std::min(kRun, depth - f), depth);
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) run[i] = run[i] + totals[i];
    run.write(totals);
  }
}

template <class M>
FLASHSOM_INLINE Floats roots(const Floats& keys) {
  Floats result = keys;
  FLASHSOM_UNROLL
  for (int lane = 0; lane < kPerVector<float>; ++lane) {
    result.low[lane] = M::root(keys.low[lane]);
    result.high[lane] = M::root(keys.high[lane]);
  }
  return result;
}

// The rows are in the lanes of `cells`. A metric expects, after the features, a mask for each that
// clears the sign, or the whole cell where it is missing.
template <class M = Products>
FLASHSOM_INLINE Block<float> score_block(const float* block, Index depth, const Floats* cells,
                                         Lookahead* lookahead = nullptr) {
  Block<float> scores;
  Index first_run = depth;
  if (!M::kSums || depth <= kRun) {
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) scores[i] = splat(block[i]);
  } else {
    Block<float> later;
    score_later_runs<M>(block, depth, cells, later.sums, lookahead);
    later.write(scores.sums);
    first_run = kRun;
  }
  score_run<M>(scores, block + kBlock, cells, first_run, depth);
  if constexpr (!std::is_same_v<M, Products>) {
    if constexpr (M::kPower > 1) {
      FLASHSOM_UNROLL
      for (int i = 0; i < kBlock; ++i) scores[i] = roots<M>(scores[i]);
    }
  }
  return scores;
}

// Scores the blocks of a panel by their numbers.
template <class M = Products>
struct PanelScorer {
  FLASHSOM_INLINE PanelScorer(const Panel& panel, const Floats* tile_cells)
      : values(panel.values.data()), depth(panel.depth), cells(tile_cells) {}

  FLASHSOM_INLINE Block<float> operator()(Index at) const {
    return score_block<M>(values + at * (depth + 1) * kBlock, depth, cells);
  }

  const float* values;
  Index depth;
  const Floats* cells;
};

FLASHSOM_END_TARGET
