// How rows and units are compared. Every device gives the winners of these definitions.
#pragma once

#include <cstdint>
#include <vector>

#include "map/metrics.hpp"
#include "map/types.hpp"

namespace flashsom {

// Rows and weights stay in the data's units; only distances see the factors. A metric compares
// x * factor with w * factor over the `observed` features (not NaN in x, factor not zero) out of
// `live` ones; map/metrics.hpp has the formulas.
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
