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
  constexpr Index kMost = Index{1} << 60;
  if (plan.first_epoch < 0 || plan.first_epoch > kMost || plan.steps() > kMost) {
    throw std::invalid_argument("The number of steps or the first epoch is out of range.");
  }
  Index previous = 0;
  for (std::size_t stage = 0; stage < plan.ends.size(); ++stage) {
    if (plan.ends[stage] <= previous) throw std::invalid_argument("Stage ends must rise.");
    previous = plan.ends[stage];
    check_sigma(plan.sigmas[stage]);
    if (std::isnan(plan.rates[stage]) || plan.rates[stage] < 0 || plan.rates[stage] > 1) {
      throw std::invalid_argument("learning_rate must be between 0 and 1.");
    }
  }
}

void epoch_order(const OnlinePlan& plan, Index epoch, std::vector<std::int32_t>& order,
                 const std::function<void()>& poll) {
  std::iota(order.begin(), order.end(), 0);
  if (!plan.shuffle) return;
  Random random(plan.seed, static_cast<std::uint64_t>(plan.first_epoch) + epoch);
  for (Index left = std::ssize(order); left > 1; --left) {
    std::swap(order[left - 1], order[random.below(left)]);
    if (left % (1 << 20) == 0 && poll) poll();
  }
}

}  // namespace flashsom
