// The direct trainer, as one persistent kernel. Each weight belongs to one thread for a whole
// window, and one pass applies a step and measures the next row, so a step needs only the barrier
// at which the winner is agreed: one in the block, and one across the grid if the map takes several
// blocks.
#include <cooperative_groups.h>

#include <algorithm>
#include <bit>

#include "online/step.cuh"
#include "online/trainer.hpp"
#include "rows/prepared.hpp"

namespace flashsom::gpu {
namespace {

// A block has a run of units. In each round `lanes` threads share a unit, each taking every
// lanes-th feature, and a block's weights lie as [round][slice][thread].
struct BlockLayout {
  BlockLayout(Index units, Index features, Index most_blocks)
      : block_units(static_cast<int>(divide_up(units, most_blocks))),
        blocks(static_cast<int>(divide_up(units, block_units))),
        lanes(static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp<Index>(
            std::min<Index>(kOnlineThreads / block_units, features), 1, kWarp))))),
        threads(static_cast<int>(
            std::min<Index>(kOnlineThreads, round_up(Index{block_units} * lanes, kWarp)))),
        rounds(static_cast<int>(divide_up(block_units, threads / lanes))),
        slices(static_cast<int>(divide_up(features, lanes))),
        block_cells(Index{rounds} * slices * threads) {}

  int block_units, blocks, lanes, threads, rounds, slices;
  Index block_cells;
};

template <class Real>
struct DirectSteps {
  Grid grid;
  BlockLayout layout;
  Metric metric;
  int features;
  int live;
  int steps;
  const Real* rows;
  const RowShare* shares;
  const int* stage_of_step;
  const Real* pulls;
  Real* weights;                   // units × features
  Real* overflow;                  // the blocks' weights, if shared memory cannot hold them
  NearestUnit<Real>* block_bests;  // two for each block, used in turn
  ErrorTotal* errors;
};

// Joins the parts of a unit that its lanes hold.
template <class Real, class Combine>
__device__ Real across_lanes(const BlockLayout& layout, Real part, const Combine& combine) {
  for (int step = 1; step < layout.lanes; step *= 2) {
    part = combine(part, __shfl_xor_sync(kWholeWarp, part, step));
  }
  return part;
}

// A unit's key for a row, as map/metrics.hpp defines it, gathered feature by feature.
template <class Real, class M>
struct NormKey {
  Real key = 0;

  __device__ void add(Real x, Real w) { key = M::add(key, x - w); }
  __device__ Real finish(const DirectSteps<Real>& job, int /*observed*/) const {
    return across_lanes(job.layout, key, [](Real a, Real b) { return M::combine(a, b); });
  }
};

// 1 - cos cancels, so angles are always taken in float64.
struct AngleKey {
  AngleSums<double> sums{};

  __device__ void add(double x, double w) { sums.add(w, x); }
  __device__ double finish(const DirectSteps<double>& job, int observed) const {
    const auto whole = [&](double part) {
      return across_lanes(job.layout, part, [](double a, double b) { return a + b; });
    };
    const AngleSums<double> all{whole(sums.score), whole(sums.squares), whole(sums.total)};
    const double left = all.squared_length(is_centred(job.metric) ? 1.0 / observed : 0.0);
    if (left <= all.squares * observed * 0x1p-50) return 2;
    // The row is centred already, and its squared length is observed / live.
    return 2 * std::fmax(0.0, 1 + all.score / std::sqrt(left * observed / job.live));
  }
};

// Threads own weights as BlockLayout says. A block's first thread owns its entry of `block_bests`,
// which the others read only past the grid barrier, and the grid's first thread owns the errors.
template <class Real, class Key>
__global__ void __launch_bounds__(kOnlineThreads, 1) run_direct(DirectSteps<Real> job) {
  const BlockLayout& layout = job.layout;
  auto* warp_bests = static_cast<NearestUnit<Real>*>(shared_memory());
  Real* cells = job.overflow != nullptr ? job.overflow + blockIdx.x * layout.block_cells
                                        : reinterpret_cast<Real*>(warp_bests + 2 * kOnlineWarps);
  const int lane = static_cast<int>(threadIdx.x) % layout.lanes;
  const int first_unit = static_cast<int>(blockIdx.x) * layout.block_units;
  const int end_unit = std::min(first_unit + layout.block_units, job.grid.units());
  const auto unit_in = [&](int round) {
    return first_unit + (round * layout.threads + static_cast<int>(threadIdx.x)) / layout.lanes;
  };
  const auto each_cell = [&](int round, auto&& visit) {
    if (unit_in(round) >= end_unit) return;
    Index at = Index{round} * layout.slices * layout.threads + threadIdx.x;
    for (int f = lane; f < job.features; f += layout.lanes, at += layout.threads)
      visit(f, cells[at]);
  };
  const auto stored = [&](int round, int f) -> Real& {
    return job.weights[Index{unit_in(round)} * job.features + f];
  };

  for (int round = 0; round < layout.rounds; ++round) {
    each_cell(round, [&](int f, Real& w) { w = stored(round, f); });
  }
  int pending = -1;  // the step whose winner is known, and which is not yet applied
  Place winner{};
  int turn = 0;
  for (int step = 0; step <= job.steps; ++step) {
    const bool closing = step == job.steps;
    if (!closing && job.shares[step].weight == 0) continue;
    const Real* row = job.rows + Index{closing ? 0 : step} * job.features;
    const int observed = closing ? 1 : job.shares[step].observed;
    const Real* target = job.rows + Index{std::max(pending, 0)} * job.features;
    NearestUnit<Real> best;
    for (int round = 0; round < layout.rounds; ++round) {
      const int unit = unit_in(round);
      Real share = 0;
      if (pending >= 0 && unit < end_unit) {
        const Real* pulls = job.pulls + job.stage_of_step[pending] * pull_entries(job.grid);
        share = weighted_step(pulls[pull_entry(job.grid, winner, place_of(job.grid, unit))],
                              job.shares[pending].weight);
      }
      Key key;
      each_cell(round, [&](int f, Real& cell) {
        Real w = cell;
        if (share != 0 && !std::isnan(target[f])) cell = w = std::fma(share, target[f] - w, w);
        if (!std::isnan(row[f])) key.add(row[f], w);
      });
      // fmin makes NaN infinite, so that even weights which have overflowed give a winner.
      const Real distance = std::fmin(key.finish(job, observed), static_cast<Real>(INFINITY));
      if (unit < end_unit) best.keep_nearer({distance, unit});
    }
    if (closing) break;

    turn ^= 1;
    best = best_in_block(best, warp_bests + turn * kOnlineWarps);
    if (layout.blocks > 1) {
      NearestUnit<Real>* bests = job.block_bests + turn * layout.blocks;
      if (threadIdx.x == 0) bests[blockIdx.x] = best;
      cooperative_groups::this_grid().sync();
      for (int block = threadIdx.x % kWarp; block < layout.blocks; block += kWarp) {
        best.keep_nearer(bests[block]);
      }
      best = best_in_warp(best);
    }
    pending = step;
    winner = place_of(job.grid, best.unit);
    if (thread_item() == 0) {
      const double weight = job.shares[step].weight;
      job.errors[step] = {weight * distance_of_key(job.metric, best.distance, observed, job.live),
                          weight};
    }
  }
  for (int round = 0; round < layout.rounds; ++round) {
    each_cell(round, [&](int f, const Real& w) { stored(round, f) = w; });
  }
}

