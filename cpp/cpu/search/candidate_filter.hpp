// A candidate filter names, in cheap arithmetic, every unit that could be among a row's k winners
// once rounding is allowed for. Exact keys then decide, so all filters give the same winners.
//
// A search is a chain of filters. Each takes the rows that the one before it passed on.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cpu/search/reranker.hpp"

FLASHSOM_BEGIN_TARGET

using RowList = std::span<const std::int32_t>;

struct SearchJob {
  const CpuRows& rows;
  const CpuCodebook& codebook;
  const Results& results;
  ThreadPool& pool;
  const std::int32_t* last_winners;  // by row, or null; of the last epoch on a map of this size
  bool forced;  // the first filter was asked for by name, and so keeps at it even where it is slow

  Metric metric() const { return rows.padded.metric; }
  int units() const { return codebook.grid.units(); }
};

// Where a filter leaves each of its rows: with the reranker, or in one of the two lists.
struct FilterOutput {
  Reranker reranker;
  std::vector<std::int32_t> passed_on{};  // for the next filter
  // Rows so far from the centre that products cancel and leave too many candidates. They skip to
  // the next filter that uses_differences().
  std::vector<std::int32_t> crowded{};
};

// One is made for each search, so making it must cost nothing. What outlasts a search is kept in
// the codebook, and a thread's working memory is local to find_candidates.
class CandidateFilter : public Handle {
 public:
  explicit CandidateFilter(const SearchJob& job) : job_(job) {}

  // Whether it is right for this metric, map and kind of rows. It may still pass single rows on.
  virtual bool serves() const = 0;
  // The time for a row, in float32 multiply-adds. It may try a few rows to find out, and need not
  // be exact once it is past `to_beat`, the cost of the next filter.
  virtual double cost(double to_beat) = 0;
  // Builds what the threads share, while they are all free to help.
  virtual void prepare() {}
  // Called by several threads at once, each with rows of its own.
  virtual void find_candidates(RowList rows, FilterOutput& out) const = 0;

  virtual bool uses_differences() const { return false; }
  // How many rows one call should get.
  virtual Index rows_per_call() const { return 8192; }

 protected:
  const SearchJob& job_;
};

FLASHSOM_END_TARGET
