// Scores every unit by direct differences in float32, with or without gaps, under any metric that
// is a norm of x - w. It passes on rows that are beyond float32.

#include "cpu/search/filters.hpp"
#include "cpu/search/tiles/shortlist.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

template <class M>
void scan(const SearchJob& job, RowList rows, FilterOutput& out) {
  const ScoredMap& map = scored_map(job.codebook, job.pool);
  const Panel& panel = whole_panel(job.codebook, Score::kDifference, job.pool);
  Tile tile(job.rows.view, job.rows.padded, map, nullptr);
  Shortlist shortlist(job, map);
  for (TileCursor at(job, rows); at.next();) {
    tile.pack(at.rows);
    LaneBits unfit = tile.mask_gaps(Score::kDifference);
    if constexpr (M::kPower > 2) unfit |= bits(M::power(sqrt(tile.squares())) > kLargestKey);
    at.append(unfit, out.passed_on);
    const LaneBits idle = unfit | at.unused;
    if (idle == kAllLanes) continue;
    shortlist.start_differences<M>(tile, idle);
    shortlist.scan(PanelScorer<M>(panel, tile.cells()), panel.ids.data(), panel.blocks(), Every());
    shortlist.deliver(at.rows, out);
  }
}

class DifferenceScan : public CandidateFilter {
 public:
  using CandidateFilter::CandidateFilter;

  bool serves() const override { return !is_angular(job_.metric()); }
  // A subtraction and a mask come before each multiply-add.
  double cost(double /*to_beat*/) override {
    return cost_of_work(divide_up(job_.units(), kBlock) * block_cost(3 * job_.rows.view.features));
  }
  void prepare() override { scored_map(job_.codebook, job_.pool); }
  void find_candidates(RowList rows, FilterOutput& out) const override {
    with_metric(job_.metric(), [&]<class M>(M) {
      if constexpr (!M::kAngular) scan<M>(job_, rows, out);
    });
  }
  bool uses_differences() const override { return true; }
};

}  // namespace

FilterPointer make_difference_scan(const SearchJob& job) {
  return std::make_unique<DifferenceScan>(job);
}

FLASHSOM_END_TARGET
