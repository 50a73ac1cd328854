// How strongly a winner pulls the units around it.
#pragma once

#include <cmath>
#include <cstdint>

#include "map/types.hpp"

namespace flashsom {

enum class Neighborhood : std::uint8_t { kGaussian, kBubble, kCutGaussian, kTriangle };

// Throws std::invalid_argument for a σ that is negative or not finite.
void check_sigma(double sigma);

// The Gaussian along one axis. Factors below 1e-100 are zero, so that products of two never
// become denormal and every device agrees on which denominators vanish.
FLASHSOM_HOST_DEVICE inline double gaussian_factor(double squared, double sigma) {
  if (squared == 0) return 1;
  const double spread = 2 * sigma * sigma;
  return squared > 230.25850929940458 * spread ? 0 : std::exp(-squared / spread);
}

// The slack lets σ = √3 reach a unit at √3 however the root was rounded.
FLASHSOM_HOST_DEVICE inline bool within(double squared, double sigma) {
  return squared <= sigma * sigma * (1 + 1e-12);
}

// The pull on a unit, from its two squared offsets on the map.
FLASHSOM_HOST_DEVICE inline double pull(Neighborhood kind, double squared_across,
                                        double squared_down, double sigma) {
  const double squared = squared_across + squared_down;
  if (kind == Neighborhood::kTriangle) {
    return std::fmax(0.0, 1 - std::sqrt(squared) / (sigma + 1));
  }
  if (kind != Neighborhood::kGaussian && !within(squared, sigma)) return 0;
  if (kind == Neighborhood::kBubble) return 1;
  return gaussian_factor(squared_across, sigma) * gaussian_factor(squared_down, sigma);
}

// The map distance past which the pull is zero or below `negligible`, which is in (0, 1].
FLASHSOM_HOST_DEVICE inline double reach(Neighborhood kind, double sigma, double negligible) {
  if (kind == Neighborhood::kGaussian) return sigma * std::sqrt(-2 * std::log(negligible));
  return kind == Neighborhood::kTriangle ? sigma + 1 : sigma * (1 + 1e-12);
}

}  // namespace flashsom
