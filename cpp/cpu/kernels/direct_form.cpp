// The direct form: one pass over the units applies a step and measures the next step's row.
#include "cpu/denormals.hpp"
#include "cpu/kernels/exact.hpp"
#include "cpu/kernels/online_form.hpp"
#include "cpu/kernels/pull_field.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

constexpr Index kDirectBlock = 64;

// kMetric is cosine for both angular metrics. kFeatures is the rows' width, or 0 for any.
template <class T, Metric kMetric, bool kMasked, int kFeatures = 0>
class DirectForm : public Form {
 public:
  explicit DirectForm(const OnlineJob& job)
      : job_(job),
        features_(job.rows.view.features),
        stride_(FramedRows<T>::stride(features_)),
        rows_(job),
        units_(job),
        field_(job),
        values_(kDirectBlock * stride_),
        masks_(kMasked ? values_.size() : 0),
        // Threads meet at every step, which costs them a microsecond or two.
        winners_(job.team.threads_for(40.0 * static_cast<double>(job.start.weights.size()))) {}

  Index block() const override { return kDirectBlock; }

  bool take(Index row, Index slot) override {
    const bool part =
        rows_.read(row, &values_[slot * stride_], kMasked ? &masks_[slot * stride_] : nullptr);
    observed_[slot] = rows_.reader().observed();
    return part;
  }

  void train(std::span<const Step> steps, ErrorTotal& error) override {
    const FlushDenormals flush;
    const Index count = std::ssize(steps);
    GroupRange moved;
    for (Index slot = 0; slot < count; ++slot) {
      const Winner<T> winner = job_.start.weights.size() < 100'000
                                   ? advance({0, units_.groups()}, moved, slot)
                                   : advance_together(moved, slot);
      moved = field_.spread(winner.unit, steps[slot]);
      error.distance += steps[slot].weight * distance(winner.score, observed_[slot]);
    }
    RunningLeast<T> unused(0);
    pass<true, false>(moved.begin, moved.end, count, unused);
  }

  void write(double* weights) override { units_.write(weights); }

 private:
  double distance(double score, Index observed) const {
    const PaddedSpace& space = job_.rows.padded;
    if (kMetric != Metric::kCosine)
      return distance_of_key(score, observed, space) / job_.frame.scale;
    const double length =
        std::sqrt(static_cast<double>(observed) / static_cast<double>(space.live));
    return std::max(0.0, 1 + score / length);
  }

  FLASHSOM_INLINE Winner<T> advance(const GroupRange& own, const GroupRange& moved, Index slot) {
    RunningLeast<T> least(own.begin);
    const Index begin = std::clamp(moved.begin, own.begin, own.end);
    const Index end = std::clamp(moved.end, own.begin, own.end);
    pass<false, true>(own.begin, begin, slot, least);
    pass<true, true>(begin, end, slot, least);
    pass<false, true>(end, own.end, slot, least);
    return least.winner();
  }

  Winner<T> advance_together(const GroupRange& moved, Index slot) {
    const Index parts = std::ssize(winners_);
    job_.team.run(parts, static_cast<int>(parts), [&](Index part) {
      const FlushDenormals flush;
      winners_[part] = advance(
          {part * units_.groups() / parts, (part + 1) * units_.groups() / parts}, moved, slot);
    });
    return std::ranges::min(winners_, {}, &Winner<T>::score);
  }

  // Moves the units towards the row before `slot`, and measures them from the row in it.
  template <bool kMove, bool kMeasure>
  FLASHSOM_INLINE void pass(Index begin, Index end, Index slot, RunningLeast<T>& least) {
    const Index features = kFeatures > 0 ? kFeatures : features_;
    const Index depth = units_.depth();
    const T* __restrict values = values_.data();
    const T* __restrict masks = masks_.data();
    const Index next = slot * stride_;
    const Index last = next - stride_;
    const Lanes<T>* shares = field_.shares();
    const Lanes<T>* handicaps = units_.handicaps();
    Lanes<T>* __restrict panel = units_.panel(0) + begin * depth;
    for (Index group = begin; group < end; ++group, panel += depth) {
      const Lanes<T> share = kMove ? shares[group] * 1 : splat<T>(0);
      Lanes<T> score = handicaps[group] * 1;
      Lanes<T> squares = splat<T>(0);
      Lanes<T> total = splat<T>(0);
      _Pragma("GCC unroll 4") for (Index f = 0; f < features; ++f) {
        Lanes<T> w{panel[f].low, panel[f].high};
        if constexpr (kMove) {
          w = w - ((kMasked ? w * masks[last + f] : w) - values[last + f]) * share;
          panel[f] = {w.low, w.high};
        }
        if constexpr (!kMeasure) continue;
        if constexpr (kMasked) w = w * masks[next + f];
        const Lanes<T> t = w - values[next + f];
        if constexpr (kMetric == Metric::kEuclidean) score = score + t * t;
        if constexpr (kMetric == Metric::kManhattan) score = score + abs(t);
        if constexpr (kMetric == Metric::kChebyshev) score = max(score, abs(t));
        if constexpr (kMetric == Metric::kCosine) {
          score = score - w * values[next + f];
          squares = squares + w * w;
          total = total + w;
        }
      }
      if constexpr (kMeasure && kMetric == Metric::kCosine) {
        const bool centred = job_.rows.padded.metric == Metric::kCorrelation;
        const Lanes<T> spread =
            squares - total * total * (centred ? 1 / static_cast<T>(observed_[slot]) : 0);
        const T noise = 16 * std::numeric_limits<T>::epsilon();
        score = select(spread > squares * noise, score / sqrt(spread), handicaps[group]);
      }
      if constexpr (kMeasure) least.offer(score);
    }
  }

  const OnlineJob& job_;
  const Index features_;
  const Index stride_;
  FramedRows<T> rows_;
  FramedUnits<T> units_;
  PullField<T> field_;
  Buffer<T> values_;
  Buffer<T> masks_;
  std::array<Index, kDirectBlock> observed_{};
  std::vector<Winner<T>> winners_;
};

template <class T>
std::unique_ptr<Form> direct_form_in(const OnlineJob& job) {
  constexpr Metric kEuclidean = Metric::kEuclidean;
  const Metric metric = job.rows.padded.metric;
  if (is_angular(metric)) return std::make_unique<DirectForm<T, Metric::kCosine, true>>(job);
  if (metric == Metric::kManhattan)
    return std::make_unique<DirectForm<T, Metric::kManhattan, true>>(job);
  if (metric == Metric::kChebyshev)
    return std::make_unique<DirectForm<T, Metric::kChebyshev, true>>(job);
  if (job.frame.gaps) return std::make_unique<DirectForm<T, kEuclidean, true>>(job);
  // So narrow a row stays in registers, if the compiler knows its width.
  if constexpr (std::is_same_v<T, float>) {
    const Index features = job.rows.view.features;
    if (features == 2) return std::make_unique<DirectForm<T, kEuclidean, false, 2>>(job);
    if (features == 3) return std::make_unique<DirectForm<T, kEuclidean, false, 3>>(job);
    if (features == 4) return std::make_unique<DirectForm<T, kEuclidean, false, 4>>(job);
  }
  return std::make_unique<DirectForm<T, kEuclidean, false>>(job);
}

}  // namespace

std::unique_ptr<Form> direct_form(const OnlineJob& job, Precision precision) {
  return precision == Precision::kFloat32 ? direct_form_in<float>(job)
                                          : direct_form_in<double>(job);
}

FLASHSOM_END_TARGET
