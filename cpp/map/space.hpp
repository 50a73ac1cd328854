// How rows and units are compared. These are the definitions that every device settles to.
#pragma once

#include <cstdint>
#include <vector>

#include "map/types.hpp"

namespace flashsom {

enum class Metric : std::uint8_t { kEuclidean, kCosine, kCorrelation, kManhattan, kChebyshev };

FLASHSOM_HOST_DEVICE constexpr bool is_angular(Metric metric) {
  return metric == Metric::kCosine || metric == Metric::kCorrelation;
}

// Rows and weights stay in the data's units; only distances see the factors. With t = (x - w) *
// factor over the `observed` features (not NaN in x, factor not zero) out of `live` ones:
//   Euclidean  √(Σt² · live / observed)     Manhattan  Σ|t| · live / observed     Chebyshev  max|t|
//   cosine, correlation  1 - cos of x * factor and w * factor over the observed features, both
//                        centred first for correlation; 1 where the unit has no direction there.
// A row takes no part when nothing is observed or, under an angular metric, it has no direction.
struct Space {
  Metric metric = Metric::kEuclidean;
  // 1 / scale for each feature. Zero leaves a feature out, whatever rows and weights hold there.
  std::vector<double> factors;
  // Sums are taken relative to this point. The point of the data's bounding box nearest to zero
  // keeps a constant column exact and a sparse row sparse.
  std::vector<double> origin;
  Index live = 0;

  Index features() const { return static_cast<Index>(factors.size()); }
  bool operator==(const Space&) const = default;
};

// Whether units × features weights are finite in every feature that takes part.
bool are_finite(const double* weights, Index units, const Space& space);

// Throws the std::invalid_argument for values whose squares are past float64.
[[noreturn]] void refuse_overflow();

// Throws std::invalid_argument unless the factors are finite, not negative and not all zero, and
// the origin is finite and as long. An empty origin is zero.
Space make_space(Metric metric, std::vector<double> factors, std::vector<double> origin = {});

}  // namespace flashsom
