// The filter for wide rows. Balls and then images in the subspace leave each row a handful of
// units, and those are measured one by one, by direct differences in float32.
#pragma once

#include "cpu/search/tree/ball_walk.hpp"

FLASHSOM_BEGIN_TARGET

class ProjectionFilter {
 public:
  ProjectionFilter(BallWalk& walk, const ScoredMap& map, const Targets& targets, int k);

  // `hints` has a unit near each row; a poor one costs only time. Without any, the balls are no use
  // and every image is scored. Returns the work done, as block_cost counts it.
  Index find_candidates(Tile& tile, const TileRows* hints, LaneBits idle);
  std::span<const int> candidates(int lane);

 private:
  static constexpr int kAtOnce = 4;
  struct Measured {
    float squared;
    int unit;
  };
  struct Passed {
    Block<float> scores;
    const int* units;
  };

  void start(LaneBits idle);
  void enqueue(int lane, int unit);
  void measure_queue(const Tile& tile, int lane);
  void note(int lane, int unit, float squared);
  void measure_around(const Tile& tile, int lane, int hint);
  Index pass_images(std::span<const BallWalk::Reached> reached, Nearest& nearest);

  Floats bounds_;  // a unit whose squared distance measures above this is out; NaN in idle lanes
  BallWalk& walk_;
  const BallTree& tree_;
  const ScoredMap& map_;
  const Targets& targets_;
  const int k_;
  const float error_;                                // of a measured distance, relative
  std::array<std::vector<float>, kTileRows> least_;  // the k least measures, rising
  std::array<std::vector<Measured>, kTileRows> measured_;
  std::array<std::vector<Measured>, kTileRows> waiting_;  // with their images' scores
  Buffer<LaneBits> measured_for_;                         // by unit
  std::array<int, kAtOnce> queue_{};
  int queued_ = 0;
  Buffer<Passed> passed_;
  std::vector<BallWalk::Reached> every_leaf_;
  std::vector<int> candidates_;
};

FLASHSOM_END_TARGET
