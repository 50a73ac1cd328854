#include "distance.cuh"
#include "settle.hpp"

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

// A row's nominated units in rising order. The team reads a word a lane at a time.
class Nominees {
 public:
  __device__ Nominees(const unsigned long long* marks, Index row, Index rows, int units)
      : marks_(marks), row_(row), rows_(round_up(rows, kTile)), units_(units) {}

  // -1 after the last.
  __device__ int next() {
    while (word_ == 0) {
      while (lanes_left_ == 0) {
        first_tile_ += Team::kLanes;
        if (first_tile_ * kTile >= units_) return -1;
        const int tile = first_tile_ + Team::lane();
        own_ = tile * kTile < units_ ? ~0ULL : 0;
        if (own_ != 0 && marks_ != nullptr) own_ = marks_[tile * rows_ + row_];
        lanes_left_ = Team::lanes_where(own_ != 0);
      }
      lane_ = __ffs(static_cast<int>(lanes_left_)) - 1;
      lanes_left_ &= lanes_left_ - 1;
      word_ = Team::of_lane(lane_, own_);
    }
    const int unit = (first_tile_ + lane_) * kTile + __ffsll(static_cast<long long>(word_)) - 1;
    word_ &= word_ - 1;
    return unit < units_ ? unit : -1;
  }

 private:
  const unsigned long long* marks_;
  Index row_;
  Index rows_;
  int units_;
  int first_tile_ = -Team::kLanes;
  int lane_ = 0;
  unsigned lanes_left_ = 0;
  unsigned long long own_ = 0;
  unsigned long long word_ = 0;
};

// Only one row in this many is counted, to keep the counter from becoming a queue.
constexpr int kCountedRows = 64;

// A team to each row. Its first lane keeps the heap, in the row's part of the result.
__global__ void settle_rows(Matrix rows, Matrix units, const unsigned long long* marks, int k,
                            std::int64_t* winners, double* distances, unsigned long long* tally) {
  const Index row = Team::item();
  if (row >= rows.count) return;
  const Heap heap{winners + row * k, distances + row * k};
  const bool keeper = Team::lane() == 0;
  const bool takes_part = rows.takes_part(row);
  for (int at = 0; keeper && at < k; ++at) {
    heap.put(at, takes_part ? INFINITY : NAN, takes_part ? INT64_MAX : -1);
  }
  if (!takes_part) return;
  Nominees nominees(marks, row, rows.count, units.count);
  unsigned long long count = 0;
  for (int unit = nominees.next(); unit >= 0; unit = nominees.next(), ++count) {
    const double distance = exact_distance(rows, row, units, unit);
    if (keeper && heap.worse(0, distance, unit)) heap.replace_top(k, distance, unit);
  }
  if (!keeper) return;
  heap.sort(k);
  if (row % kCountedRows == 0) atomicAdd(tally, count);
}

// A team to each pair.
__global__ void measure_pairs(Matrix rows, Matrix units, double* out) {
  const Index pair = Team::item();
  const Index row = pair / units.count;
  if (row >= rows.count) return;
  const int unit = static_cast<int>(pair % units.count);
  const double distance = rows.takes_part(row) ? exact_distance(rows, row, units, unit) : NAN;
  if (Team::lane() == 0) out[pair] = distance;
}

}  // namespace

Index settle(Card& card, const Matrix& rows, const Matrix& units, const Nominations& nominations,
             int k, std::int64_t* winners, double* distances) {
  const Buffer<unsigned long long> tally(card, 1);
  tally.set_bytes(0);
  launch(card, teams_for(rows.count), settle_rows, rows, units, nominations.data(), k, winners,
         distances, tally.data());
  return static_cast<Index>(tally.download()[0]) / divide_up(rows.count, kCountedRows);
}

Buffer<double> all_distances(Card& card, const Matrix& rows, const Matrix& units) {
  const Index pairs = Index{rows.count} * units.count;
  Buffer<double> out(card, pairs);
  launch(card, teams_for(pairs), measure_pairs, rows, units, out.data());
  return out;
}

}  // namespace flashsom::gpu
