// Comparing some rows with each other for the longest distance.
#pragma once

#include <span>
#include <vector>

#include "init/imputed_rows.hpp"

namespace flashsom {

struct RowPair {
  Index first = 0;  // the earlier row
  Index second = 0;
  double squared = 0;  // their distance in scaled space
};

// Two rows are at most the sum of their radii apart, about any centre. This is the squared radius
// that a row needs to tie with `pair`, beside a partner of this squared radius.
double least_radius(const RowPair& pair, double partner);

// The farthest of `known` and the pairs of `outer` rows, the earliest on a tie. `radii` are all the
// rows' squared distances to the mean, and they fall along `outer`.
RowPair best_pair(const ImputedRows& data, const std::vector<double>& radii,
                  std::span<const Index> outer, RowPair known);

}  // namespace flashsom
