// What both online trainers work on: rows and units in an OnlineFrame, with the units in
// the lanes. A group is the kLanes<T> units of one Lanes.
#pragma once

#include <bit>
#include <span>

#include "cpu/device/handles.hpp"
#include "cpu/simd/products.hpp"
#include "cpu/threads/sharded_workers.hpp"
#include "device/online_frame.hpp"

FLASHSOM_BEGIN_TARGET

struct Step {
  Index row;
  double weight;
  Index stage;
};

struct OnlineJob {
  const CpuRows& rows;
  const CpuCodebook& start;
  const OnlinePlan& plan;
  const OnlineFrame& frame;
  ThreadPool& pool;
};

template <class T>
class FramedRows {
 public:
  explicit FramedRows(const OnlineJob& job)
      : reader_(job.rows.view, job.rows.padded),
        centre_(Buffer<double>::zeros(job.rows.padded.width)),
        scale_(job.frame.scale) {
    std::ranges::copy(job.frame.centre, centre_.data());
  }

  // Room for a row that whole Lanes and whole blocks of features can be read from.
  static Index stride(Index features) { return round_up(features + kBlock, kLanes<float>); }

  // False for a row that takes no part. `mask`, if given, gets 1 for each observed cell.
  FLASHSOM_INLINE bool read(Index row, T* values, T* mask = nullptr) {
    if (!reader_.read(row)) return false;
    const double* factors = reader_.factors();
    for (Index f = 0, width = centre_.size(); f < width; f += kStep) {
      store_doubles(values + f, (load(reader_.values() + f) - load(&centre_[f])) *
                                    (load(factors + f) * scale_));
      if (mask != nullptr) store_doubles(mask + f, keep(load(factors + f) > 0.0, splat(1.0)));
    }
    return true;
  }
  Index observed() const { return reader_.observed(); }

 private:
  RowReader reader_;
  Buffer<double> centre_;
  double scale_;
};

struct GroupRange {
  Index begin = 0;
  Index end = 0;
};

// Groups are dealt to shards in turn, so that every step moves about as many of each. A shard's
// groups are stored together, from `first` up to `end`; where a group is stored is its place.
struct Shard {
  Index number;
  Index first;
  Index end;
  int shift;  // log₂ of the number of shards

  Index step() const { return Index{1} << shift; }
  Index group_at(Index place) const { return ((place - first) << shift) + number; }
  // The place of the shard's first group that is not below this one.
  Index place_from(Index group) const { return first + ((group - number + step() - 1) >> shift); }
};

// A panel of `depth` Lanes in each place. Lanes past the last unit are zero.
template <class T>
class FramedUnits {
 public:
  static Index groups_of(const OnlineJob& job) {
    return divide_up(job.start.grid.units(), kLanes<T>);
  }

  FramedUnits(const OnlineJob& job, int shards)
      : job_(job),
        units_(job.start.grid.units()),
        depth_(round_up(job.rows.view.features, kBlock)),
        penalties_(Buffer<Lanes<T>>::zeros(groups_of(job) + kEmptyPlaces * (shards - 1))),
        values_(Buffer<Lanes<T>>::zeros(penalties_.size() * depth_)) {
    for (int number = 0; number < shards; ++number) {
      // Empty places keep one worker's prefetching out of the next one's memory.
      if (number > 0) groups_.resize(groups_.size() + kEmptyPlaces, groups_of(job));
      const Index first = places();
      for (Index group = number; group < groups_of(job); group += shards) groups_.push_back(group);
      shards_.push_back({number, first, places(), std::countr_zero(static_cast<unsigned>(shards))});
    }
    for (Index place = 0; place < places(); ++place) {
      for (int lane = 0; lane < kLanes<T>; ++lane) {
        const Index unit = groups_[place] * kLanes<T> + lane;
        if (unit >= units_) penalties_[place].set(lane, kInfinity<T>);
        for (Index f = 0; unit < units_ && f < job.rows.view.features; ++f) {
          panel(place)[f].set(lane, initial(unit, f));
        }
      }
      job.pool.check();
    }
  }

  Index places() const { return std::ssize(groups_); }
  Index depth() const { return depth_; }
  std::span<const Shard> shards(const ShardedWorkers::Worker& worker) const {
    return {&shards_[worker.first], static_cast<std::size_t>(worker.end - worker.first)};
  }
  Lanes<T>* panel(Index place) { return &values_[place * depth_]; }
  // By place: zero, or infinity past the last unit.
  const Lanes<T>* penalties() const { return penalties_.data(); }

  // Writes a group's rows of the units × features weights. What has not moved keeps its bits.
  void write(Index place, const Lanes<T>* panel, double* weights) const {
    const Index group = groups_[place];
    const Index features = job_.rows.view.features;
    for (Index unit = group * kLanes<T>; unit < std::min(units_, (group + 1) * kLanes<T>); ++unit) {
      for (Index f = 0; f < features; ++f) {
        const T value = panel[f][unit % kLanes<T>];
        const double multiplier = job_.frame.multipliers[f];
        weights[unit * features + f] = multiplier == 0 ? NAN
                                       : value == initial(unit, f)
                                           ? original(unit, f)
                                           : job_.frame.centre[f] + value / multiplier;
      }
    }
  }
  void write(double* weights) {
    for (Index place = 0; place < places(); ++place) write(place, panel(place), weights);
  }

 private:
  static constexpr Index kEmptyPlaces = 16;

  double original(Index unit, Index f) const {
    return job_.start.weights[unit * job_.start.padded.width + f];
  }
  T initial(Index unit, Index f) const {
    return static_cast<T>((original(unit, f) - job_.frame.centre[f]) * job_.frame.multipliers[f]);
  }

  const OnlineJob& job_;
  Index units_;
  Index depth_;
  std::vector<Shard> shards_;
  std::vector<Index> groups_;  // by place
  Buffer<Lanes<T>> penalties_;
  Buffer<Lanes<T>> values_;
};

// The least score so far in each lane of a shard. Groups come in rising order, so ties go to the
// lowest unit.
template <class T>
class RunningLeast {
 public:
  FLASHSOM_INLINE explicit RunningLeast(const Shard& shard)
      : least_(splat(kInfinity<T>)),
        step_(splat(static_cast<T>(shard.step() * kLanes<T>)).low),
        next_(splat(static_cast<T>(shard.number * kLanes<T>)).low),
        firsts_{next_, next_} {}

  FLASHSOM_INLINE void offer(const Lanes<T>& scores) {
    firsts_ = select(scores < least_, Lanes<T>{next_, next_}, firsts_);
    least_ = min(scores, least_);
    next_ += step_;
  }
  FLASHSOM_INLINE Winner winner() const {
    const Lanes<T> least = fold<Fold::kLeast>(least_);
    const Lanes<T> units =
        select(least_ == least, firsts_ + lane_numbers<T>(), splat(kInfinity<T>));
    return {least.low[0], static_cast<int>(fold<Fold::kLeast>(units).low[0])};
  }

 private:
  Lanes<T> least_;
  Vector<T> step_;
  Vector<T> next_;
  Lanes<T> firsts_;  // the first unit of the group that holds it
};

FLASHSOM_END_TARGET
