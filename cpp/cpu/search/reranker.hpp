// The exact step of a search, where one thread's filters send their rows.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "cpu/search/exact_row.hpp"
#include "cpu/search/results.hpp"

FLASHSOM_BEGIN_TARGET

class Reranker {
 public:
  Reranker(const CpuRows& rows, const Targets& targets, const Results& results)
      : results_(results), exact_(rows.view, rows.padded, targets) {}

  // Writes the k nearest of at least k candidates, the lowest index first on a tie.
  FLASHSOM_INLINE void rerank(Index row, std::span<const int> candidates) {
    if (put_if_decided(row, candidates)) return;
    exact_.read(row);
    rank(exact_, row, std::ssize(candidates), candidates.data());
  }

  // The same, for a row that `exact` has read already.
  template <class Row>
  void rerank(Row& exact, Index row, std::span<const int> candidates) {
    if (!put_if_decided(row, candidates))
      rank(exact, row, std::ssize(candidates), candidates.data());
  }

  // For any row, even one that takes no part.
  void rerank_all(Index row, int units) {
    if (exact_.read(row)) {
      rank(exact_, row, units, Every());
    } else {
      results_.put_nothing(row);
    }
  }

  const Results& results() const { return results_; }

 private:
  FLASHSOM_INLINE bool put_if_decided(Index row, std::span<const int> candidates) const {
    if (candidates.size() != 1 || results_.distances != nullptr) return false;
    results_.put_unit(row, 0, candidates[0]);
    return true;
  }

  template <class Row, class Units>
  void rank(Row& exact, Index row, Index count, Units units) {
    with_metric(exact.space().metric,
                [&](auto type) { rank_by<decltype(type)>(exact, row, count, units); });
  }

  template <class M, class Row, class Units>
  void rank_by(Row& exact, Index row, Index count, Units units) {
    if (results_.k == 1) {
      std::pair<double, int> best{exact.template key<M>(units[0]), units[0]};
      for (Index i = 1; i < count; ++i) {
        const double key = exact.template key<M>(units[i]);
        if (key < best.first || (key == best.first && units[i] < best.second))
          best = {key, units[i]};
      }
      if (!std::isfinite(best.first)) refuse_overflow();
      results_.put(row, 0, best.second, exact.distance(best.first));
      return;
    }
    if (std::ssize(ranked_) < count) ranked_.resize(count);
    for (Index i = 0; i < count; ++i) {
      ranked_[i] = {exact.template key<M>(units[i]), units[i]};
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

  const Results& results_;
  ExactRow exact_;
  std::vector<std::pair<double, int>> ranked_;
};

FLASHSOM_END_TARGET
