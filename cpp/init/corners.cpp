#include "init/corners.hpp"

#include <algorithm>
#include <utility>

#include "init/farthest_pair.hpp"
#include "init/ties.hpp"

namespace flashsom {
namespace {

constexpr int kMaxHops = 3;  // each is a pass over the data, and one is nearly always enough

// A row, and every row's squared distance to it.
struct Sweep {
  Sweep(const Cloud& cloud, Index from)
      : row(from), point(cloud.points({&row, 1})), reach(cloud.squared_reach(point)) {}

  Index row;
  std::vector<double> point;
  std::vector<double> reach;
};

// Hops to the farthest row for as long as that lengthens the hop. The earlier end comes first.
std::pair<Sweep, Sweep> hop_outwards(const Cloud& cloud, Index start) {
  Sweep from(cloud, start);
  Sweep to(cloud, first_largest(from.reach));
  for (int hop = 0; hop < kMaxHops; ++hop) {
    const Index next = first_largest(to.reach);
    if (to.reach[next] <= to.reach[from.row] * (1 + kTie)) break;
    from = std::exchange(to, Sweep(cloud, next));
  }
  if (to.row < from.row) std::swap(from, to);
  return {std::move(from), std::move(to)};
}

std::pair<Sweep, Sweep> diagonal(const Cloud& cloud) {
  const std::vector<double> radii = cloud.squared_reach(cloud.mean);
  auto ends = hop_outwards(cloud, first_largest(radii));
  const RowPair good{ends.first.row, ends.second.row, ends.first.reach[ends.second.row]};
  const RowPair best = farthest_pair(cloud, radii, good);
  if (best.first == good.first && best.second == good.second) return ends;
  return hop_outwards(cloud, best.first);
}

}  // namespace

Corners find_corners(const Cloud& cloud) {
  auto [first, second] = diagonal(cloud);
  std::vector<double> nearest = std::move(first.reach);
  const auto farthest_with = [&](const Sweep& corner) {
    std::ranges::transform(nearest, corner.reach, nearest.begin(), std::ranges::min);
    return first_largest(nearest);
  };
  const Sweep third(cloud, farthest_with(second));
  const Index fourth = farthest_with(third);
  return {first.point, second.point, third.point, cloud.points({&fourth, 1})};
}

}  // namespace flashsom
