#include "cpu/search/scans/angle_scan.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Units are of length 1, so where this much is left of one, its cosine is good to the tolerance.
constexpr double kLeastSpread = 1e-6;
constexpr double kTolerance = 1e-7;

}  // namespace

AngleScan::AngleScan(const CpuCodebook& codebook, int k, ThreadPool& pool)
    : panels_(codebook.panels(pool)),
      units_(codebook.grid.units()),
      scores_(round_up(units_, kStep)),
      least_(k) {}

std::span<const int> AngleScan::find_candidates(const RowReader& row) {
  const Index features = row.space().features;
  const double* values = row.values();
  const double* factors = row.factors();
  const bool centred = row.space().metric == Metric::kCorrelation;
  const double share = centred ? 1 / static_cast<double>(row.observed()) : 0;
  const Doubles* panel = panels_.data();
  for (Index first = 0; first < units_; first += kStep, panel += features) {
    Doubles product = splat(0.0);
    Doubles squares = splat(0.0);
    Doubles total = splat(0.0);
    for (Index f = 0; f < features; ++f) {
      const Doubles w = panel[f] * factors[f];
      product = product - w * (values[f] * factors[f]);
      squares = squares + w * w;
      total = total + w;
    }
    // A unit that cannot be judged sets no limit, and is always a candidate.
    const Doubles spread = squares - total * total * share;
    store(&scores_[first],
          select(spread > kLeastSpread, product / sqrt(spread), splat(kInfinity<double>)));
  }
  std::partial_sort_copy(scores_.data(), scores_.data() + units_, least_.begin(), least_.end());
  listed_units_.clear();
  for (int unit = 0; unit < units_; ++unit) {
    if (scores_[unit] <= least_.back() + kTolerance || std::isinf(scores_[unit]))
      listed_units_.push_back(unit);
  }
  return listed_units_;
}

FLASHSOM_END_TARGET
