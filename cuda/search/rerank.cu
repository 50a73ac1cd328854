#include <algorithm>

#include "rows/distance.cuh"
#include "rows/nearest_unit.cuh"
#include "search/rerank.hpp"

namespace flashsom::gpu {
namespace {

// The k nearest units so far, with the worst of them on top.
struct Heap {
  std::int64_t* units;
  double* distances;

  __device__ bool worse(int at, double distance, std::int64_t unit) const {
    return distances[at] > distance || (distances[at] == distance && units[at] > unit);
  }
  __device__ void put(int at, double distance, std::int64_t unit) const {
    distances[at] = distance;
    units[at] = unit;
  }
  __device__ void replace_top(int size, double distance, std::int64_t unit) const {
    int at = 0;
    for (int child = 1; child < size; at = child, child = 2 * at + 1) {
      if (child + 1 < size && worse(child + 1, distances[child], units[child])) ++child;
      if (!worse(child, distance, unit)) break;
      put(at, distances[child], units[child]);
    }
    put(at, distance, unit);
  }
  __device__ void sort(int size) const {
    for (int last = size - 1; last > 0; --last) {
      const double distance = distances[last];
      const std::int64_t unit = units[last];
      put(last, distances[0], units[0]);
      replace_top(last, distance, unit);
    }
  }
};

// A row's candidates, in no order. The group reads a list a run to a lane at a time.
template <class Lanes>
class CandidateReader {
 public:
  __device__ CandidateReader(const CandidateLists& lists, Index row, int units)
      : lists_(lists.from_row(row)), units_(units) {
    bool overflowed = lists.stretches == 0;
    for (int stretch = Lanes::lane(); stretch < lists.stretches; stretch += Lanes::kLanes) {
      const ListHead head = lists_.heads[stretch];
      limit_ = fminf(limit_, head.limit);
      overflowed |= head.count > lists.capacity;
    }
    limit_ = -Lanes::most(-limit_);
    every_ = Lanes::lanes_where(overflowed) != 0;
  }

  __device__ bool every() const { return every_; }

  // -1 after the last.
  __device__ int next() {
    if (every_) return at_ < units_ ? at_++ : -1;
    while ((word_ & kMarks) == 0) {
      while (lanes_left_ == 0) {
        if (!read_runs()) return -1;
      }
      word_ = Lanes::of_lane(__ffs(static_cast<int>(lanes_left_)) - 1, own_word_);
      lanes_left_ &= lanes_left_ - 1;
    }
    const int unit = static_cast<int>(word_ >> kRun) * kRun + __ffs(static_cast<int>(word_)) - 1;
    word_ &= word_ - 1;
    return unit;
  }

 private:
  static constexpr unsigned kMarks = (1U << kRun) - 1;

  __device__ bool read_runs() {
    if (stretch_ == lists_.stretches) return false;
    const int count = lists_.heads[stretch_].count;
    CandidateRun run{NAN, 0};
    if (at_ + Lanes::lane() < count)
      run = lists_.runs[stretch_ * lists_.capacity + at_ + Lanes::lane()];
    own_word_ = run.word;
    lanes_left_ = Lanes::lanes_where(run.least <= limit_);
    at_ += Lanes::kLanes;
    if (at_ >= count) {
      at_ = 0;
      ++stretch_;
    }
    return true;
  }

  CandidateLists lists_;
  int units_;
  float limit_ = INFINITY;
  bool every_;
  int stretch_ = 0;
  int at_ = 0;
  unsigned lanes_left_ = 0;
  unsigned own_word_ = 0;
  unsigned word_ = 0;
};

struct Reranking {
  Matrix rows;
  Matrix units;
  CandidateLists lists;
  Results out;
  Index most;

