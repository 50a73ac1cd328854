#include "cpu/online/trainer.hpp"

FLASHSOM_BEGIN_TARGET

void OnlineTrainer::train(std::span<const Step> steps, ErrorTotal& error) {
  while (!steps.empty()) {
    std::size_t done = 0;
    workers_.run([this, steps, &done, &error](ShardedWorkers::Worker& worker) {
      const LoadableRows source(job_.rows.view, job_.rows.padded.width);
      ErrorTotal total = worker.first == 0 ? error : ErrorTotal();
      std::vector<Step> block;
      std::size_t at = 0;
      for (; at < steps.size() && worker.carries_on(); block.clear()) {
        for (; at < steps.size() && std::ssize(block) < block_; ++at) {
          source.prefetch(steps[std::min(at + block_, steps.size() - 1)].row);
          if (!take(worker.first, steps[at].row, std::ssize(block))) continue;
          block.push_back(steps[at]);
          total.weight += steps[at].weight;
        }
        total.distance += train_block(worker, block) / job_.frame.scale;
      }
      if (worker.first != 0) return;
      done = at;
      error = total;
    });
    steps = steps.subspan(done);
  }
}

FLASHSOM_END_TARGET
