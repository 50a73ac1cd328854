// The two rows that are farthest apart, without comparing all pairs.
#pragma once

#include <utility>
#include <vector>

#include "init/imputed_rows.hpp"

namespace flashsom {

// A row, and every row's squared distance to it.
struct Reach {
  Reach(const ImputedRows& data, Index from)
      : row(from), point(data.points({&row, 1})), reach(data.squared_reach(point)) {}

  Index row;
  std::vector<double> point;
  std::vector<double> reach;
};

// The earlier row comes first. Exact up to 5,000 rows, and within a work budget above that.
// A few hops to the farthest row find a good pair, and only rows far enough out to beat it are
// compared. Under the cosine metric that is nearly every row, so the cost grows with the square of
// the rows, up to the budget.
std::pair<Reach, Reach> farthest_pair(const ImputedRows& data);

}  // namespace flashsom
