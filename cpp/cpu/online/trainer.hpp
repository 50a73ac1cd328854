// A way to take online steps. Each gives what the sequential rule gives.
#pragma once

#include <span>

#include "cpu/online/online_map.hpp"

FLASHSOM_BEGIN_TARGET

class OnlineTrainer : public Handle {
 public:
  // Takes the steps block by block. Every worker reads the rows for itself, which is
  // quicker than fetching them from another's cache.
  void train(std::span<const Step> steps, ErrorTotal& error);
  // Units × features, in the data's units.
  virtual void write(double* weights) = 0;

 protected:
  // `step_cost` is in float32 multiply-adds, and `block` is how many steps it takes at once.
  OnlineTrainer(const OnlineJob& job, double step_cost, Index groups, Index block)
      : job_(job), block_(block), workers_(job.pool, step_cost, groups / 2) {}

  // Has a worker read the row of a block's step. False for a row that takes no part.
  virtual bool take(int worker, Index row, Index slot) = 0;
  // Returns Σ weight · distance to the winner, in the frame.
  virtual double train_block(ShardedWorkers::Worker& worker, std::span<const Step> steps) = 0;

  const OnlineJob& job_;
  const Index block_;
  ShardedWorkers workers_;
};

std::unique_ptr<OnlineTrainer> direct_trainer(const OnlineJob& job, Precision precision);
// For the Euclidean metric on complete rows. `block` is a multiple of kBlock.
std::unique_ptr<OnlineTrainer> table_trainer(const OnlineJob& job, Precision precision,
                                             Index block);
// The same for few rows that are very wide: after the start, no step looks at a feature.
std::unique_ptr<OnlineTrainer> whole_table_trainer(const OnlineJob& job, Index block);

FLASHSOM_END_TARGET
