// The exact step of a search.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "cpu/search/exact_row.hpp"
#include "cpu/search/results.hpp"

FLASHSOM_BEGIN_TARGET

// Ranks candidates by a row's true keys, the lowest index first on a tie.
class Reranker {
 public:
  explicit Reranker(const Results& results) : results_(results) {}

  void rerank_all(ExactRow& exact, Index row, int units) {
    if (exact.read(row)) {
      rerank(exact, row, units, Every());
    } else {
      results_.put_nothing(row);
    }
  }

  // For a row that `exact` has read, and `count` ≥ k candidates.
  template <class Row, class Units>
  void rerank(Row& exact, Index row, Index count, Units units) {
    if (results_.k == 1) {
      std::pair<double, int> best{exact.key(units[0]), units[0]};
      for (Index i = 1; i < count; ++i) {
        const double key = exact.key(units[i]);
        if (key < best.first || (key == best.first && units[i] < best.second))
          best = {key, units[i]};
      }
      if (!std::isfinite(best.first)) refuse_overflow();
      results_.put(row, 0, best.second, exact.distance(best.first));
      return;
    }
    if (std::ssize(ranked_) < count) ranked_.resize(count);
    for (Index i = 0; i < count; ++i) {
      ranked_[i] = {exact.key(units[i]), units[i]};
      if (!std::isfinite(ranked_[i].first)) refuse_overflow();
    }
    const auto first = ranked_.begin();
    if (count > Index{2} * results_.k) {
      std::nth_element(first, first + results_.k, first + count);
      count = results_.k;
    }
    std::sort(first, first + count);
    for (int rank = 0; rank < results_.k; ++rank) {
      results_.put(row, rank, ranked_[rank].second, exact.distance(ranked_[rank].first));
    }
  }

 private:
  const Results& results_;
  std::vector<std::pair<double, int>> ranked_;
};

FLASHSOM_END_TARGET
