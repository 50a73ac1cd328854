// Balls around the nested patches of a map. No unit in a ball is nearer to x than ‖x - centre‖ -
// radius. The balls hold the units' points or, for wide rows, their images in a subspace.
#pragma once

#include <optional>

#include "cpu/kernels/subspace.hpp"

FLASHSOM_BEGIN_TARGET

struct BoundTree {
  BoundTree(const CpuCodebook& codebook, Team& team);

  // A block holds the balls of one patch's children, and its ids name their blocks one level down.
  struct Level {
    Panel centres;
    std::vector<float> radii;  // in step with the ids
  };

  std::optional<Subspace> subspace;
  Index depth = 0;            // of the balls' space
  std::vector<Level> levels;  // the widest balls first; the last level's ids name leaves
  Panel leaves;
  Panel leaf_images;       // with a subspace: the same blocks, there
  Panel landmarks;         // a spread of units in the balls' space, to tell roughly where a row is
  std::vector<int> slots;  // where each unit is among the leaves' ids
};

FLASHSOM_END_TARGET
