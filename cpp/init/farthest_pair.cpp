#include "init/farthest_pair.hpp"

#include <algorithm>

#include "init/pair_search.hpp"
#include "init/ties.hpp"

namespace flashsom {
namespace {

constexpr int kMaxHops = 3;  // each is a pass over the data, and one is nearly always enough
constexpr Index kExactRows = 5000;
// With more rows than that, only as many of the outermost are compared as hold this many cells.
constexpr Index kBudgetCells = 1U << 21U;
constexpr Index kMinBudgetRows = 64;

// Hops to the farthest row for as long as that lengthens the hop. The earlier end comes first.
std::pair<Reach, Reach> hop_outwards(const ImputedRows& data, Index start) {
  Reach from(data, start);
  Reach to(data, first_largest(from.reach));
  for (int hop = 0; hop < kMaxHops; ++hop) {
    const Index next = first_largest(to.reach);
    if (to.reach[next] <= to.reach[from.row] * (1 + kTie)) break;
    from = std::exchange(to, Reach(data, next));
  }
  if (to.row < from.row) std::swap(from, to);
  return {std::move(from), std::move(to)};
}

// The outermost rows that could be part of a pair beyond `good`, by falling radius. They need the
// radius for it both about the mean, which is the tighter bound with many features, and about the
// middle of `good`, which is with few. Later twins of its ends add nothing.
std::vector<Index> rivals(const ImputedRows& data, const std::vector<double>& radii,
                          const std::pair<Reach, Reach>& ends, const RowPair& good) {
  const std::vector<double>& a = ends.first.reach;
  const std::vector<double>& b = ends.second.reach;
  const auto about_middle = [&](Index row) { return a[row] / 2 + b[row] / 2 - good.squared / 4; };
  Index taking_part = 0;
  double outermost = 0;
  double outermost_about_middle = 0;
  for (Index row = 0; row < std::ssize(radii); ++row) {
    if (radii[row] < 0) continue;
    ++taking_part;
    outermost = std::max(outermost, radii[row]);
    outermost_about_middle = std::max(outermost_about_middle, about_middle(row));
  }
  const double needed = least_radius(good, outermost);
  const double needed_about_middle =
      least_radius(good, outermost_about_middle) - kTie * good.squared;
  std::vector<Index> rows;
  for (Index row = 0; row < std::ssize(radii); ++row) {
    const bool twin = (a[row] == 0 && row > good.first) || (b[row] == 0 && row > good.second);
    if (about_middle(row) >= needed_about_middle && radii[row] >= needed && !twin) {
      rows.push_back(row);
    }
  }

  const Index budget = taking_part <= kExactRows
                           ? kExactRows
                           : std::clamp(kBudgetCells / data.features(), kMinBudgetRows, kExactRows);
  const auto last = rows.begin() + std::min(budget, std::ssize(rows));
  const auto outside = [&](Index i, Index j) {
    return radii[i] != radii[j] ? radii[i] > radii[j] : i < j;
  };
  std::nth_element(rows.begin(), last, rows.end(), outside);
  rows.erase(last, rows.end());
  std::ranges::sort(rows, outside);
  return rows;
}

}  // namespace

std::pair<Reach, Reach> farthest_pair(const ImputedRows& data) {
  const std::vector<double> radii = data.squared_reach(data.mean);
  auto ends = hop_outwards(data, first_largest(radii));
  const RowPair good{ends.first.row, ends.second.row, ends.first.reach[ends.second.row]};
  const RowPair best = best_pair(data, radii, rivals(data, radii, ends, good), good);
  if (best.first == good.first && best.second == good.second) return ends;
  return hop_outwards(data, best.first);
}

}  // namespace flashsom
