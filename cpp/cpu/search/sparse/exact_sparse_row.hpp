// Keys of sparse rows. A unit's key for the zero row is known, and each stored value amends it.
#pragma once

#include "cpu/rows/sparse_row.hpp"
#include "cpu/search/exact_row.hpp"

FLASHSOM_BEGIN_TARGET

struct SparseMap {
  SparseMap(const CpuCodebook& codebook, ThreadPool& pool);

  // Where a key is a maximum: how many of each unit's largest features are listed.
  static constexpr Index kLargest = 64;

  Index groups;  // of kLanes<float> units
  Index features;
  double scale = 1;  // brings the largest value in `columns` near 1
  // Values are measured from here: the origin, which is zero except in columns that every training
  // row stores. Such a column far from zero, a date for one, would otherwise cancel in every key.
  Buffer<double> anchor;
  Index anchored_columns = 0;
  std::vector<double> zero_keys;  // each unit's key for the anchor
  Buffer<Floats> starts;          // the same at `scale`; zero where a key is a maximum
  Buffer<Floats> columns;         // by feature, then by group
  std::vector<int> largest;

 private:
  template <class M>
  void measure_units(const CpuCodebook& codebook, ThreadPool& pool);
};

const SparseMap& sparse_map(const CpuCodebook& codebook, ThreadPool& pool);

// A key in which one feature's difference is t, and not w. A maximum must not hold w to begin with.
template <class M, class T>
FLASHSOM_INLINE T amend(const T& key, const T& t, const T& w) {
  if constexpr (M::kSums) {
    return key + (M::term(t) - M::term(w));
  } else {
    return M::add(key, t);
  }
}

// True keys, like ExactRow's.
class ExactSparseRow : public SparseRow {
 public:
  ExactSparseRow(const CpuRows& rows, const CpuCodebook& codebook, ThreadPool& pool);

  // Also false for a row that lacks an anchored column.
  bool read(Index row);
  double anchored(const Entry& entry) const {
    const double anchor = map_.anchor[entry.column];
    return anchor == 0 ? entry.scaled : (entry.value - anchor) * space().factors[entry.column];
  }
  template <class M>
  double key(Index unit);
  double key(Index unit) {
    return with_metric(space().metric, [&](auto type) { return key<decltype(type)>(unit); });
  }
  double distance(double key) const {
    return distance_of_key(space().metric, key, space().live, space().live);
  }
  const SparseMap& map() const { return map_; }
  // max|w| outside the row's stored columns, or -1 if it has all those that are listed.
  double largest_outside(Index unit) const;

 private:
  const Targets& targets_;
  const SparseMap& map_;
  ExactRow dense_;
  Index row_ = -1;
  Index dense_row_ = -1;
  std::vector<Index> stored_by_;  // with `largest`: the last row that stored each column
};

template <class M>
double ExactSparseRow::key(Index unit) {
  if (targets_.has_zero_norm(unit)) return kRightAngle;
  const double* weights = targets_.unit(unit);
  const double start = M::kSums ? map_.zero_keys[unit] : largest_outside(unit);
  double key = start - static_cast<double>(space().live) * offset() * offset();
  for (const Entry& entry : entries()) {
    const double factor = space().factors[entry.column];
    const double w = (weights[entry.column] - map_.anchor[entry.column]) * factor;
    key = amend<M>(key, (entry.value - weights[entry.column]) * factor, w);
  }
  // Where the row all but equals the unit the amendments cancel, and only a full walk is right.
  if (start >= 0 && key >= 1e-7 * start) return key;
  if (std::exchange(dense_row_, row_) != row_) dense_.read(row_);
  return dense_.key<M>(unit);
}

FLASHSOM_END_TARGET
