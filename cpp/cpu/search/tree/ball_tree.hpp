// Balls around the nested patches of a map. No unit in a ball is nearer to x than ‖x - centre‖ -
// radius. The balls hold the units' points or, for wide rows, their images in a subspace.
#pragma once

#include <optional>

#include "cpu/search/tree/subspace.hpp"

FLASHSOM_BEGIN_TARGET

struct BallTree {
  BallTree(const CpuCodebook& codebook, ThreadPool& pool);

  // Whether the tree has a subspace: only where projecting a row costs less than it saves.
  static bool projects(Index features, Index units);

  Index leaf_count() const { return leaves.blocks(); }

  std::optional<Subspace> subspace;
  Index depth = 0;  // of the balls' space
  // From the root down. A block holds the balls of a patch's children, and its ids name their
  // blocks in the next level, or after the last among the leaves. A ball is scored with one more
  // feature, the row's search radius u against its own radius ρ: ‖c‖² - ρ² - 2 x·c - 2uρ ≤ u² -
  // ‖x‖².
  std::vector<Panel> levels;
  std::vector<float> leaf_radii;
  Panel leaves;            // the units, in the balls' space
  Panel landmarks;         // a spread of them, to tell roughly where a row is
  std::vector<int> slots;  // where each unit is among the leaves' ids
};

FLASHSOM_END_TARGET
