// What an online run does, in terms that every device shares.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "map/neighborhood.hpp"
#include "map/types.hpp"

namespace flashsom {

enum class TrainerKind : std::uint8_t { kCheapest, kDirect, kTable };

// Step s takes row epoch_order(s / n)[s % n], and the σ and rate of the first stage whose end is
// above s. A row that takes no part, or has no weight, uses its step and changes nothing.
struct OnlinePlan {
  Neighborhood neighborhood = Neighborhood::kGaussian;
  std::vector<Index> ends;  // rising; the last is the number of steps
  std::vector<double> sigmas;
  std::vector<double> rates;
  bool shuffle = true;
  std::uint64_t seed = 0;
  Index first_epoch = 0;                         // the number of this run's first epoch
  TrainerKind trainer = TrainerKind::kCheapest;  // kTable is a wish: it is not right for all data
  // Both are optional, are called on the calling thread, and have no effect on the result.
  std::function<void(Index epoch, const double* weights)> on_epoch;  // also after a part epoch
  std::function<void(Index steps_done)> on_progress;                 // a few times a second

  Index steps() const { return ends.empty() ? 0 : ends.back(); }
};

// Throws std::invalid_argument unless the stages rise, σ ≥ 0 and the rates are in [0, 1].
void check_plan(const OnlinePlan& plan);

// Fills `order`, whose size is the number of rows, for an epoch counted from this run's start.
void epoch_order(const OnlinePlan& plan, Index epoch, std::vector<std::int32_t>& order,
                 const std::function<void()>& poll = nullptr);

}  // namespace flashsom
