// An online run: chooses the trainer, and feeds it the plan's rows in order.
#include <chrono>

#include "cpu/device/operations.hpp"
#include "cpu/online/trainer.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Costs are for one step on one unit, in float32 multiply-adds; float64 doubles them.
std::unique_ptr<OnlineTrainer> cheapest_trainer(const OnlineJob& job) {
  const OnlineFrame& frame = job.frame;
  const Precision direct_in = frame.direct_in_float32 ? Precision::kFloat32 : Precision::kFloat64;
  if (job.plan.trainer == TrainerKind::kDirect || !frame.table_in_float64)
    return direct_trainer(job, direct_in);
  const auto features = static_cast<double>(job.rows.view.features);
  const auto rows = static_cast<double>(job.rows.view.count);
  const double units = job.start.grid.units();
  // The direct trainer reads and writes the whole map at each step, soon from beyond the first
  // cache.
  const double direct =
      (units * features > 8192 ? 4.5 : 3.5) * features * (frame.direct_in_float32 ? 1 : 2);

  // A longer block mends more at each step, but passes over the map less often.
  const Index block =
      std::clamp<Index>(round_up(static_cast<Index>(1.5 * std::sqrt(features)), kBlock), 12, 48);
  const double streamed = (1.8 * features + 24) * (frame.table_in_float32 ? 1 : 2);
  const double setup =
      2 * rows * features * (2 + rows / units) / static_cast<double>(job.plan.steps());
  const double whole = 2 * (2 * rows + 24) + setup;
  if (job.plan.trainer == TrainerKind::kCheapest && direct <= std::min(streamed, whole)) {
    return direct_trainer(job, direct_in);
  }
  if (whole < streamed) return whole_table_trainer(job, 12);
  return table_trainer(job, frame.table_in_float32 ? Precision::kFloat32 : Precision::kFloat64,
                       block);
}

class Run {
 public:
  explicit Run(const OnlineJob& job)
      : job_(job),
        trainer_(cheapest_trainer(job)),
        steps_per_report_(std::clamp<Index>((Index{1} << 20) / job.start.weights.size(), 1, 16) *
                          192),
        order_(job.rows.view.count) {}

  ErrorTotal epoch(Index number) {
    const OnlinePlan& plan = job_.plan;
    const Index first = number * std::ssize(order_);
    const Index count = std::min(std::ssize(order_), plan.steps() - first);
    epoch_order(plan, number, order_, [this] { job_.pool.check(); });
    ErrorTotal error;
    for (Index at = 0; at < count;) {
      steps_.clear();
      for (const Index end = std::min(count, at + steps_per_report_); at < end; ++at) {
        while (plan.ends[stage_] <= first + at) ++stage_;
        const double weight = job_.rows.view.weight(order_[at]);
        if (weight > 0) steps_.push_back({order_[at], weight, stage_});
      }
      trainer_->train(steps_, error);
      report(first + at);
    }
    return error;
  }

  void write(double* weights) { trainer_->write(weights); }

 private:
  void report(Index steps_done) {
    if (!job_.plan.on_progress) return;
    const auto now = std::chrono::steady_clock::now();
    if (now - reported_ < std::chrono::milliseconds(100)) return;
    reported_ = now;
    job_.plan.on_progress(steps_done);
  }

  const OnlineJob& job_;
  std::unique_ptr<OnlineTrainer> trainer_;
  Index steps_per_report_;  // a few milliseconds' worth
  std::vector<std::int32_t> order_;
  std::vector<Step> steps_;
  Index stage_ = 0;
  std::chrono::steady_clock::time_point reported_ = std::chrono::steady_clock::now();
};

}  // namespace

OnlineResult train_online(Device& device, CpuRows& rows, const CpuCodebook& start,
                          const OnlinePlan& plan, ThreadPool& pool) {
  Buffer<double> weights(start.grid.units() * rows.view.features);
  start.download(weights.data());
  OnlineResult result;
  if (plan.steps() > 0 && rows.view.count > 0) {
    const OnlineFrame frame = measure_frame(device, rows, start.grid, weights.data(), plan);
    const OnlineJob job{rows, start, plan, frame, pool};
    Run run(job);
    const Index epochs = divide_up(plan.steps(), rows.view.count);
    for (Index epoch = 0; epoch < epochs; ++epoch) {
      result.errors.push_back(run.epoch(epoch));
      if (plan.on_epoch || epoch + 1 == epochs) run.write(weights.data());
      if (plan.on_epoch) plan.on_epoch(plan.first_epoch + epoch, weights.data());
    }
  }
  result.codebook = device.upload(start.grid, start.space, weights.data());
  return result;
}

FLASHSOM_END_TARGET
