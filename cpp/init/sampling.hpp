// Drawing rows by their sample weights. Rows that take no part have no effect on a draw.
#pragma once

#include <vector>

#include "device/random.hpp"
#include "init/imputed_rows.hpp"

namespace flashsom {

struct Sample {
  std::vector<Index> which;     // rising; empty stands for all the rows, with their own weights
  std::vector<double> weights;  // how often each was drawn
  double total_weight = 0;
};

// One fixed draw from each of `size` equal spans of the cumulative weight, or all the rows where
// they are no more than that. A whole weight gives what repeating its row would.
Sample spread_sample(const ImputedRows& data, Index size);

// `count` rows in random order, a heavier one sooner. None comes again before all have come.
std::vector<Index> random_rows(const ImputedRows& data, Index count, Random& random);

}  // namespace flashsom
