// One sweep over all pairs keeps each row's least score so far, and lists the units within rounding
// of it. Units come in a scattered order, so the least score falls only a few times even on a
// smooth map. For more than one winner, an earlier sweep finds a score that k units reach.
#include <algorithm>
#include <cfloat>
#include <numeric>

#include "search/candidates.hpp"
#include "search/scorers.cuh"

namespace flashsom::gpu {
namespace {

// More stretches would keep a GPU busier on a few rows, but each adds a list to read.
constexpr Index kMostStretches = 32;
// Rows of up to this many features stay in registers.
constexpr int kMostNarrowHalfSteps = 8;

// A warp takes Scorer::kWarpRows rows through one stretch of the tiles, in which the ith tile is
// number i · stride modulo their count.
struct Sweep {
  Operands operands;
  const RowRounding* roundings;
  const Extent* extent;
  Index rows;  // counted up to whole tiles
  int units;
  int tiles;
  int stride;
  int stretches;
};

template <class Scorer>
struct WarpShare {
  __device__ explicit WarpShare(const Sweep& of)
      : sweep(of),
        stretch(static_cast<int>(Warp::item() % of.stretches)),
        first_row(Warp::item() / of.stretches * Scorer::kWarpRows) {}

  __device__ static int across() { return Warp::lane() % Scorer::kAcross; }
  // This lane's rth row, counted from the warp's first.
  __device__ static int row(int r) { return Scorer::row(Warp::lane() / Scorer::kAcross, r); }

  template <class Visit>
  __device__ void each_tile(const Visit& visit) const {
    const Index begin = Index{sweep.tiles} * stretch / sweep.stretches;
    const Index end = Index{sweep.tiles} * (stretch + 1) / sweep.stretches;
    Scorer scorer(sweep.operands, first_row, Warp::lane());
    int next = static_cast<int>(begin * sweep.stride % sweep.tiles);
    scorer.select(next);
    for (int left = static_cast<int>(end - begin); left > 0; --left) {
      const int tile = next;
      next += next + sweep.stride < sweep.tiles ? sweep.stride : sweep.stride - sweep.tiles;
      scorer.compute();
      scorer.select(next);
      visit(scorer, tile);
    }
  }

  const Sweep& sweep;
  int stretch;
  Index first_row;
};

// What a sweep needs of one row, in one load.
template <class Scorer>
struct alignas(16) RowMargin {
  __device__ RowMargin(const Sweep& sweep, Index row)
      : margin(sweep.roundings[row], *sweep.extent, sweep.operands.width),
        takes_part(sweep.roundings[row].length >= 0),
        holds(margin.holds() && sweep.extent->longest < INFINITY) {}

