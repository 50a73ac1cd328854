#include "cpu/search/tree/ball_tree.hpp"

#include "cpu/search/tree/patches.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Points, `stride` apart and padded with zeros, with their squared lengths.
struct Points {
  const float* values;
  Index stride;
  const float* squares;
};

constexpr Index kLeastRank = 12;

// Training smooths a map into few directions; an unordered one needs more.
int subspace_rank(Index features, Index units, bool ordered) {
  const auto wanted = static_cast<Index>((ordered ? 0.85 : 1.7) * std::sqrt(features));
  const Index rank = std::clamp<Index>(round_up(wanted, kBlock), kLeastRank, 48);
  return static_cast<int>(std::min(rank, units / 8 / kBlock * kBlock));
}

void project_units(const CpuCodebook& codebook, const Subspace& subspace, Index stride,
                   float* images, float* squares, ThreadPool& pool) {
  const ScoredMap& map = scored_map(codebook, pool);
  const Index units = codebook.grid.units();
  const RowView view = dense_view(codebook.targets(pool).values, units, map.width, map.width);
  const std::vector<double> gains(units, 1.0);
  const auto tile_cost = static_cast<double>(kTileRows * map.width * (subspace.depth() + 16));
  pool.split(divide_up(units, kTileRows), tile_cost, [&](Index begin, Index end) {
    Tile tile(view, codebook.padded, map, gains.data());
    Buffer<Floats> cells(subspace.depth());
    for (Index first = begin * kTileRows; first < end * kTileRows; first += kTileRows) {
      TileRows rows{};
      for (int lane = 0; lane < kTileRows; ++lane) {
        rows[lane] = static_cast<int>(std::min(first + lane, units - 1));
      }
      tile.pack(rows);
      const Floats lengths = subspace.project(tile, cells.data());
      for (int lane = 0; lane < kTileRows; ++lane) {
        squares[rows[lane]] = lengths[lane];
        for (Index f = 0; f < cells.size(); ++f) images[rows[lane] * stride + f] = cells[f][lane];
      }
    }
  });
}

// Writes the centre and its squared length, and returns the radius.
float enclose(std::span<const int> units, const Points& points, float* centre, float& square) {
  const Index stride = points.stride;
  Doubles length = splat(0.0);
  for (Index f = 0; f < stride; f += kStep) {
    Doubles total = splat(0.0);
    for (const int unit : units) total = total + load_doubles(points.values + unit * stride + f);
    store_doubles(centre + f, total * (1 / static_cast<double>(units.size())));
    length = length + load_doubles(centre + f) * load_doubles(centre + f);
  }
  square = static_cast<float>(sum(length));
  float farthest = 0;
  for (const int unit : units) {
    farthest = std::max(farthest, squared_distance(points.values + unit * stride, centre, stride));
  }
  return std::sqrt(farthest);
}

// The balls of the patches one below `level`, in the blocks of that level.
Panel balls_of(const Patches& patches, int level, const Points& points, Index depth,
               std::vector<float>& radii, ThreadPool& pool) {
  const std::vector<Patches::Patch>& below = patches.levels[level - 1].patches;
  const Index count = std::ssize(below);
  const Index stride = points.stride + 1;
  Buffer<float> balls(count * stride);
  std::vector<float> starts(count);
  radii.resize(count);
  const double cost = 24.0 * static_cast<double>(std::ssize(patches.order) * stride);
  pool.split(count, cost / static_cast<double>(count), [&](Index begin, Index end) {
    for (Index at = begin; at < end; ++at) {
      const auto units =
          std::span(patches.order).subspan(below[at].begin, below[at].end - below[at].begin);
      // A wide ball's score has a rounding error in proportion to its radius.
      radii[at] =
          enclose(units, points, &balls[at * stride], starts[at]) * (1 + 8 * rounding(depth));
      balls[at * stride + depth] = radii[at];
      starts[at] -= radii[at] * radii[at];
    }
  });
  return {Score::kProduct,
          balls.data(),
          stride,
          depth + 1,
          starts.data(),
          patches.levels[level].children,
          pool};
}

}  // namespace

bool BallTree::projects(Index features, Index units) {
  return features >= 40 && units / 8 >= kLeastRank;
}

BallTree::BallTree(const CpuCodebook& codebook, ThreadPool& pool) {
  const ScoredMap& map = scored_map(codebook, pool);
  const Index units = codebook.grid.units();
  Points points{map.points.data(), map.width, map.squares.data()};
  depth = map.features;
  Patches patches(codebook.grid);
  const bool ordered = patches.are_ordered(points.values, points.stride);
  std::vector<float> images;
  std::vector<float> image_squares;
  if (projects(map.features, units)) {
    const Subspace& space =
        subspace.emplace(map, subspace_rank(map.features, units, ordered), pool);
    depth = space.depth();
    const Index stride = round_up(depth, kStep);
    images.resize(units * stride);
    image_squares.resize(units);
    project_units(codebook, space, stride, images.data(), image_squares.data(), pool);
    points = {images.data(), stride, image_squares.data()};
  }
  const auto in_ball_space = [&](std::vector<int> members) {
    return Panel(Score::kProduct, points.values, points.stride, depth, points.squares,
                 std::move(members), pool);
  };

  if (!ordered) patches.regroup(points.values, points.stride, pool);
  for (int level = static_cast<int>(patches.levels.size()) - 1; level >= 1; --level) {
    levels.push_back(balls_of(patches, level, points, depth, leaf_radii, pool));
  }

  std::vector<int> members = patches.levels[0].children;
  slots.resize(units);
  for (int slot = 0; slot < std::ssize(members); ++slot) {
    if (members[slot] < 0) continue;
    members[slot] = patches.order[members[slot]];
    slots[members[slot]] = slot;
  }
  leaves = in_ball_space(std::move(members));

  // Scoring them may cost what 2·√units whole units do.
  const double affordable =
      2 * std::sqrt(units) * static_cast<double>(map.features) / static_cast<double>(depth);
  std::vector<int> spread(round_up(std::min(units, static_cast<Index>(affordable)), kBlock));
  for (Index i = 0; i < std::ssize(spread); ++i) {
    spread[i] = patches.order[(2 * i + 1) * units / (2 * std::ssize(spread))];
  }
  landmarks = in_ball_space(std::move(spread));
}

FLASHSOM_END_TARGET
