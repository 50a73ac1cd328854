// Makes every unit a candidate. It ends each chain, and is what the other filters are tested
// against.

#include "cpu/search/filters.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

class ExactScan : public CandidateFilter {
 public:
  using CandidateFilter::CandidateFilter;

  bool serves() const override { return true; }
  double cost(double /*to_beat*/) override {
    return 8.0 * job_.units() * static_cast<double>(job_.rows.padded.width + 32);
  }
  void find_candidates(RowList rows, FilterOutput& out) const override {
    for (const std::int32_t row : rows) {
      out.reranker.rerank_all(row, job_.units());
      job_.pool.check();
    }
  }
  bool uses_differences() const override { return true; }
};

}  // namespace

FilterPointer make_exact_scan(const SearchJob& job) { return std::make_unique<ExactScan>(job); }

FLASHSOM_END_TARGET
