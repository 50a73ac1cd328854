// Two sweeps over all pairs: the first finds a score that k units reach, and the second marks each
// unit within rounding of it. However many those are, they take one bit each.
#include <algorithm>
#include <type_traits>

#include "nominate.hpp"
#include "scorers.cuh"

namespace flashsom::gpu {
namespace {

// A block takes four warps' rows through one stretch of the tiles. Blocks that run together share
// their rows, which keeps wide rows in the L2 cache.
struct Sweep {
  Operands operands;
  Index rows;  // counted up to whole tiles
  int tiles;
  int stretch;
  const float* multipliers;
  const float* biases;
  unsigned* least;  // [group][row], as ordered keys
  float* limits;
  unsigned long long* marks;
};

// Bits that order as their floats do, for atomicMin.
__device__ unsigned ordered_key(float value) {
  const unsigned bits = __float_as_uint(value);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
}

__device__ float value_of_key(unsigned key) {
  return __uint_as_float(key >> 31 != 0 ? key & 0x7fffffffU : ~key);
}

// A warp to each Scorer::kWarpRows rows and stretch of tiles. A lane alone owns its run of bits in
// a word of marks; the blocks that share a row meet only in the atomic minimum of `least`.
template <class Scorer, bool kMarking>
__global__ void __launch_bounds__(kBlock) sweep_tiles(Sweep sweep) {
  constexpr int kRun = kTile / Scorer::kAcross;
  constexpr int kGroups = Scorer::kGroupsPerLane;
  using Marks = std::conditional_t<kRun == 16, std::uint16_t, std::uint8_t>;
  const int stretches = static_cast<int>(divide_up(sweep.tiles, sweep.stretch));
  const int first_tile = static_cast<int>(blockIdx.x % stretches) * sweep.stretch;
  const Index first_row =
      (Index{blockIdx.x / stretches} * (kBlock / kWarp) + threadIdx.x / kWarp) * Scorer::kWarpRows;
  if (first_row >= sweep.rows) return;
  const int lane = static_cast<int>(threadIdx.x % kWarp);
  const int across = lane % Scorer::kAcross;
  const auto row = [&](int r) { return first_row + Scorer::row(lane / Scorer::kAcross, r); };

  float multipliers[Scorer::kRows];
  float limits[Scorer::kRows];
  float least[Scorer::kRows][kGroups];
  FLASHSOM_UNROLL
  for (int r = 0; r < Scorer::kRows; ++r) {
    multipliers[r] = sweep.multipliers[row(r)];
    limits[r] = kMarking ? sweep.limits[row(r)] : 0;
    FLASHSOM_UNROLL
    for (float& value : least[r]) value = INFINITY;
  }

  for (Index tile = first_tile; tile < std::min(first_tile + sweep.stretch, sweep.tiles); ++tile) {
    const Scorer scorer(sweep.operands, first_row, tile, lane);
    Four<float> biases[kRun / 4];
    FLASHSOM_UNROLL
    for (int part = 0; part < kRun / 4; ++part) {
      biases[part] =
          reinterpret_cast<const Four<float>*>(sweep.biases + tile * kTile + across * kRun)[part];
    }
    FLASHSOM_UNROLL
    for (int r = 0; r < Scorer::kRows; ++r) {
      unsigned marks = 0;
      FLASHSOM_UNROLL
      for (int u = 0; u < kRun; ++u) {
        const float score = scorer.score(r, u, multipliers[r], biases[u / 4].at[u % 4], kMarking);
        least[r][u % kGroups] = fminf(least[r][u % kGroups], score);
        if (!(score > limits[r])) marks |= 1U << u;
      }
      if (kMarking) {
        reinterpret_cast<Marks*>(sweep.marks + tile * sweep.rows + row(r))[across] =
            static_cast<Marks>(marks);
      }
    }
  }

  if constexpr (!kMarking) {
    FLASHSOM_UNROLL
    for (int r = 0; r < Scorer::kRows; ++r) {
      FLASHSOM_UNROLL
      for (int group = 0; group < kGroups; ++group) {
        atomicMin(sweep.least + (across * kGroups + group) * sweep.rows + row(r),
                  ordered_key(least[r][group]));
      }
    }
  }
}

// A thread to each row.
template <class Scorer>
__global__ void find_limits(Sweep sweep, const RowRounding* roundings, const Extent* extent,
                            int k) {
  const Index row = thread_item();
  if (row >= sweep.rows) return;
  unsigned kth = 0;
  for (int passed = 0; passed < k;) {
    unsigned next = ~0U;
    int equal = 0;
    for (int group = 0; group < Scorer::kAcross * Scorer::kGroupsPerLane; ++group) {
      const unsigned key = sweep.least[group * sweep.rows + row];
      if (key <= kth || key > next) continue;
      equal = key == next ? equal + 1 : 1;
      next = key;
    }
    kth = next;
    passed += std::max(equal, 1);
  }
  const int width = sweep.operands.width;
  const bool sound = roundings[row].length < kLongestRow && sum_error(width) < 0.1;
  sweep.limits[row] =
      sound ? __double2float_ru(Scorer::limit(value_of_key(kth), roundings[row], *extent, width))
            : INFINITY;
}

template <class Scorer>
Nominations nominate_by(Card& card, const Matrix& rows, const CardCodebook& codebook, int k) {
  const PackedUnits& units = codebook.packed(Scorer::kPacking);
  const PackedRows packed = pack_rows(card, rows, units);
  const Index filled = round_up(rows.count, kTile);
  const Index tiles = divide_up(codebook.matrix.count, kTile);
  const Index row_blocks = divide_up(filled, Scorer::kWarpRows * (kBlock / kWarp));
  // About 2,048 features' work to a block, or less if that would leave multiprocessors idle.
  const Index stretch = std::min(divide_up(2048, units.width),
                                 divide_up(tiles * row_blocks, Index{4} * card.multiprocessors));

  const Buffer<unsigned> least(card, filled * Scorer::kAcross * Scorer::kGroupsPerLane);
  const Buffer<float> limits(card, filled);
  Nominations marks(card, tiles * filled);
  least.set_bytes(0xff);
  const Sweep sweep{.operands = {packed.values.data(), units.values.data(), units.width,
                                 rows.metric == Metric::kCorrelation},
                    .rows = filled,
                    .tiles = static_cast<int>(tiles),
                    .stretch = static_cast<int>(stretch),
                    .multipliers = packed.multipliers.data(),
                    .biases = units.biases.data(),
                    .least = least.data(),
                    .limits = limits.data(),
                    .marks = marks.data()};
  const LaunchShape shape{row_blocks * divide_up(tiles, stretch)};
  launch(card, shape, sweep_tiles<Scorer, false>, sweep);
  launch(card, threads_for(filled), find_limits<Scorer>, sweep, packed.roundings.data(),
         units.extent.data(), k);
  launch(card, shape, sweep_tiles<Scorer, true>, sweep);
  return marks;
}

}  // namespace

Nominations nominate(Card& card, Nominator nominator, const Matrix& rows,
                     const CardCodebook& codebook, int k) {
  switch (nominator) {
    case Nominator::kTensor:
      return nominate_by<TensorScorer>(card, rows, codebook, k);
    case Nominator::kSquares:
      return nominate_by<DifferenceScorer<Metric::kEuclidean>>(card, rows, codebook, k);
    case Nominator::kAbsolute:
      return nominate_by<DifferenceScorer<Metric::kManhattan>>(card, rows, codebook, k);
    case Nominator::kLargest:
      return nominate_by<DifferenceScorer<Metric::kChebyshev>>(card, rows, codebook, k);
    case Nominator::kAngles:
      return nominate_by<AngleScorer>(card, rows, codebook, k);
    default:
      return {};
  }
}

}  // namespace flashsom::gpu
