// Column statistics in one pass.
#include "cpu/batch/slices.hpp"
#include "cpu/rows/sparse_row.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Moments are taken about each column's first value, so an offset cancels nothing and a constant
// column's are exactly zero.
class Moments {
 public:
  explicit Moments(const PaddedSpace& space) : space_(space), steps_(space.width / kStep) {
    const Doubles zero = splat(0.0);
    for (Index at = 0; at < steps_.size(); ++at) {
      steps_[at] = {splat<double>(NAN),       zero, zero, zero, splat(kInfinity<double>),
                    splat(-kInfinity<double>)};
    }
  }

  // `later` is a row to fetch meanwhile.
  FLASHSOM_INLINE void add(const RowReader& row, double weight, const char* later) {
    total_weight_ += weight;
    const double* values = row.values();
    Step* steps = steps_.data();
    const Index count = steps_.size();
    if (row.complete() && pivots_set_) {
      complete_weight_ += weight;
      const Index item = row.source().item_size();
      for (Index at = 0; at < count; ++at) {
        __builtin_prefetch(later + at * kStep * item);
        const Doubles value = load(values + at * kStep);
        steps[at].add(value, value - steps[at].pivot, weight);
      }
      return;
    }
    pivots_set_ |= row.complete();
    has_gaps_ |= !row.complete();
    for (Index at = 0; at < count; ++at) {
      steps[at].add_some(load(values + at * kStep),
                         keep(load(row.factors() + at * kStep) > 0.0, splat(weight)));
    }
  }

  void add(const SparseRow& row, double weight) {
    if (stored_.empty()) stored_.resize(space_.width);
    total_weight_ += weight;
    sparse_.add(weight);
    for (const SparseRow::Entry& entry : row.entries()) {
      stored_[entry.column].add(weight);
      add_one(entry.column, entry.value, weight);
    }
  }

  Summary finish() {
    Summary summary = empty_summary(space_.features);
    summary.total_weight = total_weight_;
    for (Index f = 0; f < space_.features; ++f) {
      if (space_.factors[f] == 0) continue;
      if (!stored_.empty() && stored_[f].rows < sparse_.rows) {
        add_one(f, 0, std::max(sparse_.weight - stored_[f].weight, 1e-300));
      }
      const Step& step = steps_[f / kStep];
      const int lane = static_cast<int>(f % kStep);
      const double weight = step.weight[lane] + complete_weight_;
      if (weight == 0) continue;
      const double shift = step.total[lane] / weight;
      // Callers know complete rows by their columns having exactly the total weight.
      summary.weight[f] = has_gaps_ ? std::min(weight, total_weight_) : total_weight_;
      summary.minimum[f] = step.least[lane];
      summary.maximum[f] = step.most[lane];
      summary.mean[f] = std::clamp(step.pivot[lane] + shift, step.least[lane], step.most[lane]);
      summary.variance[f] = std::max(step.squares[lane] / weight - shift * shift, 0.0);
    }
    return summary;
  }

 private:
  struct Step {
    Doubles pivot;
    Doubles weight;  // apart from that of complete rows
    Doubles total;
    Doubles squares;
    Doubles least;
    Doubles most;

    template <class Weight>
    FLASHSOM_INLINE void add(const Doubles& value, const Doubles& offset, const Weight& weights) {
      total = total + offset * weights;
      squares = squares + offset * weights * offset;
      least = min(value, least);
      most = max(value, most);
    }
    // Leaves the lanes with no weight as they are.
    FLASHSOM_INLINE void add_some(const Doubles& values, const Doubles& weights) {
      const Doubles value = select(weights > 0.0, values, splat<double>(NAN));
      pivot = select(weight > 0.0, pivot, value);
      weight = weight + weights;
      add(value, keep(weights > 0.0, value - pivot), weights);
    }
  };
  struct Count {
    Index rows = 0;
    double weight = 0;

    void add(double more) {
      ++rows;
      weight += more;
    }
  };

  void add_one(Index f, double value, double weight) {
    const auto own = lane_numbers<double>() == static_cast<double>(f % kStep);
    steps_[f / kStep].add_some(splat(value), keep(own, splat(weight)));
  }

  const PaddedSpace& space_;
  Buffer<Step> steps_;
  double total_weight_ = 0;
  double complete_weight_ = 0;
  bool pivots_set_ = false;
  bool has_gaps_ = false;
  Count sparse_;
  std::vector<Count> stored_;  // the rest of the sparse rows hold zero
};

}  // namespace

Summary summarize(const CpuRows& rows, ThreadPool& pool) {
  const RowView& view = rows.view;
  const PaddedSpace& space = rows.padded;
  const auto summarize_slice = [&](Index begin, Index end) {
    Moments moments(space);
    RowReader dense(view, space);
    SparseRow sparse(view, space);
    // Centring fills in a sparse row, and the extremes have to see each of those cells.
    const bool stays_sparse = view.sparse() && !is_centred(space.metric);
    for (Index row = begin, mask = check_mask(space); row < end; ++row) {
      const double weight = view.weight(row);
      if (stays_sparse && sparse.read(row)) {
        if (weight > 0) moments.add(sparse, weight);
      } else if (dense.read(row) && weight > 0) {
        moments.add(dense, weight, dense.source().address(std::min(row + 2, end - 1)));
      }
      if ((row & mask) == mask) pool.check();
    }
    return moments.finish();
  };
  Summary summary = empty_summary(view.features);
  for (const Summary& part : by_slices<Summary>(view, 24, view.features, pool, summarize_slice)) {
    summary.merge(part);
  }
  return summary;
}

FLASHSOM_END_TARGET
