// A few leading directions of the map, which make a wide distance cheap to bound from below:
//   ‖x - w‖² ≥ ‖Px - Pw‖² + (‖x⊥‖ - ‖w⊥‖)²
// The right side is again a squared distance, between images with `depth` coordinates.
#pragma once

#include "cpu/search/tiles/tile.hpp"

FLASHSOM_BEGIN_TARGET

class Subspace {
 public:
  // `rank` is a multiple of kBlock.
  Subspace(const ScoredMap& map, int rank, ThreadPool& pool);

  // Writes the images of a tile's rows, and returns their squared lengths.
  Floats project(Tile& tile, Floats* images) const;

  Index depth() const { return rank_ + 1; }
  // Two images are no farther apart, squared, than their points plus error() · (‖x‖ + ‖w‖)².
  float error() const { return 2 * remainder_error_; }

 private:
  int rank_;
  float remainder_error_;  // of ‖x⊥‖², relative to ‖x‖²
  Panel basis_;
};

FLASHSOM_END_TARGET
