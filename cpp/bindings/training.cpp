// The Device methods that start and train a map.
#include <algorithm>

#include "bindings/bindings.hpp"
#include "bindings/names.hpp"

namespace flashsom {
namespace {

using namespace py::literals;

void check_summary(const HeldRows& held, const Summary& summary) {
  require(std::ssize(summary.weight) == held.rows->view.features,
          "The rows and the summary differ in width.");
  require(held.rows->view.count > 0 && summary.total_weight > 0, "No row takes part.");
}

Array<double> start_map(Device& device, HeldRows& held, const Summary& summary, const Grid& grid,
                        const std::string& name, std::uint64_t seed, int trials) {
  const Init init = kInits.parse(name);
  check_summary(held, summary);
  require(trials >= 1, "n_trials must be at least 1.");
  std::vector<double> weights;
  {
    const Working working(held);
    weights = initial_map(device, *held.rows, summary, grid, init, seed, trials);
  }
  return Array<double>({Index{grid.rows}, Index{grid.cols}, held.rows->view.features},
                       weights.data());
}

std::pair<double, double> spreads(Device& device, HeldRows& held, const Summary& summary) {
  check_summary(held, summary);
  const Working working(held);
  const auto both = main_spreads(device, *held.rows, summary);
  return {both[0], both[1]};
}

std::shared_ptr<Sums> upload_sums(Device& device, const Array<double>& totals,
                                  const Array<double>& mass) {
  require(totals.ndim() == 2 && mass.ndim() == 2 && mass.shape(0) == totals.shape(0) &&
              (mass.shape(1) == 1 || mass.shape(1) == totals.shape(1)),
          "Expected totals (units, features), and mass (units, 1) or (units, features).");
  const WithoutGil release;
  return device.upload_sums(totals.shape(0), totals.shape(1), totals.data(), mass.data(),
                            mass.shape(1) != 1);
}

std::shared_ptr<Sums> sum_by_winner(Device& device, HeldRows& held, const Codebook& codebook) {
  check_search(held, codebook);
  const Working working(held);
  return device.sum_by_winner(*held.rows, codebook);
}

std::shared_ptr<Codebook> smooth(Device& device, const Sums& sums, const Codebook& previous,
                                 const std::string& name, double sigma) {
  const Neighborhood neighborhood = kNeighborhoods.parse(name);
  check_sigma(sigma);
  require(sums.units == previous.grid.units() && sums.features == previous.space->features(),
          "The sums and the codebook differ in shape.");
  const WithoutGil release;
  return device.smooth(sums, previous, neighborhood, sigma);
}

py::tuple train_online(Device& device, HeldRows& held, const Codebook& start,
                       const std::string& neighborhood, const Array<Index>& ends,
                       const Array<double>& sigmas, const Array<double>& rates, bool shuffle,
                       std::uint64_t seed, Index first_epoch, const std::string& trainer,
                       const py::object& on_epoch, const py::object& on_progress) {
  check_search(held, start);
  require(held.rows->view.count > 0, "Online training needs at least one row.");
  OnlinePlan plan;
  plan.neighborhood = kNeighborhoods.parse(neighborhood);
  plan.ends = to_vector(ends);
  plan.sigmas = to_vector(sigmas);
  plan.rates = to_vector(rates);
  plan.shuffle = shuffle;
  plan.seed = seed;
  plan.first_epoch = first_epoch;
  plan.trainer = kTrainers.parse(trainer);
  check_plan(plan);
  if (!on_epoch.is_none()) {
    plan.on_epoch = [&](Index epoch, const double* weights) {
      const py::gil_scoped_acquire gil;
      on_epoch(epoch, Array<double>(
                          {Index{start.grid.rows}, Index{start.grid.cols}, start.space->features()},
                          weights));
    };
  }
  if (!on_progress.is_none()) {
    plan.on_progress = [&](Index steps) {
      const py::gil_scoped_acquire gil;
      on_progress(steps);
    };
  }
  OnlineResult result;
  {
    const Working working(held);
    result = device.train_online(*held.rows, start, plan);
  }
  Array<double> errors({Index{std::ssize(result.errors)}, Index{2}});
  double* out = errors.mutable_data();
  for (const ErrorTotal& error : result.errors) {
    *out++ = error.distance;
    *out++ = error.weight;
  }
  return py::make_tuple(result.codebook, errors);
}

Array<std::int32_t> shuffled_order(Index count, std::uint64_t seed, Index epoch) {
  require(count >= 0 && count <= kMaxHeldRows, "The number of rows is out of range.");
  OnlinePlan plan;
  plan.seed = seed;
  std::vector<std::int32_t> order(count);
  epoch_order(plan, epoch, order);
  return Array<std::int32_t>(count, order.data());
}

}  // namespace

void bind_training(py::module_& module, DeviceClass& device) {
  module.def("epoch_order", shuffled_order, "count"_a, "seed"_a, "epoch"_a);
  device
      .def("initial_map", start_map, "rows"_a, "summary"_a, "grid"_a, "init"_a, "seed"_a,
           "trials"_a = 16)
      .def("main_spreads", spreads, "rows"_a, "summary"_a)
      .def("upload_sums", upload_sums, "totals"_a, "mass"_a)
      .def("sum_by_winner", sum_by_winner, "rows"_a, "codebook"_a)
      .def("smooth", smooth, "sums"_a, "previous"_a, "neighborhood"_a, "sigma"_a)
      .def("train_online", train_online, "rows"_a, "start"_a, "neighborhood"_a, "ends"_a,
           "sigmas"_a, "rates"_a, py::kw_only(), "shuffle"_a = true, "seed"_a = 0,
           "first_epoch"_a = 0, "trainer"_a = "cheapest", "on_epoch"_a = py::none(),
           "on_progress"_a = py::none());
}

}  // namespace flashsom