  __device__ bool skips(Index row) const {
    return row >= rows.count || (lists.tally != nullptr && static_cast<Index>(*lists.tally) > most);
  }
};

// Rows that have every unit as a candidate. One lane group would hold up a whole batch for each.
struct Deferred {
  int* count;
  int* rows;
};

__device__ void write_winner(const Results& out, Index row, NearestUnit<double> winner) {
  out.units[row] = winner.unit;
  if (out.distances != nullptr) out.distances[row] = winner.distance;
}

// A lane group to each row. A single candidate is measured only if its distance is wanted.
template <class Lanes, bool kPlain>
__global__ void rerank_winner(Reranking job, Deferred deferred) {
  const Index row = Lanes::item();
  if (job.skips(row)) return;
  NearestUnit<double> best{NAN, -1};
  if (job.rows.takes_part(row)) {
    CandidateReader<Lanes> candidates(job.lists, row, job.units.count);
    if (candidates.every() && deferred.rows != nullptr) {
      if (Lanes::lane() == 0) deferred.rows[atomicAdd(deferred.count, 1)] = static_cast<int>(row);
      return;
    }
    int unit = candidates.next();
    int following = candidates.next();
    best = {INFINITY, unit};
    if (following < 0 && job.out.distances == nullptr) unit = -1;
    for (; unit >= 0; unit = following, following = candidates.next()) {
      best.keep_nearer({exact_distance<Lanes, kPlain>(job.rows, row, job.units, unit), unit});
    }
  }
  if (Lanes::lane() == 0) write_winner(job.out, row, best);
}

constexpr int kDeferredThreads = 512;

// The blocks take the deferred rows in turn, and a block's lane groups take the units in turn.
template <class Lanes, bool kPlain>
__global__ void __launch_bounds__(kDeferredThreads, 1)
    rerank_deferred(Reranking job, Deferred deferred, int blocks) {
  auto* warp_bests = static_cast<NearestUnit<double>*>(shared_memory());
  for (int at = static_cast<int>(blockIdx.x); at < *deferred.count; at += blocks) {
    const int row = deferred.rows[at];
    NearestUnit<double> best;
    for (int unit = static_cast<int>(threadIdx.x) / Lanes::kLanes; unit < job.units.count;
         unit += kDeferredThreads / Lanes::kLanes) {
      best.keep_nearer({exact_distance<Lanes, kPlain>(job.rows, row, job.units, unit), unit});
    }
    __syncwarp();
    best = best_in_block(best, warp_bests);
    if (threadIdx.x == 0) write_winner(job.out, row, best);
    __syncthreads();
  }
}

// A lane group to each row. Its first lane keeps the heap, in the row's part of the result.
template <class Lanes, bool kPlain>
__global__ void rerank_several(Reranking job) {
  const Index row = Lanes::item();
  if (job.skips(row)) return;
  const int k = job.out.k;
  const Heap heap{job.out.units + row * k, job.out.distances + row * k};
  const bool keeper = Lanes::lane() == 0;
  const bool takes_part = job.rows.takes_part(row);
  for (int at = 0; keeper && at < k; ++at) {
    heap.put(at, takes_part ? INFINITY : NAN, takes_part ? INT64_MAX : -1);
  }
  if (!takes_part) return;
  CandidateReader<Lanes> candidates(job.lists, row, job.units.count);
  for (int unit = candidates.next(); unit >= 0; unit = candidates.next()) {
    const double distance = exact_distance<Lanes, kPlain>(job.rows, row, job.units, unit);
    if (keeper && heap.worse(0, distance, unit)) heap.replace_top(k, distance, unit);
  }
  if (keeper) heap.sort(k);
}

// A lane group to each pair.
template <class Lanes, bool kPlain>
__global__ void measure_pairs(Matrix rows, Matrix units, double* out) {
  const Index pair = Lanes::item();
  const Index row = pair / units.count;
  if (row >= rows.count) return;
  const int unit = static_cast<int>(pair % units.count);
  const double distance =
      rows.takes_part(row) ? exact_distance<Lanes, kPlain>(rows, row, units, unit) : NAN;
  if (Lanes::lane() == 0) out[pair] = distance;
}

// The width alone chooses how many lanes share a distance, so it has the same bits in every call.
template <class Launch>
void for_these_rows(const Matrix& rows, const Launch& launch_with) {
  const bool wide = rows.features >= 256;
  if (is_plain(rows)) {
    wide ? launch_with.template operator()<Warp, true>()
         : launch_with.template operator()<Group, true>();
  } else {
    wide ? launch_with.template operator()<Warp, false>()
         : launch_with.template operator()<Group, false>();
  }
}

}  // namespace

void rerank(Gpu& gpu, const Matrix& rows, const Matrix& units, const CandidateLists& lists,
            const Results& out, Index most) {
  const Reranking job{rows, units, lists, out, most};
  for_these_rows(rows, [&]<class Lanes, bool kPlain>() {
    const LaunchShape shape = groups_for<Lanes>(rows.count);
    if (out.k > 1) return launch(gpu, shape, rerank_several<Lanes, kPlain>, job);
    // A small map has too few units to share among a block.
    if (units.count <= 2 * kTile) {
      return launch(gpu, shape, rerank_winner<Lanes, kPlain>, job, Deferred{});
    }
    const Buffer<int> count(gpu, 1), numbers(gpu, rows.count);
    const Deferred deferred{count.data(), numbers.data()};
    const int blocks = std::min(rows.count, 2 * gpu.multiprocessors);
    count.set_bytes(0);
    launch(gpu, shape, rerank_winner<Lanes, kPlain>, job, deferred);
    launch(gpu, {blocks, kDeferredThreads, kWarp * sizeof(NearestUnit<double>)},
           rerank_deferred<Lanes, kPlain>, job, deferred, blocks);
  });
}

Buffer<double> all_distances(Gpu& gpu, const Matrix& rows, const Matrix& units) {
  const Index pairs = Index{rows.count} * units.count;
  Buffer<double> out(gpu, pairs);
  for_these_rows(rows, [&]<class Lanes, bool kPlain>() {
    launch(gpu, groups_for<Lanes>(pairs), measure_pairs<Lanes, kPlain>, rows, units, out.data());
  });
  return out;
}

}  // namespace flashsom::gpu
