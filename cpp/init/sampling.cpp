#include "init/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "init/ties.hpp"

namespace flashsom {
namespace {

// The sample weights, with zero for the rows that take no part.
class Shares {
 public:
  explicit Shares(const ImputedRows& data) : view_(data.rows.view) {
    add_up();
    // Where the summary has counted every row's weight, the data needs no pass.
    if (std::abs(total - data.total_weight) > kTie * total) {
      reach_ = data.squared_reach(data.mean);
      add_up();
    }
    if (count == 0) throw std::invalid_argument("None of the sampled rows takes part.");
  }

  double operator[](Index row) const {
    return !reach_.empty() && reach_[row] < 0 ? 0 : view_.weight(row);
  }

  double total = 0;
  Index count = 0;    // of the positive ones
  bool whole = true;  // all are whole numbers

 private:
  void add_up() {
    count = view_.count;
    total = static_cast<double>(count);
    if (view_.weights == nullptr && reach_.empty()) return;
    count = 0;
    total = 0;
    whole = true;
    for (Index row = 0; row < view_.count; ++row) {
      const double share = (*this)[row];
      total += share;
      count += static_cast<Index>(share > 0);
      whole = whole && share == std::floor(share);
    }
  }

  const RowView& view_;
  std::vector<double> reach_;
};

}  // namespace

Sample spread_sample(const ImputedRows& data, Index size) {
  const Shares shares(data);
  const auto spans = static_cast<double>(size);
  if (shares.whole ? shares.total <= spans : shares.count <= size) return {{}, {}, shares.total};

  // The place within each span is random, since a fixed step could fall in with periodic rows.
  Random random(0);
  Sample sample{{}, {}, spans};
  const double span = shares.total / spans;
  Index row = 0;
  double passed = shares[0];
  for (Index draw = 0; draw < size; ++draw) {
    const double place = (static_cast<double>(draw) + random.uniform()) * span;
    while (passed <= place && row + 1 < data.rows.view.count) passed += shares[++row];
    if (sample.which.empty() || sample.which.back() != row) {
      sample.which.push_back(row);
      sample.weights.push_back(0);
    }
    ++sample.weights.back();
  }
  return sample;
}

std::vector<Index> random_rows(const ImputedRows& data, Index count, Random& random) {
  const Shares shares(data);
  std::vector<Index> drawn;
  std::vector<std::pair<double, Index>> arrivals;
  arrivals.reserve(shares.count);
  while (std::ssize(drawn) < count) {
    // Each row arrives after an exponential wait whose rate is its weight.
    arrivals.clear();
    for (Index row = 0; row < data.rows.view.count; ++row) {
      const double share = shares[row];
      if (share > 0) arrivals.emplace_back(-std::log(1 - random.uniform()) / share, row);
    }
    const auto taken = arrivals.begin() + std::min(count - std::ssize(drawn), shares.count);
    std::ranges::partial_sort(arrivals, taken);
    for (auto first = arrivals.begin(); first != taken; ++first) drawn.push_back(first->second);
  }
  return drawn;
}

}  // namespace flashsom