  typename Scorer::Margin margin;
  bool takes_part;
  bool holds;
};

// The least of a lane's scores for one row and run.
template <class Scorer>
__device__ float least_in_run(const Scorer& scorer, int r, int run, bool lower) {
  const auto pair = [&](int u) {
    return fminf(scorer.score(r, run, u, lower), scorer.score(r, run, u + 1, lower));
  };
  return fminf(fminf(pair(0), pair(2)), fminf(pair(4), pair(6)));
}

template <class Scorer>
__device__ float least_score(const Scorer& scorer, int r, bool lower) {
  float least = least_in_run(scorer, r, 0, lower);
  FLASHSOM_UNROLL
  for (int run = 1; run < Scorer::kRuns; ++run) {
    least = fminf(least, least_in_run(scorer, r, run, lower));
  }
  return least;
}

// The lanes that share a row hold the same limit and count for it, and alone write its list. Shared
// memory has each warp's margins. `reached` has a score for each row that k units reach, or is
// null.
template <class Scorer>
__global__ void __launch_bounds__(Scorer::kThreads)
    list_candidates(Sweep sweep, const float* reached, CandidateLists lists) {
  const WarpShare<Scorer> share(sweep);
  if (share.first_row >= sweep.rows) return;
  auto* margins =
      static_cast<RowMargin<Scorer>*>(shared_memory()) + threadIdx.x / kWarp * Scorer::kWarpRows;
  for (int row = Warp::lane(); row < Scorer::kWarpRows; row += kWarp) {
    margins[row] = RowMargin<Scorer>(sweep, share.first_row + row);
  }
  __syncwarp();

  float limits[Scorer::kRows];
  int counts[Scorer::kRows];
  FLASHSOM_UNROLL
  for (int r = 0; r < Scorer::kRows; ++r) {
    const RowMargin<Scorer> own = margins[share.row(r)];
    limits[r] = FLT_MAX;
    if (reached != nullptr) {
      limits[r] = fminf(FLT_MAX, own.margin.limit(reached[share.first_row + share.row(r)]));
    }
    // No score is within a limit of NaN, and a list that starts full has every unit.
    if (!own.takes_part || !own.holds) limits[r] = NAN;
    counts[r] = own.takes_part && !own.holds ? lists.capacity + 1 : 0;
  }

  const Index first_list = share.first_row * sweep.stretches + share.stretch;
  CandidateRun* runs = lists.runs + first_list * lists.capacity;
  const int row_runs = sweep.stretches * lists.capacity;
  const unsigned row_lanes = ((1U << Scorer::kAcross) - 1) << (Warp::lane() - share.across());
  const unsigned earlier_lanes = row_lanes & ((1U << Warp::lane()) - 1);
  unsigned candidates = 0;
  share.each_tile([&](const Scorer& scorer, int tile) {
    // Most tiles have no candidate for most rows. All rows are looked at before the first branch.
    unsigned due = 0;
    FLASHSOM_UNROLL
    for (int r = 0; r < Scorer::kRows; ++r) {
      if (__any_sync(kWholeWarp, least_score(scorer, r, true) <= limits[r]) != 0) due |= 1U << r;
    }
    if (due == 0) return;
    FLASHSOM_UNROLL
    for (int r = 0; r < Scorer::kRows; ++r) {
      if ((due >> r & 1) == 0) continue;
      if (reached == nullptr) {
        float upper = least_score(scorer, r, false);
        FLASHSOM_UNROLL
        for (int step = 1; step < Scorer::kAcross; step *= 2) {
          upper = fminf(upper, __shfl_xor_sync(kWholeWarp, upper, step));
        }
        const float limit = margins[share.row(r)].margin.limit(upper);
        if (limit < limits[r]) limits[r] = limit;
      }
      FLASHSOM_UNROLL
      for (int run = 0; run < Scorer::kRuns; ++run) {
        unsigned marks = 0;
        FLASHSOM_UNROLL
        for (int u = 0; u < kRun; ++u) {
          if (scorer.score(r, run, u, true) <= limits[r]) marks |= 1U << u;
        }
        const float least = least_in_run(scorer, r, run, true);
        const bool listed = least <= limits[r];
        const unsigned writers = __ballot_sync(kWholeWarp, listed);
        const int slot = counts[r] + __popc(writers & earlier_lanes);
        counts[r] += __popc(writers & row_lanes);
        candidates += __popc(marks);
        const unsigned number = (tile * Scorer::kRuns + run) * Scorer::kAcross + share.across();
        if (listed && slot < lists.capacity) {
          runs[share.row(r) * row_runs + slot] = {least, number << kRun | marks};
        }
      }
    }
  });

  unsigned long long tally = candidates;
  FLASHSOM_UNROLL
  for (int r = 0; r < Scorer::kRows; ++r) {
    if (share.across() != 0) continue;
    lists.heads[first_list + share.row(r) * sweep.stretches] = {limits[r], counts[r]};
    if (counts[r] > lists.capacity) tally += sweep.units;
  }
  tally = Warp::sum(tally);
  if (Warp::lane() == 0) atomicAdd(lists.tally, tally);
}

// Bits that order as their floats do, for atomicMin.
__device__ unsigned ordered_key(float value) {
  const unsigned bits = __float_as_uint(value);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
}

__device__ float value_of_key(unsigned key) {
  return __uint_as_float(key >> 31 != 0 ? key & 0x7fffffffU : ~key);
}

// `least` is [group][row], as ordered keys. The warps that share a row meet only in its minimum.
template <class Scorer>
__global__ void __launch_bounds__(Scorer::kThreads)
    find_least_by_group(Sweep sweep, unsigned* least) {
  constexpr int kGroups = Scorer::kGroupsPerLane;
  const WarpShare<Scorer> share(sweep);
  if (share.first_row >= sweep.rows) return;
  float own[Scorer::kRows * kGroups];
  FLASHSOM_UNROLL
  for (float& value : own) value = INFINITY;
  share.each_tile([&](const Scorer& scorer, int /*tile*/) {
    FLASHSOM_UNROLL
    for (int i = 0; i < Scorer::kRows * Scorer::kRuns * kRun; ++i) {
      const int r = i / kRun / Scorer::kRuns;
      float& value = own[r * kGroups + i % kGroups];
      value = fminf(value, scorer.score(r, i / kRun % Scorer::kRuns, i % kRun, false));
    }
  });
  FLASHSOM_UNROLL
  for (int i = 0; i < Scorer::kRows * kGroups; ++i) {
    const int group = share.across() * kGroups + i % kGroups;
    atomicMin(least + group * sweep.rows + share.first_row + share.row(i / kGroups),
              ordered_key(own[i]));
  }
}

// A thread to each row.
__global__ void find_kth_least(const unsigned* least, Index rows, int groups, int k,
                               float* reached) {
  const Index row = thread_item();
  if (row >= rows) return;
  unsigned kth = 0;
  for (int passed = 0; passed < k;) {
    unsigned next = ~0U;
    int equal = 0;
    for (int group = 0; group < groups; ++group) {
      const unsigned key = least[group * rows + row];
      if (key <= kth || key > next) continue;
      equal = key == next ? equal + 1 : 1;
      next = key;
    }
    kth = next;
    passed += std::max(equal, 1);
  }
  reached[row] = value_of_key(kth);
}

// Of a stretch of this many units: room for the runs that were once the best, for each further
// winner, and for one run in 32. Past that, reranking every unit is not much slower.
int list_capacity(Index units, int k) {
  const Index runs = divide_up(units, kRun);
  return static_cast<int>(round_up(std::min(runs, 16 + 16 * k + runs / 32), 4));
}

struct Search {
  Gpu& gpu;
  const Matrix& rows;
  const GpuCodebook& codebook;
  int k;

