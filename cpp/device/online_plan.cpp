#include "device/online_plan.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "device/random.hpp"

namespace flashsom {

void check_plan(const OnlinePlan& plan) {
  if (plan.sigmas.size() != plan.ends.size() || plan.rates.size() != plan.ends.size()) {
    throw std::invalid_argument("Each stage needs an end, a sigma and a learning rate.");
  }
  Index previous = 0;
  for (std::size_t stage = 0; stage < plan.ends.size(); ++stage) {
    if (plan.ends[stage] <= previous) throw std::invalid_argument("Stage ends must rise.");
    previous = plan.ends[stage];
    if (!std::isfinite(plan.sigmas[stage]) || plan.sigmas[stage] < 0) {
      throw std::invalid_argument("sigma must be finite and not negative.");
    }
    if (std::isnan(plan.rates[stage]) || plan.rates[stage] < 0 || plan.rates[stage] > 1) {
      throw std::invalid_argument("learning_rate must be between 0 and 1.");
    }
  }
}

void epoch_order(const OnlinePlan& plan, Index epoch, std::vector<std::int32_t>& order) {
  std::iota(order.begin(), order.end(), 0);
  if (!plan.shuffle) return;
  Random random(plan.seed, static_cast<std::uint64_t>(plan.first_epoch) + epoch);
  for (Index left = std::ssize(order); left > 1; --left) {
    std::swap(order[left - 1], order[random.below(left)]);
  }
}

}  // namespace flashsom
