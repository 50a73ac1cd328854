#include "cpu/search/tree/tree_filter.hpp"

#include <numeric>

FLASHSOM_BEGIN_TARGET

namespace {

// Below these, building bounds and sorting rows cost more than they can save.
constexpr Index kLeastRows = 1024;
constexpr Index kLeastUnits = 64;

struct HintedRows {
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> hints;
};

// A counting sort, into the order of the tree's leaves.
HintedRows sort_by_hint(RowList rows, RowList hints, const BallTree& tree) {
  const int* slots = tree.slots.data();
  std::vector<std::int32_t> starts(tree.leaves.ids.size() + 1);
  for (const std::int32_t hint : hints) ++starts[slots[hint] + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  HintedRows sorted{std::vector<std::int32_t>(rows.size()), std::vector<std::int32_t>(rows.size())};
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const std::int32_t place = starts[slots[hints[at]]]++;
    sorted.rows[place] = rows[at];
    sorted.hints[place] = hints[at];
  }
  return sorted;
}

}  // namespace

// One thread's working memory.
struct TreeFilter::Searcher {
  Searcher(const TreeFilter& filter, const SearchJob& job)
      : tile(job.rows.view, job.rows.padded, scored_map(job.codebook, job.pool),
             job.rows.gains.data()),
        gaps(job, scored_map(job.codebook, job.pool)),
        walk(filter.tree(), scored_map(job.codebook, job.pool), gaps, job.results.k),
        leaves(filter.make_leaf_search(tile, walk)),
        fills_gaps(filter.fills_gaps_) {}

  // Returns the lanes that cannot be scored.
  FLASHSOM_INLINE LaneBits pack(const TileRows& rows) {
    const LaneBits unfit = tile.pack(rows);
    return fills_gaps ? gaps.fill(tile, unfit) : unfit;
  }

  // For the rows in the tile.
  FLASHSOM_INLINE Ints nearest_landmarks() {
    walk.enter(tile);
    return walk.nearest_landmarks();
  }

  Tile tile;
  Gaps gaps;
  BallWalk walk;
  std::unique_ptr<LeafSearch> leaves;
  const bool fills_gaps;
};

const BallTree& TreeFilter::tree() const {
  return job_.codebook.tree.get(
      [&] { return std::make_shared<BallTree>(job_.codebook, job_.pool); });
}

bool TreeFilter::serves() const {
  const RowView& view = job_.rows.view;
  return !view.sparse() && sums_squares(job_.metric()) && job_.units() >= kLeastUnits &&
         BallTree::projects(view.features, job_.units()) == projects_;
}

// Tries a few rows, which also shows whether the last winners are still good hints.
double TreeFilter::cost(double /*to_beat*/) {
  constexpr Index kTrials = 8;
  const RowView& view = job_.rows.view;
  if (view.count < kLeastRows) return kInfinity<double>;
  Searcher searcher(*this, job_);
  ExactRow exact(view, job_.rows.padded, job_.codebook.targets(job_.pool));
  Index work = 0;
  Index with_gaps = 0;
  Index stale = 0;  // rows whose last winner has moved farther off than a landmark is
  for (Index trial = 0; trial < kTrials; ++trial) {
    const Index row = (2 * trial + 1) * view.count / (2 * kTrials);
    TileRows rows{};
    rows.fill(static_cast<std::int32_t>(row));
    if (searcher.pack(rows) != 0) {
      work += scan_work(job_);
      continue;
    }
    TileRows hints{};
    hints.fill(searcher.nearest_landmarks()[0]);
    work += searcher.leaves->search(&hints, kAllLanes - 1);
    with_gaps += static_cast<int>(searcher.gaps.lanes() != 0);
    // In a subspace, mending a poor hint costs less than the projection that a landmark needs.
    if (projects_ || last_winners_ == nullptr || last_winners_[row] < 0) continue;
    exact.read(row);
    stale += static_cast<int>(exact.key(last_winners_[row]) > 1.05 * exact.key(hints[0]));
  }
  if (2 * stale >= kTrials) last_winners_ = nullptr;
  // Sorting and gathering the rows cost a tile about three blocks. Without last winners, so does
  // packing it for the landmarks, whose hints are poorer.
  const bool seeks_hints = !projects_ && last_winners_ == nullptr;
  const Index blocks = 2 + (seeks_hints ? 2 + tree().landmarks.blocks() : 0);
  const double total = tile_factor_ * (seeks_hints ? 1.25 : 1) * cost_of_work(work / kTrials) +
                       cost_of_work(blocks * block_cost(view.features) + 40);
  // Among balls, a gap that few rows share adds about four steps to each block for the whole tile.
  // Passing its row on costs two scans of that row. Under the cosine, a gap also shortens some
  // units so much that the balls rule out little.
  const double filled = 4 * total * kTileRows / static_cast<double>(block_cost(view.features));
  fills_gaps_ = projects_ || 2 * with_gaps > kTrials ||
                (!is_angular(job_.metric()) && filled < 2 * cost_of_work(scan_work(job_)));
  return total;
}

std::vector<std::int32_t> TreeFilter::find_hints(RowList rows, Searcher& searcher) const {
  std::vector<std::int32_t> hints(round_up(std::ssize(rows), kTileRows));
  if (last_winners_ != nullptr) {
    std::ranges::transform(rows, hints.begin(),
                           [&](std::int32_t row) { return std::max(0, last_winners_[row]); });
  } else {
    for (TileCursor at(job_, rows); at.next();) {
      if (projects_) searcher.tile.expect(at.ahead());
      searcher.pack(at.rows);
      store(&hints[at.first], searcher.nearest_landmarks());
    }
  }
  hints.resize(rows.size());
  return hints;
}

void TreeFilter::find_candidates(RowList rows, FilterOutput& out) const {
  Searcher searcher(*this, job_);
  // Where finding hints means scoring every image anyway, one pass in the rows' own order is less.
  const bool hinted =
      !projects_ || last_winners_ != nullptr || std::ssize(tree().landmarks.ids) < job_.units();
  const HintedRows sorted =
      hinted ? sort_by_hint(rows, find_hints(rows, searcher), tree()) : HintedRows();
  // What the tree has saved so far. Rows that find it used up are passed on, and so earn some back.
  const Index full_scan = scan_work(job_);
  Index credit = 8 * full_scan;
  for (TileCursor at(job_, hinted ? sorted.rows : rows); at.next();) {
    if (credit <= 0 && !job_.forced) {
      at.append(kAllLanes, out.passed_on);
      credit += full_scan / 64;
      continue;
    }
    const LaneBits idle = searcher.pack(at.rows) | at.unused;
    searcher.tile.expect(at.ahead());
    at.append(idle, out.passed_on);
    if (idle == kAllLanes) continue;
    const TileRows hints = hinted ? tile_at(sorted.hints, at.first) : TileRows();
    // A scan takes at least twice as long over a row with gaps.
    credit += full_scan * std::popcount(searcher.gaps.lanes()) / kTileRows;
    credit += full_scan - searcher.leaves->search(hinted ? &hints : nullptr, idle);
    searcher.leaves->deliver(at.rows, idle, out);
  }
}

FLASHSOM_END_TARGET
