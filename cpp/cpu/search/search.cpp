// Chooses a search's chain of filters, and shares its rows among the threads.
#include <numeric>

#include "cpu/device/operations.hpp"
#include "cpu/kernel_sets.hpp"
#include "cpu/search/filters.hpp"
#include "cpu/search/repeats.hpp"
#include "cpu/search/tiles/tile.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Keeping the k best in lanes costs k steps a unit, so past this every key is simply computed.
constexpr int kMostRanksInLanes = 64;

// A map keeps its centre for later searches, so a few rows have no say in it.
constexpr Index kLeastRowsToCentreOn = 1024;

// Looking a row up among the repeats takes about as long as a full scan of this cost.
constexpr double kRepeatCost = 4096;

struct Link {
  std::string_view name;
  FilterPointer filter;
  double cost;
};

// The place in kFilters before which none is considered.
Index first_filter(const SearchJob& job, const DeviceOptions& options) {
  if (job.forced)
    return std::ranges::find(kFilters, options.filter, &FilterKind::name) - kFilters.begin();
  const RowView& view = job.rows.view;
  // Converting the map to float32 takes longer than one wide row's keys do.
  const bool one_wide_row = view.count == 1 && view.features > kRun;
  const bool only_exact = !view.sparse() && (one_wide_row || job.results.k > kMostRanksInLanes);
  return only_exact ? std::ssize(kFilters) - 1 : 0;
}

// Each filter that serves the search and costs less than all those after it.
std::vector<Link> choose_chain(const SearchJob& job, const DeviceOptions& options) {
  const Index first = first_filter(job, options);
  std::vector<Link> chain;
  chain.reserve(kFilters.size());
  for (Index at = std::ssize(kFilters) - 1; at >= first; --at) {
    const FilterKind& kind = kFilters[at];
    const bool forced = job.forced && at == first;
    if (kind.prunes && !options.prune && !forced) continue;
    FilterPointer filter = kind.make(job);
    if (!filter->serves()) continue;
    const double to_beat = chain.empty() ? kInfinity<double> : chain.back().cost;
    const double cost = forced ? 0 : filter->cost(to_beat);
    if (forced || cost < to_beat) {
      chain.push_back({kind.name, std::move(filter), cost});
    }
  }
  std::ranges::reverse(chain);
  return chain;
}

// Takes rows down the chain, and counts those that each filter finishes.
void run_chain(const SearchJob& job, const std::vector<Link>& chain, std::vector<std::int32_t> rows,
               std::span<std::atomic<Index>> finished) {
  FilterOutput out{{job.rows, job.codebook.targets(job.pool), job.results}};
  for (std::size_t at = 0; at < chain.size(); ++at) {
    const CandidateFilter& filter = *chain[at].filter;
    if (filter.uses_differences()) {
      rows.insert(rows.end(), out.crowded.begin(), out.crowded.end());
      out.crowded.clear();
    }
    if (rows.empty()) continue;
    const Index unfinished = std::ssize(rows) + std::ssize(out.crowded);
    filter.find_candidates(rows, out);
    finished[at] += unfinished - std::ssize(out.passed_on) - std::ssize(out.crowded);
    rows = std::exchange(out.passed_on, {});
  }
}

}  // namespace

std::vector<std::string> filter_names() {
  std::vector<std::string> names;
  names.reserve(kFilters.size());
  for (const FilterKind& kind : kFilters) names.emplace_back(kind.name);
  return names;
}

void search(const CpuRows& rows, const CpuCodebook& codebook, const Results& results,
            const DeviceOptions& options, ThreadPool& pool) {
  const Index count = rows.view.count;
  if (count == 0) return;
  const Index units = codebook.grid.units();
  const std::int32_t* last_winners = rows.winners_among == units ? rows.winners.data() : nullptr;
  const SearchJob job{rows, codebook, results, pool, last_winners, !options.filter.empty()};
  codebook.targets(pool);
  if (!rows.view.sparse() && count >= kLeastRowsToCentreOn) scored_map(codebook, pool, &rows);
  const std::vector<Link> chain = choose_chain(job, options);
  const Link& first = chain.front();
  first.filter->prepare();

  // A filter's cost leaves out the reranking, so a search gets at least the threads of a full scan.
  const double scan_cost = (values_per_row(rows.view) + 4) * static_cast<double>(units + 32);
  const int threads =
      pool.threads_for(std::max(scan_cost, first.cost) * static_cast<double>(count));
  const Index chunks = round_up(std::max<Index>(1, count / first.filter->rows_per_call()), threads);
  const Index size = round_up(divide_up(count, chunks), kTileRows);
  std::array<std::atomic<Index>, kFilters.size()> finished{};
  const bool skips_repeats =
      options.prune && !job.forced && scan_cost > kRepeatCost && Repeats::are_common(rows.view);
  std::atomic<Index> repeated = 0;
  pool.run(divide_up(count, size), threads, [&](Index chunk) {
    std::vector<std::int32_t> which(std::min(size, count - chunk * size));
    std::iota(which.begin(), which.end(), static_cast<std::int32_t>(chunk * size));
    Repeats repeats;
    if (skips_repeats) repeats.take_out(rows.view, which);
    run_chain(job, chain, std::move(which), finished);
    repeats.copy_results(results);
    repeated += repeats.count();
  });
  if (options.on_filtered && repeated > 0) options.on_filtered("repeats", repeated);
  for (std::size_t at = 0; options.on_filtered && at < chain.size(); ++at) {
    if (finished[at] > 0) options.on_filtered(chain[at].name, finished[at]);
  }
}

FLASHSOM_END_TARGET