  // Scorer lists the candidates. Bounder, which has the same packing, makes the earlier sweep.
  template <class Scorer, class Bounder = Scorer>
  Candidates find_candidates() const {
    const PackedRows packed = pack_rows(gpu, rows, codebook.packed(Scorer::kPacking));
    const Buffer<float> reached = k > 1 ? kth_least_scores<Bounder>(packed) : Buffer<float>();
    const Sweep sweep = plan<Scorer>(packed);
    const int capacity = list_capacity(divide_up(sweep.tiles, sweep.stretches) * Scorer::kUnits, k);
    const Index lists = sweep.rows * sweep.stretches;
    Candidates out{{}, {gpu, lists}, {gpu, lists * capacity}, {gpu, 1}};
    out.lists = {sweep.stretches, capacity, out.heads.data(), out.runs.data(), out.tally.data()};
    out.tally.set_bytes(0);
    launch(gpu, shape<Scorer>(sweep), list_candidates<Scorer>, sweep, reached.data(), out.lists);
    return out;
  }

  template <int kHalfSteps = 1>
  Candidates by_products() const {
    if constexpr (kHalfSteps > kMostNarrowHalfSteps) {
      return find_candidates<WideTensorScorer>();
    } else if (codebook.packed(Packing::kHalves).features <= 8 * kHalfSteps) {
      return find_candidates<NarrowTensorScorer<kHalfSteps>, WideTensorScorer>();
    } else {
      return by_products<kHalfSteps + 1>();
    }
  }

  template <class Scorer>
  Buffer<float> kth_least_scores(const PackedRows& packed) const {
    constexpr int kGroups = Scorer::kAcross * Scorer::kGroupsPerLane;
    const Sweep sweep = plan<Scorer>(packed);
    const Buffer<unsigned> least(gpu, sweep.rows * kGroups);
    Buffer<float> reached(gpu, sweep.rows);
    least.set_bytes(0xff);
    launch(gpu, shape<Scorer>(sweep), find_least_by_group<Scorer>, sweep, least.data());
    launch(gpu, threads_for(sweep.rows), find_kth_least, least.data(), sweep.rows, kGroups, k,
           reached.data());
    return reached;
  }

  template <class Scorer>
  Sweep plan(const PackedRows& packed) const {
    const PackedUnits& units = codebook.packed(Scorer::kPacking);
    const Index filled = round_up(rows.count, kTile);
    const Index tiles = divide_up(codebook.matrix.count, Scorer::kUnits);
    // A step of the golden ratio comes near every part of the map early on.
    auto stride = static_cast<Index>(0.618 * static_cast<double>(tiles));
    while (std::gcd(stride, tiles) != 1) ++stride;
    const Index wanted = Index{kBusyWarps} * gpu.multiprocessors / (filled / Scorer::kWarpRows);
    const Index stretches = std::clamp<Index>(wanted, Scorer::kLeastStretches, kMostStretches);
    return {.operands = {packed.values.data(), units.values.data(), units.biases.data(),
                         units.width, is_centred(rows.metric)},
            .roundings = packed.roundings.data(),
            .extent = units.extent.data(),
            .rows = filled,
            .units = codebook.matrix.count,
            .tiles = static_cast<int>(tiles),
            .stride = static_cast<int>(stride),
            .stretches = static_cast<int>(std::min(stretches, tiles))};
  }

  template <class Scorer>
  static LaunchShape shape(const Sweep& sweep) {
    constexpr Index kWarps = Scorer::kThreads / kWarp;
    return {divide_up(sweep.rows / Scorer::kWarpRows * sweep.stretches, kWarps), Scorer::kThreads,
            kWarps * Scorer::kWarpRows * Index{sizeof(RowMargin<Scorer>)}};
  }
};

}  // namespace

Index scratch_per_row(const Matrix& units, int k) {
  const Index lists =
      units.features < 8 * kMostNarrowHalfSteps ? 1 : WideTensorScorer::kLeastStretches;
  const Index list = (list_capacity(units.count / lists, k) + 1) * Index{sizeof(CandidateRun)};
  return lists * list + 4 * round_up(units.features + 1, kHalfStep) + (k > 1 ? 256 : 0);
}

Candidates find_candidates(Gpu& gpu, Filter filter, const Matrix& rows, const GpuCodebook& codebook,
                           int k) {
  const Search search{gpu, rows, codebook, k};
  switch (filter) {
    case Filter::kTensor:
      return search.by_products();
    case Filter::kDifferences:
      return with_metric(rows.metric, [&](auto metric) {
        return search.find_candidates<DifferenceScorer<NormOf<decltype(metric)>>>();
      });
    case Filter::kAngles:
      return search.find_candidates<AngleScorer>();
    default:
      return {};
  }
}

}  // namespace flashsom::gpu
