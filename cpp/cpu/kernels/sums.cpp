// A batch epoch's sums. Each task owns a range of units and adds their rows in the data's order, so
// the bits do not depend on how the units are shared out.
#include <array>
#include <optional>

#include "cpu/kernels/operations.hpp"
#include "cpu/kernels/sparse_search.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// What a range of units adds up. Masses for each feature are kept only once a gap is met.
class RangeAdder {
 public:
  RangeAdder(const CpuRows& rows, const CpuCodebook& codebook, CpuSums& sums, int first, int end,
             Team& team)
      : rows_(rows),
        sums_(sums),
        first_(first),
        units_(end - first),
        width_(sums.width),
        dense_(rows.view, rows.padded, codebook.targets(team)),
        tallies_(units_) {
    if (rows.view.sparse()) sparse_.emplace(rows, codebook, team);
    std::fill_n(&sums.totals[first * width_], units_ * width_, 0.0);
  }

  void add_all(Team& team) {
    constexpr Index kBatch = 2048;
    constexpr Index kAhead = 8;
    std::array<std::int32_t, kBatch + kAhead> own{};
    const std::int32_t* winners = rows_.winners.data();
    for (Index begin = 0; begin < rows_.view.count; begin += kBatch) {
      Index count = 0;
      for (Index row = begin; row < std::min(begin + kBatch, rows_.view.count); ++row) {
        own[count] = static_cast<std::int32_t>(row);
        count += static_cast<int>(static_cast<unsigned>(winners[row] - first_) <
                                  static_cast<unsigned>(units_));
      }
      for (Index at = 0; at < count; ++at) {
        dense_.prefetch(own[std::min(at + kAhead, count - 1)]);
        add(own[at], winners[own[at]]);
      }
      team.check();
    }
    settle_sparse_rows();
  }

  bool has_gaps() const { return gap_mass_.size() > 0; }

  void write_mass(CpuSums& sums) const {
    for (Index at = 0; at < units_; ++at) {
      const Tally& tally = tallies_[at];
      const double mass = tally.dense_mass + tally.sparse_mass;
      sums.error.distance += tally.distance;
      sums.error.weight += mass + tally.gappy_mass;
      if (!sums.mass_per_feature) sums.mass[first_ + at] = mass;
      for (Index f = 0; sums.mass_per_feature && f < width_; ++f) {
        const double with_gaps = has_gaps() ? gap_mass_[at * width_ + f] : 0;
        sums.mass[(first_ + at) * width_ + f] = mass + with_gaps;
      }
    }
  }

 private:
  struct Tally {
    double distance = 0;
    double dense_mass = 0;  // these three: of complete rows, sparse rows, and rows with gaps
    double sparse_mass = 0;
    double gappy_mass = 0;
    double offset = 0;
  };

  FLASHSOM_INLINE void add(Index row, int unit) {
    const double weight = rows_.view.weight(row);
    if (weight == 0) return;
    Tally& tally = tallies_[unit - first_];
    double* totals = &sums_.totals[unit * width_];
    if (sparse_ && sparse_->read(row)) {
      for (const SparseRow::Entry& entry : sparse_->entries()) {
        totals[entry.column] += weight * entry.value;
      }
      tally.distance += weight * sparse_->distance(sparse_->key(unit));
      tally.sparse_mass += weight;
      tally.offset += weight * sparse_->offset();
      return;
    }
    dense_.read(row);
    tally.distance += weight * dense_.distance(dense_.key(unit));
    const double* values = dense_.values();
    const double* origin = rows_.padded.origin.data();
    const Index width = width_;
    if (dense_.complete()) {
      tally.dense_mass += weight;
      for (Index f = 0; f < width; f += kStep) {
        store(totals + f, load(totals + f) + (load(values + f) - load(origin + f)) * weight);
      }
      return;
    }
    tally.gappy_mass += weight;
    if (!has_gaps()) gap_mass_ = Buffer<double>::zeros(units_ * width);
    double* mass = &gap_mass_[(unit - first_) * width];
    for (Index f = 0; f < width; f += kStep) {
      const Doubles seen = keep(load(dense_.factors() + f) > 0.0, splat(weight));
      store(totals + f, load(totals + f) + (load(values + f) - load(origin + f)) * seen);
      store(mass + f, load(mass + f) + seen);
    }
  }

  // What sparse rows add to every feature is added once for each unit.
  void settle_sparse_rows() {
    const PaddedSpace& space = rows_.padded;
    for (Index at = 0; at < units_; ++at) {
      const Tally& tally = tallies_[at];
      double* totals = &sums_.totals[(first_ + at) * width_];
      for (Index f = 0; tally.sparse_mass > 0 && f < width_; ++f) {
        totals[f] -= tally.sparse_mass * space.origin[f] + tally.offset * space.scales[f];
      }
    }
  }

  const CpuRows& rows_;
  CpuSums& sums_;
  int first_;
  Index units_;
  Index width_;
  ExactRow dense_;
  std::optional<ExactSparseRow> sparse_;
  std::vector<Tally> tallies_;
  Buffer<double> gap_mass_;
};

// Where ranges of about equal work begin, judged from a sample of the rows; then the end.
std::vector<int> share_units(const CpuRows& rows, int units, Index ranges) {
  std::vector<int> sample;
  for (Index row = 0; row < rows.view.count; row += 1 + rows.view.count / (256 * ranges)) {
    sample.push_back(std::max(0, rows.winners[row]));
  }
  std::ranges::sort(sample);
  std::vector<int> bounds{0};
  for (Index range = 1; range < ranges && !sample.empty(); ++range) {
    const int bound = sample[range * sample.size() / ranges];
    if (bound > bounds.back()) bounds.push_back(bound);
  }
  bounds.push_back(units);
  return bounds;
}

}  // namespace

std::shared_ptr<CpuSums> sum_rows(const CpuRows& rows, const CpuCodebook& codebook, Team& team) {
  const int units = codebook.grid.units();
  auto sums = std::make_shared<CpuSums>(units, rows.view.features);
  const double row_cost = 16 * (values_per_row(rows.view) + 16);
  const int threads = team.threads_for(row_cost * static_cast<double>(rows.view.count) +
                                       8.0 * static_cast<double>(sums->totals.size()));
  // A range's totals and weights should stay in the second-level cache, but each range costs a look
  // at every winner.
  const Index cached = std::min(sums->totals.size() / 16384, static_cast<Index>(row_cost / 256));
  const std::vector<int> bounds = share_units(rows, units, round_up(cached + 1, threads));
  std::vector<std::optional<RangeAdder>> adders(bounds.size() - 1);
  team.run(std::ssize(adders), threads, [&](Index range) {
    adders[range].emplace(rows, codebook, *sums, bounds[range], bounds[range + 1], team).add_all(team);
  });
  for (const auto& adder : adders) sums->mass_per_feature |= adder->has_gaps();
  sums->mass = Buffer<double>(sums->mass_per_feature ? sums->totals.size() : units);
  for (const auto& adder : adders) adder->write_mass(*sums);
  return sums;
}

FLASHSOM_END_TARGET
