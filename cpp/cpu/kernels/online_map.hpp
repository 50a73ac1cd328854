// What both forms of online training work on: rows and units in an OnlineFrame, with the units in
// the lanes. A group is the kLanes<T> units of one Lanes.
#pragma once

#include "cpu/kernels/handles.hpp"
#include "cpu/kernels/products.hpp"
#include "device/online_frame.hpp"

FLASHSOM_BEGIN_TARGET

struct Step {
  double weight;
  Index stage;
};

struct OnlineJob {
  const CpuRows& rows;
  const CpuCodebook& start;
  const OnlinePlan& plan;
  const OnlineFrame& frame;
  Team& team;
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
  const RowReader& reader() const { return reader_; }

 private:
  RowReader reader_;
  Buffer<double> centre_;
  double scale_;
};

// A panel of `depth` Lanes for each group. Lanes past the last unit are zero.
template <class T>
class FramedUnits {
 public:
  explicit FramedUnits(const OnlineJob& job)
      : job_(job),
        units_(job.start.grid.units()),
        groups_(divide_up(units_, kLanes<T>)),
        depth_(round_up(job.rows.view.features, kBlock)),
        values_(Buffer<Lanes<T>>::zeros(groups_ * depth_)),
        handicaps_(Buffer<Lanes<T>>::zeros(groups_)) {
    for (Index unit = 0; unit < units_; ++unit) {
      Lanes<T>* own = panel(unit / kLanes<T>);
      for (Index f = 0; f < job.rows.view.features; ++f)
        own[f].set(unit % kLanes<T>, initial(unit, f));
    }
    for (Index unit = units_; unit < groups_ * kLanes<T>; ++unit) {
      handicaps_[groups_ - 1].set(unit % kLanes<T>, kInfinity<T>);
    }
  }

  Index groups() const { return groups_; }
  Index depth() const { return depth_; }
  Lanes<T>* panel(Index group) { return &values_[group * depth_]; }
  // Zero, or infinity past the last unit.
  const Lanes<T>* handicaps() const { return handicaps_.data(); }

  // Writes a group's rows of the units × features weights. What has not moved keeps its bits.
  void write(Index group, const Lanes<T>* panel, double* weights) const {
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
    for (Index group = 0; group < groups_; ++group) write(group, panel(group), weights);
  }

 private:
  double original(Index unit, Index f) const {
    return job_.start.weights[unit * job_.start.padded.width + f];
  }
  T initial(Index unit, Index f) const {
    return static_cast<T>((original(unit, f) - job_.frame.centre[f]) * job_.frame.multipliers[f]);
  }

  const OnlineJob& job_;
  Index units_;
  Index groups_;
  Index depth_;
  Buffer<Lanes<T>> values_;
  Buffer<Lanes<T>> handicaps_;
};

template <class T>
struct Winner {
  T score;
  int unit;
};

// The least score so far in each lane. Groups come in rising order, so ties go to the lowest unit.
template <class T>
class RunningLeast {
 public:
  FLASHSOM_INLINE explicit RunningLeast(Index first_group)
      : least_(splat(kInfinity<T>)),
        next_(splat(static_cast<T>(first_group * kLanes<T>)).low),
        firsts_{next_, next_} {}

  FLASHSOM_INLINE void offer(const Lanes<T>& scores) {
    firsts_ = select(scores < least_, Lanes<T>{next_, next_}, firsts_);
    least_ = min(scores, least_);
    next_ += kLanes<T>;
  }
  FLASHSOM_INLINE Winner<T> winner() const {
    const Lanes<T> least = fold<Fold::kLeast>(least_);
    const Lanes<T> units =
        select(least_ == least, firsts_ + lane_numbers<T>(), splat(kInfinity<T>));
    return {least.low[0], static_cast<int>(fold<Fold::kLeast>(units).low[0])};
  }

 private:
  Lanes<T> least_;
  Vector<T> next_;
  Lanes<T> firsts_;  // the first unit of the group that holds it
};

FLASHSOM_END_TARGET
