// Scores every unit for a sparse row, in time proportional to its stored values. It passes on the
// rows that ExactSparseRow cannot read.
#include <numeric>

#include "cpu/search/filters.hpp"
#include "cpu/search/sparse/exact_sparse_row.hpp"
#include "cpu/search/tiles/block_scores.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// One row at a time, with the units in the lanes.
template <class M>
class SparseScorer {
 public:
  SparseScorer(const ExactSparseRow& row, int units, int k)
      : row_(row),
        map_(row.map()),
        units_(units),
        scores_(map_.groups),
        uppers_(map_.groups),
        least_(k) {}

  // For the row that was read last.
  std::span<const int> candidates() {
    double key = 0;
    double sizes = 0;
    for (const SparseRow::Entry& entry : row_.entries()) {
      key = M::add(key, row_.anchored(entry) * map_.scale);
      sizes += std::abs(row_.anchored(entry) * map_.scale);
    }
    candidates_.clear();
    if (M::power(sizes) > 1e34) {  // beyond float32
      candidates_.resize(units_);
      std::iota(candidates_.begin(), candidates_.end(), 0);
      return candidates_;
    }
    score();
    widen_scores(static_cast<float>(M::root(key)), static_cast<float>(sizes));
    const auto* lowers = reinterpret_cast<const float*>(scores_.data());
    const auto* uppers = reinterpret_cast<const float*>(uppers_.data());
    const float limit = kth_least(uppers);
    for (int unit = 0; unit < units_; ++unit) {
      if (lowers[unit] <= limit) candidates_.push_back(unit);
    }
    return candidates_;
  }

 private:
  void score() {
    const Index groups = map_.groups;
    Floats* scores = scores_.data();
    for (Index group = 0; group < groups; ++group) scores[group] = map_.starts[group];
    const std::span<const SparseRow::Entry> entries = row_.entries();
    for (std::size_t at = 0; at < entries.size(); ++at) {
      const auto x = static_cast<float>(row_.anchored(entries[at]) * map_.scale);
      const Floats* column = &map_.columns[entries[at].column * groups];
      const Floats* ahead =
          &map_.columns[entries[std::min(at + 4, entries.size() - 1)].column * groups];

#pragma GCC unroll 4
      for (Index group = 0; group < groups; ++group) {
        __builtin_prefetch(ahead + group);
        const Floats w = column[group];
        if constexpr (M::kSumsSquares) {
          // The amendment less x², which is the same for every unit.
          scores[group] = scores[group] + w * (-2 * x);
        } else {
          scores[group] = amend<M>(scores[group], w - x, w);
        }
      }
    }
  }

  // A bound on the sizes of what went into a group's scores, for a row of this norm.
  FLASHSOM_INLINE Floats magnitude(Index group, float norm) const {
    const Floats& start = map_.starts[group];
    if constexpr (M::kSumsSquares) return start + sqrt(start) * (2 * norm);
    if constexpr (M::kSums) return M::power(roots<M>(start) + norm);
    return scores_[group] + norm;
  }

  // Makes each score the lower end of an interval that holds the true one.
  void widen_scores(float norm, float sizes) {
    const float error = 0x1p-23F * static_cast<float>(row_.entries().size() + 8);
    const float flushed = (sizes + 1) * 1e-14F;  // covers the weights that became zero
    for (Index group = 0; group < map_.groups; ++group) {
      const Floats margin = magnitude(group, norm) * error + flushed;
      uppers_[group] = scores_[group] + margin;
      scores_[group] = scores_[group] - margin;
    }
    auto* lowers = reinterpret_cast<float*>(scores_.data());
    auto* uppers = reinterpret_cast<float*>(uppers_.data());
    for (int unit = 0; !M::kSums && unit < units_; ++unit) {
      const auto outside = static_cast<float>(row_.largest_outside(unit) * map_.scale);
      lowers[unit] = std::max(lowers[unit], outside * (1 - error));
      uppers[unit] = outside < 0 ? kInfinity<float> : std::max(uppers[unit], outside * (1 + error));
    }
  }

  // When k is 1, whole groups go through the lanes and only the rest is sorted.
  float kth_least(const float* values) {
    const int grouped = least_.size() == 1 ? units_ / kLanes<float> * kLanes<float> : 0;
    Floats lowest = splat(kInfinity<float>);
    for (int unit = 0; unit < grouped; unit += kLanes<float>)
      lowest = min(load(values + unit), lowest);
    least_.back() = kInfinity<float>;
    std::partial_sort_copy(values + grouped, values + units_, least_.begin(), least_.end());
    return std::min(least_.back(), fold<Fold::kLeast>(lowest).low[0]);
  }

  const ExactSparseRow& row_;
  const SparseMap& map_;
  int units_;
  Buffer<Floats> scores_;
  Buffer<Floats> uppers_;
  std::vector<float> least_;
  std::vector<int> candidates_;
};

class SparseFilter : public CandidateFilter {
 public:
  using CandidateFilter::CandidateFilter;

  bool serves() const override { return job_.rows.view.sparse(); }
  // It keeps only the rows that are sparse enough to gain, so it always pays.
  double cost(double /*to_beat*/) override { return 0; }
  void prepare() override { sparse_map(job_.codebook, job_.pool); }
  void find_candidates(RowList rows, FilterOutput& out) const override {
    with_metric(job_.metric(), [&](auto type) { find<decltype(type)>(rows, out); });
  }

 private:
  template <class M>
  void find(RowList rows, FilterOutput& out) const {
    ExactSparseRow exact(job_.rows, job_.codebook, job_.pool);
    SparseScorer<M> scorer(exact, job_.units(), job_.results.k);
    for (const std::int32_t row : rows) {
      job_.pool.check();
      if (exact.read(row)) {
        out.reranker.rerank(exact, row, scorer.candidates());
      } else {
        out.passed_on.push_back(row);
      }
    }
  }
};

}  // namespace

FilterPointer make_sparse_filter(const SearchJob& job) {
  return std::make_unique<SparseFilter>(job);
}

FLASHSOM_END_TARGET
