// The direct trainer: one pass over the units applies a step and measures the next step's row.
#include "cpu/online/thread_scratch.hpp"
#include "cpu/online/trainer.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

constexpr Index kDirectBlock = 48;

// M is Cosine for every angular metric. kFeatures is the rows' width, or 0 for any.
// The scratch's extras are the rows' masks, and its numbers how many cells each has observed.
template <class T, class M, bool kMasked, int kFeatures = 0>
class DirectTrainer : public OnlineTrainer {
 public:
  explicit DirectTrainer(const OnlineJob& job)
      : OnlineTrainer(
            job,
            job.start.grid.units() * static_cast<double>(sizeof(T) * (job.rows.view.features + 1)),
            FramedUnits<T>::groups_of(job), kDirectBlock),
        features_(job.rows.view.features),
        stride_(FramedRows<T>::stride(features_)),
        units_(job, workers_.shards()),
        scratches_(scratch_for_each<T>(workers_, job, block_ * stride_,
                                       kMasked ? block_ * stride_ : 0, block_)) {}

  void write(double* weights) override { units_.write(weights); }

 private:
  bool take(int worker, Index row, Index slot) override {
    ThreadScratch<T>& scratch = scratches_[worker];
    const bool part = scratch.reader.read(row, &scratch.values[slot * stride_],
                                          kMasked ? &scratch.extras[slot * stride_] : nullptr);
    scratch.numbers[slot] = scratch.reader.observed();
    return part;
  }

  double train_block(ShardedWorkers::Worker& worker, std::span<const Step> steps) override {
    const Index count = std::ssize(steps);
    const std::span<const Shard> shards = units_.shards(worker);
    ThreadScratch<T>& scratch = scratches_[worker.first];
    GroupRange moved;
    double total = 0;
    for (Index slot = 0; slot < count; ++slot) {
      Winner own;
      for (const Shard& shard : shards) own.challenge(advance(shard, scratch, moved, slot));
      const Winner winner = worker.agree(own);
      moved = scratch.field.spread(winner.unit, steps[slot]);
      total += steps[slot].weight * distance(winner.score, scratch.numbers[slot]);
    }
    for (const Shard& shard : shards) {
      RunningLeast<T> unused(shard);
      pass<true, false>(shard, shard.place_from(moved.begin), shard.place_from(moved.end), scratch,
                        count, unused);
    }
    return total;
  }

  double distance(double score, Index observed) const {
    const PaddedSpace& space = job_.rows.padded;
    if (!M::kAngular) return M::distance(score, observed, space.live);
    const double length =
        std::sqrt(static_cast<double>(observed) / static_cast<double>(space.live));
    return std::max(0.0, 1 + score / length);
  }

  FLASHSOM_INLINE Winner advance(const Shard& shard, const ThreadScratch<T>& scratch,
                                 const GroupRange& moved, Index slot) {
    RunningLeast<T> least(shard);
    const Index begin = shard.place_from(moved.begin);
    const Index end = shard.place_from(moved.end);
    pass<false, true>(shard, shard.first, begin, scratch, slot, least);
    pass<true, true>(shard, begin, end, scratch, slot, least);
    pass<false, true>(shard, end, shard.end, scratch, slot, least);
    return least.winner();
  }

  // Moves the units towards the row before `slot`, and measures them from the row in it.
  template <bool kMove, bool kMeasure>
  FLASHSOM_INLINE void pass(const Shard& shard, Index begin, Index end,
                            const ThreadScratch<T>& scratch, Index slot, RunningLeast<T>& least) {
    const Index features = kFeatures > 0 ? kFeatures : features_;
    const Index depth = units_.depth();
    const T* __restrict values = scratch.values.data();
    const T* __restrict masks = scratch.extras.data();
    const Index next = slot * stride_;
    const Index last = next - stride_;
    const Lanes<T>* shares = scratch.field.shares();
    const Index step = shard.step();
    const Lanes<T>* penalties = units_.penalties();
    Lanes<T>* __restrict panel = units_.panel(0) + begin * depth;
    for (Index place = begin, group = shard.group_at(begin); place < end;
         ++place, group += step, panel += depth) {
      const Lanes<T> share = kMove ? shares[group] * 1 : splat<T>(0);
      Lanes<T> score = penalties[place] * 1;
      [[maybe_unused]] AngleSums<Lanes<T>> angle{penalties[place] * 1, splat<T>(0), splat<T>(0)};
#pragma GCC unroll 4
      for (Index f = 0; f < features; ++f) {
        Lanes<T> w{panel[f].low, panel[f].high};
        if constexpr (kMove) {
          w = w - ((kMasked ? w * masks[last + f] : w) - values[last + f]) * share;
          panel[f] = {w.low, w.high};
        }
        if constexpr (!kMeasure) continue;
        if constexpr (kMasked) w = w * masks[next + f];
        if constexpr (M::kAngular) {
          angle.add(w, values[next + f]);
        } else {
          score = M::add(score, w - values[next + f]);
        }
      }
      if constexpr (kMeasure && M::kAngular) {
        const Lanes<T> squared =
            angle.squared_length(centred_ ? 1 / static_cast<T>(scratch.numbers[slot]) : 0);
        const T noise = 16 * std::numeric_limits<T>::epsilon();
        score =
            select(squared > angle.squares * noise, angle.score / sqrt(squared), penalties[place]);
      }
      if constexpr (kMeasure) least.offer(score);
    }
  }

  const bool centred_ = is_centred(job_.rows.padded.metric);
  const Index features_;
  const Index stride_;
  FramedUnits<T> units_;
  std::vector<ThreadScratch<T>> scratches_;
};

template <class T>
std::unique_ptr<OnlineTrainer> direct_trainer_in(const OnlineJob& job) {
  if (job.rows.padded.metric != Metric::kEuclidean || job.frame.gaps) {
    return with_metric(job.rows.padded.metric, [&]<class M>(M) -> std::unique_ptr<OnlineTrainer> {
      return std::make_unique<DirectTrainer<T, std::conditional_t<M::kAngular, Cosine, M>, true>>(
          job);
    });
  }
  // So narrow a row stays in registers, if the compiler knows its width.
  if constexpr (std::is_same_v<T, float>) {
    const Index features = job.rows.view.features;
    if (features == 2) return std::make_unique<DirectTrainer<T, Euclidean, false, 2>>(job);
    if (features == 3) return std::make_unique<DirectTrainer<T, Euclidean, false, 3>>(job);
    if (features == 4) return std::make_unique<DirectTrainer<T, Euclidean, false, 4>>(job);
  }
  return std::make_unique<DirectTrainer<T, Euclidean, false>>(job);
}

}  // namespace

std::unique_ptr<OnlineTrainer> direct_trainer(const OnlineJob& job, Precision precision) {
  return precision == Precision::kFloat32 ? direct_trainer_in<float>(job)
                                          : direct_trainer_in<double>(job);
}

FLASHSOM_END_TARGET
