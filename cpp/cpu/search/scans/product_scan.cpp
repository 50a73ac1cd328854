// Scores every unit by ‖w‖² - 2 x·w, a matrix product. It passes on rows that are beyond float32,
// and under an angular metric those whose gaps cannot be filled.

#include "cpu/search/filters.hpp"
#include "cpu/search/tiles/shortlist.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// One thread's part.
class Scanner {
 public:
  Scanner(const SearchJob& job, const ScoredMap& map, FilterOutput& out)
      : shortlist_(job, map),
        tile_(job.rows.view, job.rows.padded, map, job.rows.gains.data()),
        gaps_(job, map),
        job_(job),
        out_(out) {}

  void scan_all(RowList rows) {
    // The hardware fetches consecutive rows by itself.
    const bool scattered = rows.back() - rows.front() + 1 != std::ssize(rows);
    // Rows with gaps cost twice as much, so they wait to share tiles with their like. Filled
    // gaps cost a step for each feature that some row lacks, so those are also sorted.
    const bool sorts = is_angular(job_.metric());
    std::vector<std::pair<int, std::int32_t>> waiting;
    for (TileCursor at(job_, rows); at.next();) {
      const LaneBits unfit = tile_.pack(at.rows) & ~at.unused;
      if (scattered) tile_.expect(at.ahead());
      if (!sorts && std::popcount(unfit) > kTileRows / 2) {
        scan_with_gaps(at, unfit);
        continue;
      }
      const Ints ranks = sorts && unfit != 0 ? gap_ranks() : splat(0);
      for (LaneBits lanes = unfit; lanes != 0; lanes &= lanes - 1) {
        waiting.emplace_back(ranks[std::countr_zero(lanes)], at.rows[std::countr_zero(lanes)]);
      }
      scan(Score::kProduct, at, unfit);
    }
    if (sorts) std::ranges::sort(waiting);
    std::vector<std::int32_t> with_gaps(waiting.size());
    std::ranges::transform(waiting, with_gaps.begin(), [](const auto& row) { return row.second; });
    for (TileCursor at(job_, with_gaps); at.next();) {
      scan_with_gaps(at, tile_.pack(at.rows));
    }
  }

 private:
  // Each row's last missing feature, and past all of those for a row that lacks several.
  Ints gap_ranks() const {
    const auto features = static_cast<int>(job_.rows.view.features);
    Ints ranks = splat(-1);
    for (int f = 0; f < features; ++f) {
      const Ints seen = abs(tile_.cells()[f]) <= kInfinity<float>;
      ranks = select(seen, ranks, keep(ranks > -1, splat(features)) + f);
    }
    return ranks;
  }

  // Masks cost the same however many gaps there are, but cannot give a unit's length.
  void scan_with_gaps(const TileCursor& at, LaneBits unfit) {
    const bool fills = is_angular(job_.metric());
    unfit = fills ? gaps_.fill(tile_, unfit) : tile_.mask_gaps(Score::kGapProduct);
    at.append(unfit, out_.passed_on);
    scan(fills ? Score::kProduct : Score::kGapProduct, at, unfit);
    gaps_.clear();
  }

  void scan(Score score, const TileCursor& at, LaneBits unfit) {
    const LaneBits idle = unfit | at.unused;
    if (idle == kAllLanes) return;
    const Panel*& panel = panels_[static_cast<int>(score)];
    if (panel == nullptr) panel = &whole_panel(job_.codebook, score, job_.pool);
    shortlist_.start_products(tile_, panel->depth, idle);
    shortlist_.allow_for(gaps_);
    shortlist_.scan(*panel, tile_, gaps_, panel->blocks(), Every());
    shortlist_.deliver(at.rows, out_);
  }

  Shortlist shortlist_;
  Tile tile_;
  Gaps gaps_;
  const SearchJob& job_;
  FilterOutput& out_;
  std::array<const Panel*, 2> panels_{};  // by Score, as they are first needed
};

class ProductScan : public CandidateFilter {
 public:
  using CandidateFilter::CandidateFilter;

  bool serves() const override { return sums_squares(job_.metric()); }
  double cost(double /*to_beat*/) override { return cost_of_work(scan_work(job_)); }
  void prepare() override { scored_map(job_.codebook, job_.pool); }
  void find_candidates(RowList rows, FilterOutput& out) const override {
    Scanner(job_, scored_map(job_.codebook, job_.pool), out).scan_all(rows);
  }
};

}  // namespace

FilterPointer make_product_scan(const SearchJob& job) { return std::make_unique<ProductScan>(job); }

FLASHSOM_END_TARGET
