// A batch epoch's sums. Each task owns a range of units and adds their rows in the data's order, so
// the bits do not depend on how the units are shared out.
#include <optional>
#include <span>

#include "cpu/device/operations.hpp"
#include "cpu/search/sparse/exact_sparse_row.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Rows are looked through this many at a time, and fetched this many of a range's own ahead.
constexpr Index kBatch = 8192;
constexpr Index kAhead = 8;

// What a range of units adds up. Masses for each feature are kept only once a gap is met.
class RangeAdder {
 public:
  RangeAdder(const CpuRows& rows, const CpuCodebook& codebook, CpuSums& sums, int first, int end,
             ThreadPool& pool)
      : rows_(rows),
        sums_(sums),
        first_(first),
        units_(end - first),
        width_(sums.width),
        targets_(codebook.targets(pool)),
        dense_(rows.view, rows.padded, targets_),
        tallies_(units_),
        keys_(kBatch) {
    if (rows.view.sparse()) sparse_.emplace(rows, codebook, pool);
    std::fill_n(&sums.totals[first * width_], units_ * width_, 0.0);
  }

  void add_all(ThreadPool& pool) {
    std::vector<std::int32_t> own(kBatch + kAhead);
    const std::int32_t* winners = rows_.winners.data();
    for (Index begin = 0; begin < rows_.view.count; begin += kBatch) {
      Index count = 0;
      for (Index row = begin; row < std::min(begin + kBatch, rows_.view.count); ++row) {
        own[count] = static_cast<std::int32_t>(row);
        count += static_cast<int>(static_cast<unsigned>(winners[row] - first_) <
                                  static_cast<unsigned>(units_));
      }
      const std::span<const std::int32_t> batch(own.data(), count);
      if (rows_.view.sparse() ||
          (rows_.padded.metric != Metric::kEuclidean && rows_.gains.size() == 0)) {
        for (Index at = 0; at < count; ++at) {
          dense_.prefetch(own[at + kAhead]);
          add(own[at]);
        }
      } else if (rows_.view.precision == Precision::kFloat32) {
        add_in_place<float>(batch);
      } else {
        add_in_place<double>(batch);
      }
      pool.check();
    }
    add_sparse_offsets();
  }

  bool has_gaps() const { return gap_mass_.size() > 0; }