template <class Real>
class DirectTrainer : public OnlineTrainer {
 public:
  using Kernel = void (*)(DirectSteps<Real>);

  DirectTrainer(const OnlineRun& run, const std::vector<double>& weights, Kernel kernel)
      : run_(run),
        gpu_(run.job.gpu),
        kernel_(kernel),
        layout_(choose_layout()),
        weights_(gpu_, std::vector<Real>(weights.begin(), weights.end())),
        overflow_(gpu_, fits(layout_) ? 0 : layout_.blocks * layout_.block_cells),
        block_bests_(gpu_, Index{2} * layout_.blocks) {}

  std::vector<ErrorTotal> run(const Window& window) override {
    const Matrix space = run_.rows.on_gpu->matrix(0, run_.rows.view.precision);
    const auto steps = static_cast<int>(window.rows.size());
    const auto rows = prepare_rows<Real>(run_.job, run_.rows, window.rows, run_.centre.data(),
                                         run_.multipliers.data());
    const Buffer<int> stage_of_step(gpu_, window.stage_of_step);
    const auto pulls =
        tabulate_pulls<Real>(gpu_, run_.grid, run_.neighborhood, window.stages, run_.negligible);
    const Buffer<ErrorTotal> errors(gpu_, steps);
    errors.set_bytes(0);
    launch(gpu_,
           {layout_.blocks, layout_.threads, shared_bytes(fits(layout_) ? layout_.block_cells : 0),
            layout_.blocks > 1},
           kernel_,
           DirectSteps<Real>{run_.grid, layout_, space.metric, space.features, space.live, steps,
                             rows.values.data(), rows.shares.data(), stage_of_step.data(),
                             pulls.data(), weights_.data(), overflow_.data(), block_bests_.data(),
                             errors.data()});
    return errors.download();
  }

  std::vector<double> weights() const override {
    const std::vector<Real> values = weights_.download();
    return {values.begin(), values.end()};
  }

  Index step_work() const override {
    return run_.grid.units() * std::max<Index>(run_.rows.view.features, 16);
  }

 private:
  static Index shared_bytes(Index cells) {
    return static_cast<Index>(2 * kOnlineWarps * sizeof(NearestUnit<Real>) + cells * sizeof(Real));
  }
  bool fits(const BlockLayout& layout) const {
    return shared_bytes(layout.block_cells) <=
           std::min<Index>(gpu_.shared_bytes, run_.job.limits.shared_bytes);
  }
  // A cooperative launch needs every block resident at once, which one to a multiprocessor is.
  BlockLayout choose_layout() const {
    const BlockLayout single(run_.grid.units(), run_.rows.view.features, 1);
    if (fits(single) || !gpu_.cooperative) return single;
    return {run_.grid.units(), run_.rows.view.features, gpu_.multiprocessors};
  }

  const OnlineRun& run_;
  Gpu& gpu_;
  Kernel kernel_;
  BlockLayout layout_;
  Buffer<Real> weights_;
  Buffer<Real> overflow_;
  Buffer<NearestUnit<Real>> block_bests_;
};

template <class Real>
std::unique_ptr<OnlineTrainer> make_norm_trainer(const OnlineRun& run,
                                                 const std::vector<double>& weights) {
  const auto kernel = with_metric(run.rows.space->metric, [](auto metric) {
    return &run_direct<Real, NormKey<Real, NormOf<decltype(metric)>>>;
  });
  return std::make_unique<DirectTrainer<Real>>(run, weights, kernel);
}

}  // namespace

std::unique_ptr<OnlineTrainer> make_direct_trainer(const OnlineRun& run,
                                                   const std::vector<double>& weights,
                                                   Precision precision) {
  if (is_angular(run.rows.space->metric)) {
    return std::make_unique<DirectTrainer<double>>(run, weights, run_direct<double, AngleKey>);
  }
  return precision == Precision::kFloat32 ? make_norm_trainer<float>(run, weights)
                                          : make_norm_trainer<double>(run, weights);
}

}  // namespace flashsom::gpu
