// Random numbers that are the same on every platform, which the standard distributions are not.
#pragma once

#include <cstdint>

#include "map/types.hpp"

namespace flashsom {

// SplitMix64. Each (seed, stream) is a sequence of its own, so an epoch can be drawn out of turn.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed) + stream)) {}

  std::uint64_t bits() { return mix(state_ += 0x9e3779b97f4a7c15); }
  // In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

 private:
  static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t state_;
};

}  // namespace flashsom
