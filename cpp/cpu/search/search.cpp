// Chooses the filter for a search, and shares its rows among the threads.
#include <numeric>

#include "cpu/device/operations.hpp"
#include "cpu/search/sparse/exact_sparse_row.hpp"
#include "cpu/search/tile_search.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Below these, building bounds and sorting rows cost more than they can save.
constexpr Index kLeastRowsToPrune = 1024;
constexpr Index kLeastUnitsToPrune = 64;
// Keeping the k best in lanes costs k steps a unit, so past this every key is simply computed.
constexpr int kMostRanksInLanes = 64;

void search_exactly(const CpuRows& rows, const CpuCodebook& codebook, const Results& results,
                    ThreadPool& pool) {
  const Targets& targets = codebook.targets(pool);
  const int units = codebook.grid.units();
  const double cost = 8.0 * units * static_cast<double>(rows.padded.width + 32);
  pool.split(rows.view.count, cost, [&](Index begin, Index end) {
    ExactRow exact(rows.view, rows.padded, targets);
    Reranker reranker(results);
    for (Index row = begin; row < end; ++row) reranker.rerank_all(exact, row, units);
  });
}

bool may_prune(const CpuRows& rows, const CpuCodebook& codebook) {
  const Metric metric = rows.padded.metric;
  return !rows.view.sparse() && (metric == Metric::kEuclidean || is_angular(metric)) &&
         rows.view.count >= kLeastRowsToPrune && codebook.grid.units() >= kLeastUnitsToPrune;
}

}  // namespace

void search(const CpuRows& rows, const CpuCodebook& codebook, const Results& results, bool prune,
            ThreadPool& pool) {
  const RowView& view = rows.view;
  if (view.count == 0) return;
  const Index units = codebook.grid.units();
  const bool one_wide_row = view.count == 1 && view.features > kRun;
  if (!view.sparse() && (one_wide_row || results.k > kMostRanksInLanes)) {
    search_exactly(rows, codebook, results, pool);
    return;
  }
  // What the threads share is built here, where they can all help.
  if (view.sparse()) {
    const ExactSparseRow first(rows, codebook, pool);
  } else {
    scored_map(codebook, pool);
  }
  const std::int32_t* last_winners = rows.winners_among == units ? rows.winners.data() : nullptr;
  TileSearch::Verdict verdict;
  if (prune && may_prune(rows, codebook)) {
    verdict = TileSearch(rows, codebook, results, pool).try_pruning(last_winners);
  }

  // A chunk is sorted on its own, so a pruned one needs a tile's worth of rows for each unit.
  const double row_cost = (values_per_row(view) + 4) * static_cast<double>(units + 32);
  const int threads = pool.threads_for(row_cost * static_cast<double>(view.count));
  const Index wanted = verdict.prune ? std::max<Index>(16384, kTileRows * units) : 8192;
  const Index chunks = round_up(std::max<Index>(1, view.count / wanted), threads);
  const Index size = round_up(divide_up(view.count, chunks), kTileRows);
  pool.run(divide_up(view.count, size), threads, [&](Index chunk) {
    std::vector<std::int32_t> which(std::min(size, view.count - chunk * size));
    std::iota(which.begin(), which.end(), static_cast<std::int32_t>(chunk * size));
    if (view.sparse()) which = search_sparse(rows, which, codebook, results, pool);
    if (which.empty()) return;
    TileSearch searcher(rows, codebook, results, pool);
    if (verdict.prune) {
      searcher.search_pruned(which, verdict.from_last_winners ? last_winners : nullptr);
    } else {
      searcher.search_plainly(which);
    }
  });
}

FLASHSOM_END_TARGET
