#include "online/online.hpp"

#include <algorithm>

#include "online/trainer.hpp"

namespace flashsom::gpu {
namespace {

// Steps take a few microseconds at the least, so this many make a window of about 50 ms.
constexpr Index kMostWindowSteps = Index{1} << 14;

// Steps in turn, cut into windows.
class Steps {
 public:
  Steps(const OnlinePlan& plan, Index rows, const DeviceOptions& options)
      : plan_(plan), options_(options), order_(rows) {}

  Window take(Index most_steps, Index most_stages) {
    Window window;
    const Index rows = std::ssize(order_);
    const Index end = std::min(plan_.steps(), done + most_steps);
    for (; done < end; ++done) {
      const bool next_stage = done == plan_.ends[stage_];
      if (next_stage && std::ssize(window.stages) == most_stages) break;
      if (next_stage) ++stage_;
      if (next_stage || window.stages.empty()) {
        window.stages.push_back({plan_.sigmas[stage_], plan_.rates[stage_]});
      }
      if (done % rows == 0) epoch_order(plan_, done / rows, order_, options_.poll);
      window.rows.push_back(order_[done % rows]);
      window.stage_of_step.push_back(static_cast<int>(window.stages.size()) - 1);
    }
    return window;
  }

  Index done = 0;

 private:
  const OnlinePlan& plan_;
  const DeviceOptions& options_;
  std::vector<std::int32_t> order_;
  std::size_t stage_ = 0;
};

// A table step mends a row of the table for each unit that it touches, in one block. A direct step
// reads every weight, or waits at a grid barrier for about as long as 30,000 weights take.
bool table_is_cheaper(const OnlineRun& run, const OnlinePlan& plan) {
  const auto units = static_cast<double>(run.grid.units());
  double entries = 0;
  for (std::size_t stage = 0; stage < plan.ends.size(); ++stage) {
    const double side = 2 * reach(plan.neighborhood, plan.sigmas[stage], run.negligible) + 1;
    const Index steps = plan.ends[stage] - (stage == 0 ? 0 : plan.ends[stage - 1]);
    entries += std::min(units, side * side) * static_cast<double>(steps * run.rows.view.count);
  }
  const double direct = std::min(units * static_cast<double>(run.rows.view.features), 30000.0);
  // An entry is float64 in global memory, and costs about four weights.
  return plan.steps() > 2 * run.rows.view.count &&
         4 * entries < direct * static_cast<double>(plan.steps());
}

std::unique_ptr<OnlineTrainer> choose_trainer(const OnlineRun& run, const OnlinePlan& plan,
                                              const OnlineFrame& frame,
                                              const std::vector<double>& weights) {
  if (frame.table_in_float64 && plan.trainer != TrainerKind::kDirect &&
      run.rows.view.count <= kMostTableRows && run.grid.units() <= kMostTableUnits &&
      (plan.trainer == TrainerKind::kTable || table_is_cheaper(run, plan))) {
    return make_table_trainer(run, weights);
  }
  return make_direct_trainer(run, weights,
                             frame.direct_in_float32 ? Precision::kFloat32 : Precision::kFloat64);
}

template <class Change>
std::vector<double> changed(std::vector<double> weights, const OnlineFrame& frame,
                            const Change& change) {
  const std::size_t features = frame.centre.size();
  for (double* unit = weights.data(); unit != weights.data() + weights.size(); unit += features) {
    for (std::size_t f = 0; f < features; ++f) {
      unit[f] = change(unit[f], frame.centre[f], frame.multipliers[f]);
    }
  }
  return weights;
}

// Features that are left out are zero in the frame, and NaN outside it.
std::vector<double> into_frame(std::vector<double> weights, const OnlineFrame& frame) {
  return changed(std::move(weights), frame, [](double weight, double centre, double multiplier) {
    return multiplier == 0 ? 0 : (weight - centre) * multiplier;
  });
}

std::vector<double> out_of_frame(std::vector<double> weights, const OnlineFrame& frame) {
  return changed(std::move(weights), frame, [](double weight, double centre, double multiplier) {
    return multiplier == 0 ? NAN : weight / multiplier + centre;
  });
}

}  // namespace

OnlineResult train_online(const Job& job, Device& device, GpuRows& rows, const GpuCodebook& start,
                          const OnlinePlan& plan) {
  const Grid& grid = start.grid;
  const Index count = rows.view.count;
  const Index features = rows.view.features;
  std::vector<double> weights(grid.units() * features);
  start.download(weights.data());
  if (plan.steps() == 0) return {upload_codebook(job.gpu, grid, start.space, weights.data()), {}};

  const OnlineFrame frame = measure_frame(device, rows, grid, weights.data(), plan);
  const OnlineRun run{.job = job,
                      .rows = rows,
                      .grid = grid,
                      .neighborhood = plan.neighborhood,
                      .negligible = 0x1p-40 / std::max(1.0, frame.heaviest),
                      .centre = {job.gpu, frame.centre},
                      .multipliers = {job.gpu, frame.multipliers}};
  const std::unique_ptr<OnlineTrainer> trainer =
      choose_trainer(run, plan, frame, into_frame(weights, frame));
  const Index work = trainer->step_work();
  const Index window_steps = std::clamp<Index>(
      std::min(job.limits.batch_bytes / (8 * features + 64), kExactWorkPerPause / work), 1,
      kMostWindowSteps);
  const Index window_stages = std::max<Index>(1, job.limits.batch_bytes / (8 * pull_entries(grid)));

  std::vector<ErrorTotal> errors(divide_up(plan.steps(), count));
  for (Steps steps(plan, count, job.options); steps.done < plan.steps();) {
    Index step = steps.done;
    const Index most = plan.on_epoch ? std::min(window_steps, count - step % count) : window_steps;
    for (const ErrorTotal& error : trainer->run(steps.take(most, window_stages))) {
      ErrorTotal& epoch = errors[step++ / count];
      epoch.distance += error.distance / frame.scale;
      epoch.weight += error.weight;
    }
    job.poll();
    if (plan.on_progress) plan.on_progress(step);
    if (plan.on_epoch && (step % count == 0 || step == plan.steps())) {
      plan.on_epoch(plan.first_epoch + (step - 1) / count,
                    out_of_frame(trainer->weights(), frame).data());
    }
  }
  weights = out_of_frame(trainer->weights(), frame);
  return {upload_codebook(job.gpu, grid, start.space, weights.data()), std::move(errors)};
}

}  // namespace flashsom::gpu
