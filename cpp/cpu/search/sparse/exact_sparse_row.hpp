// The search of sparse rows. A unit's key for the zero row is known, and each stored value amends
// it.
#pragma once

#include "cpu/rows/sparse_row.hpp"
#include "cpu/search/reranker.hpp"
#include "cpu/search/tiles/scored_map.hpp"

FLASHSOM_BEGIN_TARGET

struct SparseMap {
  SparseMap(const CpuCodebook& codebook, ThreadPool& pool);

  // For Chebyshev: how many of each unit's largest features are listed.
  static constexpr Index kLargest = 64;

  Index groups;  // of kLanes<float> units
  Index features;
  double scale = 1;  // brings the largest value in `columns` near 1
  // Values are measured from here: the origin, which is zero except in columns that every training
  // row stores. Such a column far from zero, a date for one, would otherwise cancel in every key.
  Buffer<double> anchor;
  Index anchored_columns = 0;
  std::vector<double> zero_keys;  // Σw² or Σ|w| in scaled space
  Buffer<Floats> starts;          // the same, times the scale's square or the scale
  Buffer<Floats> columns;         // by feature, then by group
  std::vector<int> largest;
};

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
  double key(Index unit);
  double distance(double key) const { return distance_of_key(key, space().live, space()); }
  const SparseMap& map() const { return map_; }
  // max|w| outside the row's stored columns, or -1 if it has all those that are listed.
  double largest_outside(Index unit) const;

 private:
  const Targets& targets_;
  const SparseMap& map_;
  ExactRow dense_;
  Index row_ = -1;
  Index dense_row_ = -1;
  std::vector<Index> stored_by_;  // for Chebyshev: the last row that stored each column
};

// Searches what SparseRow can read, and returns the other rows.
std::vector<std::int32_t> search_sparse(const CpuRows& rows, std::span<const std::int32_t> which,
                                        const CpuCodebook& codebook, const Results& results,
                                        ThreadPool& pool);

FLASHSOM_END_TARGET
