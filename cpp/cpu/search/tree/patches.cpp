#include "cpu/search/tree/patches.hpp"

#include <algorithm>
#include <array>
#include <span>

FLASHSOM_BEGIN_TARGET

namespace {

// A level as a grid of `rows` × `cols` children, taken `down` × `across` at a time.
struct Cut {
  int rows;
  int cols;
  int down;
  int across;

  int patch_rows() const { return (rows + down - 1) / down; }
  int patch_cols() const { return (cols + across - 1) / across; }
  int patches() const { return patch_rows() * patch_cols(); }
};

std::vector<Cut> plan_cuts(const Grid& grid) {
  std::vector<Cut> cuts;
  int rows = grid.rows;
  int cols = grid.cols;
  double height_to_width = 1;
  do {
    const Cut wide{rows, cols, rows == 1 ? 1 : 2, rows == 1 ? kBlock : 3};
    const Cut tall{rows, cols, cols == 1 ? kBlock : 3, cols == 1 ? 1 : 2};
    const bool by_count = rows == 1 || cols == 1 || height_to_width == 1;
    const Cut cut =
        (by_count ? tall.patches() < wide.patches() : height_to_width < 1) ? tall : wide;
    cuts.push_back(cut);
    height_to_width = height_to_width == 1 ? 1.0 * cut.down / cut.across : 1;
    rows = cut.patch_rows();
    cols = cut.patch_cols();
  } while (rows * cols > 1);
  return cuts;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree, ten levels at most.
int add_patch(Patches& tree, const std::vector<Cut>& cuts, int level, int row, int col) {
  const Cut& cut = cuts[level];
  const int begin = static_cast<int>(tree.order.size());
  std::array<int, kBlock> children{};
  children.fill(-1);
  int count = 0;
  const int first_col = col * cut.across;
  const int end_col = std::min(cut.cols, first_col + cut.across);
  for (int r = row * cut.down; r < std::min(cut.rows, (row + 1) * cut.down); ++r) {
    for (int step = first_col; step < end_col; ++step) {
      // Back and forth, so that what follows in the order is near on the map.
      const int c = r % 2 == 0 ? step : first_col + end_col - 1 - step;
      children[count++] =
          level == 0 ? static_cast<int>(tree.order.size()) : add_patch(tree, cuts, level - 1, r, c);
      if (level == 0) tree.order.push_back(r * cut.cols + c);
    }
  }
  Patches::Level& own = tree.levels[level];
  own.children.insert(own.children.end(), children.begin(), children.end());
  own.patches.push_back({begin, static_cast<int>(tree.order.size())});
  return static_cast<int>(own.patches.size()) - 1;
}

struct Regrouper {
  Patches& tree;
  const float* points;
  Index stride;
  ThreadPool& pool;
  std::vector<std::pair<float, int>> along;

  const float* point(int unit) const { return points + unit * stride; }

  // Two-means with sides of fixed size, started from the first and last unit.
  void bisect(std::span<int> units, Index left) {
    std::vector<float> axis(stride);
    for (Index f = 0; f < stride; ++f) axis[f] = point(units.back())[f] - point(units.front())[f];
    const Index count = std::ssize(units);
    along.resize(count);
    for (int round = 0; round < 4; ++round) {
      for (Index i = 0; i < count; ++i) {
        Doubles total = splat(0.0);
        for (Index f = 0; f < stride; f += kLanes<double>) {
          total = total + load_doubles(point(units[i]) + f) * load_doubles(&axis[f]);
        }
        along[i] = {static_cast<float>(sum(total)), units[i]};
      }
      if (count > 64) pool.check();
      std::nth_element(along.begin(), along.begin() + left, along.end());
      std::ranges::fill(axis, 0.0F);
      for (Index i = 0; i < count; ++i) {
        units[i] = along[i].second;
        const float share = 1 / static_cast<float>(i < left ? -left : count - left);
        for (Index f = 0; f < stride; ++f) axis[f] += share * point(units[i])[f];
      }
    }
  }

  // Assigns the units of the patches first to last of a level.
  // NOLINTNEXTLINE(misc-no-recursion)
  void assign(int level, int first, int last) {
    const Patches::Level& own = tree.levels[level];
    if (first == last) {
      if (level == 0) return;
      const auto children = std::span(own.children).subspan(Index{first} * kBlock, kBlock);
      assign(level - 1, children[0], std::ranges::max(children));
      return;
    }
    const int middle = (first + last) / 2;
    const int begin = own.patches[first].begin;
    bisect(std::span(tree.order).subspan(begin, own.patches[last].end - begin),
           own.patches[middle].end - begin);
    assign(level, first, middle);
    assign(level, middle + 1, last);
  }
};

}  // namespace

Patches::Patches(const Grid& grid) {
  const std::vector<Cut> cuts = plan_cuts(grid);
  levels.resize(cuts.size());
  add_patch(*this, cuts, static_cast<int>(cuts.size()) - 1, 0, 0);
}

bool Patches::are_ordered(const float* points, Index stride) const {
  constexpr Index kSamples = 64;
  const Index units = std::ssize(order);
  const auto apart = [&](Index a, Index b) {
    return squared_distance(points + order[a] * stride, points + order[b] * stride, stride);
  };
  double near = 0;
  double far = 0;
  for (Index i = 0; i < kSamples; ++i) {
    const Index at = i * (units - 1) / kSamples;
    near += apart(at, at + 1);
    far += apart(at, (at + units / 2) % units);
  }
  return near <= 0.4 * far;
}

void Patches::regroup(const float* points, Index stride, ThreadPool& pool) {
  Regrouper{*this, points, stride, pool, {}}.assign(static_cast<int>(levels.size()) - 1, 0, 0);
}

FLASHSOM_END_TARGET