  void write_mass(CpuSums& sums) const {
    for (Index at = 0; at < units_; ++at) {
      const Tally& tally = tallies_[at];
      const double mass = tally.dense_mass + tally.sparse_mass;
      sums.error.distance += tally.distance;
      sums.error.weight += mass + tally.incomplete_mass;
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
    double incomplete_mass = 0;
    double offset = 0;

    // Fused wherever the instruction set can, or the last bit would depend on what the compiler
    // inlines.
    FLASHSOM_INLINE void add_distance(double weight, double more) {
#ifdef FLASHSOM_FEATURES
      distance = __builtin_fma(weight, more, distance);
#else
      distance += weight * more;
#endif
    }
  };

  // The usual case without a copy of the row. Past its end, the batch has kAhead more row numbers.
  template <class T>
  void add_in_place(std::span<const std::int32_t> batch) {
    const RowView view = rows_.view;
    const Index width = width_;
    const LoadableRows source(view, width);
    Buffer<double> spare(width);
    const double* factors = rows_.padded.factors.data();
    const double* origin = rows_.padded.origin.data();
    const std::int32_t* winners = rows_.winners.data();
    const double* all_weights = targets_.values;
    double* all_totals = sums_.totals.data();
    const double* gains = rows_.gains.data();
    double* keys = keys_.data();
    const Index ahead = width * Index{sizeof(T)} > 1024 ? 1 : kAhead;
    const Index count = std::ssize(batch);
    for (Index at = 0; at < count; ++at) {
      const Index row = batch[at];
      const T* values = source.get<T>(row, spare.data());
      const T* later = static_cast<const T*>(view.values) + batch.data()[at + ahead] * view.stride;
      const double* weights = all_weights + winners[row] * width;
      double* totals = all_totals + winners[row] * width;
      const double weight = view.weight(row);
      const double gain = gains != nullptr ? gains[row] : 1;
      Doubles squares = splat(0.0);
      for (Index f = 0; f < width; f += kStep) {
        __builtin_prefetch(later + f);
        const Doubles value = live_values(values, factors, f) * gain;
        const Doubles t = (value - load(weights + f)) * load(factors + f);
        squares = Euclidean::add(squares, t);
        // A gap, or under the cosine the whole of its row, adds nothing here and is seen to below.
        const Doubles more = (value - load(origin + f)) * weight;
        store(totals + f, load(totals + f) + keep(abs(value) < kInfinity<double>, more));
      }
      keys[at] = sum(squares);
    }

    const Index live = rows_.padded.live;
    // Roots are slow to come, and here nothing waits for them.
    for (Index at = 0; at < count; ++at) {
      const double weight = view.weight(batch[at]);
      const int unit = winners[batch[at]];
      if (std::isnan(keys[at])) {
        add(batch[at], gains != nullptr);
      } else if (weight > 0) {
        const double key = targets_.has_zero_norm(unit) ? kRightAngle : keys[at];
        tallies_[unit - first_].add_distance(weight, gains != nullptr
                                                         ? Cosine::distance(key, live, live)
                                                         : Euclidean::distance(key, live, live));
        tallies_[unit - first_].dense_mass += weight;
      }
    }
  }

  FLASHSOM_INLINE void add(Index row, bool to_totals = true) {
    const int unit = rows_.winners[row];
    const double weight = rows_.view.weight(row);
    if (weight == 0) return;
    Tally& tally = tallies_[unit - first_];
    double* totals = &sums_.totals[unit * width_];
    if (sparse_ && sparse_->read(row)) {
      for (const SparseRow::Entry& entry : sparse_->entries()) {
        totals[entry.column] += weight * entry.value;
      }
      tally.add_distance(weight, sparse_->distance(sparse_->key(unit)));
      tally.sparse_mass += weight;
      tally.offset += weight * sparse_->offset();
      return;
    }
    dense_.read(row);
    tally.add_distance(weight, dense_.distance(dense_.key(unit)));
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
    tally.incomplete_mass += weight;
    if (!has_gaps()) gap_mass_ = Buffer<double>::zeros(units_ * width);
    double* mass = &gap_mass_[(unit - first_) * width];
    for (Index f = 0; f < width; f += kStep) {
      const Doubles seen = keep(load(dense_.factors() + f) > 0.0, splat(weight));
      if (to_totals)
        store(totals + f, load(totals + f) + (load(values + f) - load(origin + f)) * seen);
      store(mass + f, load(mass + f) + seen);
    }
  }

  // What sparse rows add to every feature is added once for each unit.
  void add_sparse_offsets() {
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
  const Targets& targets_;
  ExactRow dense_;
  std::optional<ExactSparseRow> sparse_;
  std::vector<Tally> tallies_;
  Buffer<double> keys_;
  Buffer<double> gap_mass_;
};

// Where ranges of about equal work begin, judged from a sample of the rows; then the end.
std::vector<int> share_units(const CpuRows& rows, int units, Index ranges) {
  std::vector<int> sample;
  const Index step = 1 + rows.view.count / (256 * ranges);
  for (Index row = 0; ranges > 1 && row < rows.view.count; row += step) {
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

std::shared_ptr<CpuSums> sum_rows(const CpuRows& rows, const CpuCodebook& codebook,
                                  ThreadPool& pool) {
  const int units = codebook.grid.units();
  auto sums = std::make_shared<CpuSums>(units, rows.view.features);
  const double row_cost = 16 * (values_per_row(rows.view) + 16);
  const int threads = pool.threads_for(row_cost * static_cast<double>(rows.view.count) +
                                       8.0 * static_cast<double>(sums->totals.size()));
  // A range's totals and weights should stay in the second-level cache, but each range costs a look
  // at every winner.
  const Index cached = std::min(sums->totals.size() / 16384, static_cast<Index>(row_cost / 256));
  const std::vector<int> bounds = share_units(rows, units, round_up(cached + 1, threads));
  std::vector<std::optional<RangeAdder>> adders(bounds.size() - 1);
  pool.run(std::ssize(adders), threads, [&](Index range) {
    adders[range]
        .emplace(rows, codebook, *sums, bounds[range], bounds[range + 1], pool)
        .add_all(pool);
  });
  for (const auto& adder : adders) sums->mass_per_feature |= adder->has_gaps();
  sums->mass = Buffer<double>(sums->mass_per_feature ? sums->totals.size() : units);
  for (const auto& adder : adders) adder->write_mass(*sums);
  return sums;
}

FLASHSOM_END_TARGET
