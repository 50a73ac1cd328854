// Stands in for CUDA's header: the barrier across a grid.
#pragma once

#include "threads.hpp"

namespace cooperative_groups {

struct grid_group {
  void sync() const { emulation::grid_barrier(); }
};

inline grid_group this_grid() { return {}; }

}  // namespace cooperative_groups
