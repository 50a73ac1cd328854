// The two online trainers, as the loop over windows of steps sees them.
#pragma once

#include "batch/pulls.hpp"
#include "device/online_frame.hpp"
#include "rows/gpu_rows.hpp"

namespace flashsom::gpu {

// Steps that one launch runs. Where windows are cut has no effect on the result.
struct Window {
  std::vector<Index> rows;
  std::vector<int> stage_of_step;
  std::vector<PullStage> stages;
};

struct OnlineRun {
  const Job& job;
  GpuRows& rows;
  Grid grid;
  Neighborhood neighborhood;
  double negligible;  // pulls below this are skipped
  Buffer<double> centre;
  Buffer<double> multipliers;
};

// Weights and distances are in the coordinates of the OnlineFrame.
class OnlineTrainer : public Handle {
 public:
  // Gives each step's weight · distance, and weight.
  virtual std::vector<ErrorTotal> run(const Window& window) = 0;
  virtual std::vector<double> weights() const = 0;
  // The most that one step can cost, in the measure of kExactWorkPerPause.
  virtual Index step_work() const = 0;
};

std::unique_ptr<OnlineTrainer> make_direct_trainer(const OnlineRun& run,
                                                   const std::vector<double>& weights,
                                                   Precision precision);

// For the Euclidean metric and complete rows, all of which make one block.
inline constexpr Index kMostTableRows = 512;
inline constexpr Index kMostTableUnits = 2048;
std::unique_ptr<OnlineTrainer> make_table_trainer(const OnlineRun& run,
                                                  const std::vector<double>& weights);

}  // namespace flashsom::gpu
