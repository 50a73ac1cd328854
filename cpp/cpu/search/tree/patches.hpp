// The units in nested patches of six: 2×3 units, then 3×2 of those, and so on.
#pragma once

#include <vector>

#include "cpu/simd/products.hpp"
#include "cpu/threads/thread_pool.hpp"
#include "map/grid.hpp"

FLASHSOM_BEGIN_TARGET

struct Patches {
  explicit Patches(const Grid& grid);

  // A trained map's neighbours are alike, which is what keeps patches small. Those of a map of
  // random rows are not, and then regroup() assigns the units again by their points.
  bool are_ordered(const float* points, Index stride) const;
  void regroup(const float* points, Index stride, ThreadPool& pool);

  // A patch holds order[begin] to order[end - 1].
  struct Patch {
    int begin;
    int end;
  };
  // Level 0's patches are the leaves. `children` has six entries a patch, -1 where there is none:
  // patches of the level below, or at level 0 places in `order`.
  struct Level {
    std::vector<Patch> patches;
    std::vector<int> children;
  };

  std::vector<int> order;
  std::vector<Level> levels;
};

FLASHSOM_END_TARGET
