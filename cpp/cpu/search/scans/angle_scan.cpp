// Scores every unit for rows with gaps under an angular metric. A gap changes the unit's direction
// as well as the row's, so each pair needs the unit's length, and mean, over the observed features.

#include "cpu/search/filters.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Units are of length 1, so where this much of a squared length is left, the cosine is good to the
// tolerance.
constexpr double kLeastSquared = 1e-6;
constexpr double kTolerance = 1e-7;

// Writes -cos for each unit, in proportion, or infinity for one that cannot be judged.
void score_units(const RowReader& row, const Doubles* panel, int units, double* scores) {
  const Index features = row.space().features;
  const double* values = row.values();
  const double* factors = row.factors();
  const double centring =
      is_centred(row.space().metric) ? 1 / static_cast<double>(row.observed()) : 0;
  for (Index first = 0; first < units; first += kStep, panel += features) {
    AngleSums<Doubles> angle{splat(0.0), splat(0.0), splat(0.0)};
    for (Index f = 0; f < features; ++f) angle.add(panel[f] * factors[f], values[f] * factors[f]);
    const Doubles squared = angle.squared_length(centring);
    store(scores + first,
          select(squared > kLeastSquared, angle.score / sqrt(squared), splat(kInfinity<double>)));
  }
}

class AngleScan : public CandidateFilter {
 public:
  using CandidateFilter::CandidateFilter;

  bool serves() const override { return is_angular(job_.metric()); }
  // Four operations in float64 for each feature.
  double cost(double /*to_beat*/) override {
    return 8.0 * job_.units() * static_cast<double>(job_.rows.view.features + 4);
  }

  void find_candidates(RowList rows, FilterOutput& out) const override {
    const int units = job_.units();
    const Buffer<Doubles>& panels = job_.codebook.panels(job_.pool);
    ExactRow exact(job_.rows.view, job_.rows.padded, job_.codebook.targets(job_.pool));
    Buffer<double> scores(round_up(units, kStep));
    std::vector<double> least(job_.results.k);
    std::vector<int> candidates;
    for (const std::int32_t row : rows) {
      job_.pool.check();
      if (!exact.read(row)) {
        out.passed_on.push_back(row);
        continue;
      }
      score_units(exact, panels.data(), units, scores.data());
      std::partial_sort_copy(scores.data(), scores.data() + units, least.begin(), least.end());
      const double limit = least.back() + kTolerance;
      candidates.clear();
      for (int unit = 0; unit < units; ++unit) {
        if (scores[unit] <= limit || std::isinf(scores[unit])) candidates.push_back(unit);
      }
      out.reranker.rerank(exact, row, candidates);
    }
  }
};

}  // namespace

FilterPointer make_angle_scan(const SearchJob& job) { return std::make_unique<AngleScan>(job); }

FLASHSOM_END_TARGET
