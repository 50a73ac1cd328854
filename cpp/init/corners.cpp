#include "init/corners.hpp"

#include <algorithm>
#include <utility>

#include "init/farthest_pair.hpp"
#include "init/ties.hpp"

namespace flashsom {

Corners find_corners(const ImputedRows& data) {
  auto [first, second] = farthest_pair(data);
  std::vector<double> nearest = std::move(first.reach);
  const auto farthest_with = [&](const Reach& corner) {
    std::ranges::transform(nearest, corner.reach, nearest.begin(), std::ranges::min);
    return first_largest(nearest);
  };
  const Reach third(data, farthest_with(second));
  const Index fourth = farthest_with(third);
  return {first.point, second.point, third.point, data.points({&fourth, 1})};
}

}  // namespace flashsom
