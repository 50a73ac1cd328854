// The table form, for a few wide rows. When w moves a share h towards x, then for any row y
//   ‖w' - y‖² = (1 - h) ‖w - y‖² + h ‖x - y‖² - h (1 - h) ‖w - x‖²
// so one block keeps the distances from every unit to every row without touching a feature. Each
// unit is kept as coefficients of the rows and of its first self.
#include <numeric>

#include "distance.cuh"
#include "online_form.hpp"
#include "online_step.cuh"
#include "prepared.hpp"

namespace flashsom::gpu {
namespace {

struct Tables {
  Grid grid;
  int rows;
  double* distances;      // units × rows, squared
  const double* between;  // rows × rows, squared
  double* coefficients;   // units × (rows + 1)
};

struct Touch {
  double share;
  double distance;  // to the step's row, before the step
  int unit;
};

struct TableShared {
  Contender<double> warp_bests[kOnlineWarps];
  int touched;
  Touch touches[kMostTableUnits];
};

// A team to each pair. NaN stands for a feature that is left out, or a row that takes no part.
__global__ void fill_table(const double* a, const double* b, Index pairs, int b_count,
                           Index features, double* out) {
  const Index pair = Team::item();
  if (pair >= pairs) return;
  double sum = 0;
  for (Index f = Team::lane(); f < features; f += Team::kLanes) {
    const double t = a[pair / b_count * features + f] - b[pair % b_count * features + f];
    if (!std::isnan(t)) sum += t * t;
  }
  sum = Team::sum(sum);
  if (Team::lane() == 0) out[pair] = sum;
}

// One block. Threads share out the units to find the winner and list those that it moves, and then,
// past a barrier, the entries of the listed units.
__global__ void __launch_bounds__(kOnlineThreads, 1)
    run_table(Tables tables, int steps, const Index* order, const int* stage_of_step,
              const RowShare* shares, const double* all_pulls, ErrorTotal* errors) {
  auto& shared = *static_cast<TableShared*>(shared_memory());
  const Grid& grid = tables.grid;
  const int thread = static_cast<int>(threadIdx.x);
  const int threads = static_cast<int>(blockDim.x);
  const int rows = tables.rows;
  for (int step = 0; step < steps; ++step) {
    const int row = static_cast<int>(order[step]);
    const double weight = shares[row].weight;
    if (weight == 0) continue;
    if (thread == 0) shared.touched = 0;
    Contender<double> best;
    for (int unit = thread; unit < grid.units(); unit += threads) {
      best.meet({fmin(tables.distances[unit * rows + row], static_cast<double>(INFINITY)), unit});
    }
    best = best_in_block(best, shared.warp_bests);
    if (thread == 0) errors[step] = {weight * sqrt(best.distance), weight};

    // Units are mended apart from each other, so the order of this list changes nothing.
    const double* pulls = all_pulls + stage_of_step[step] * pull_entries(grid);
    const Place winner = place_of(grid, best.unit);
    for (int unit = thread; unit < grid.units(); unit += threads) {
      const double share =
          weighted_step(pulls[pull_entry(grid, winner, place_of(grid, unit))], weight);
      if (share == 0) continue;
      shared.touches[atomicAdd(&shared.touched, 1)] = {share, tables.distances[unit * rows + row],
                                                       unit};
    }
    __syncthreads();

    for (int item = thread; item < shared.touched * (rows + 1); item += threads) {
      const auto [share, distance, unit] = shared.touches[item / (rows + 1)];
      const int other = item % (rows + 1);
      double& coefficient = tables.coefficients[unit * (rows + 1) + other];
      coefficient = (1 - share) * coefficient + (other == row ? share : 0);
      if (other == rows) continue;
      double& entry = tables.distances[unit * rows + other];
      entry = fmax(0.0, (1 - share) * (entry - share * distance) +
                            share * tables.between[row * rows + other]);
    }
    __syncthreads();
  }
}

// A thread to each feature of each unit.
__global__ void combine_rows(Tables tables, const double* rows, const double* start, Index features,
                             double* out) {
  const Index item = thread_item();
  if (item >= tables.grid.units() * features) return;
  const double* coefficients = tables.coefficients + item / features * (tables.rows + 1);
  double sum = coefficients[tables.rows] * start[item];
  for (int row = 0; row < tables.rows; ++row) {
    if (coefficients[row] != 0) sum += coefficients[row] * rows[row * features + item % features];
  }
  out[item] = sum;
}

class TableForm : public Form {
 public:
  TableForm(const OnlineRun& run, const std::vector<double>& weights)
      : run_(run), card_(run.job.card), features_(run.rows.view.features), start_(card_, weights) {
    const int count = static_cast<int>(run.rows.view.count);
    const Index units = run.grid.units();
    std::vector<Index> all(count);
    std::iota(all.begin(), all.end(), 0);
    rows_ = prepare_rows<double>(run.job, run.rows, all, run.centre.data(), run.multipliers.data());
    const auto distances_to_rows = [&](const double* from, Index from_count) {
      Buffer<double> table(card_, from_count * count);
      launch(card_, teams_for(from_count * count), fill_table, from, rows_.values.data(),
             from_count * count, count, features_, table.data());
      run.job.pause();
      return table;
    };
    distances_ = distances_to_rows(start_.data(), units);
    between_ = distances_to_rows(rows_.values.data(), count);
    std::vector<double> coefficients(units * (count + 1));
    for (Index unit = 0; unit < units; ++unit) coefficients[unit * (count + 1) + count] = 1;
    coefficients_ = Buffer<double>(card_, coefficients);
    tables_ = {run.grid, count, distances_.data(), between_.data(), coefficients_.data()};
  }

  std::vector<ErrorTotal> run(const Window& window) override {
    const auto steps = static_cast<int>(window.rows.size());
    const Buffer<Index> order(card_, window.rows);
    const Buffer<int> stage_of_step(card_, window.stage_of_step);
    const auto pulls =
        tabulate_pulls<double>(card_, run_.grid, run_.neighborhood, window.stages, run_.negligible);
    const Buffer<ErrorTotal> errors(card_, steps);
    errors.set_bytes(0);
    const Index units = run_.grid.units();
    const Index threads = std::min<Index>(kOnlineThreads, round_up(units, kWarp));
    const Index shared_bytes = offsetof(TableShared, touches) + units * sizeof(Touch);
    launch(card_, {1, static_cast<int>(threads), shared_bytes}, run_table, tables_, steps,
           order.data(), stage_of_step.data(), rows_.shares.data(), pulls.data(), errors.data());
    return errors.download();
  }

  std::vector<double> weights() const override {
    const Index cells = run_.grid.units() * features_;
    const Buffer<double> out(card_, cells);
    launch(card_, threads_for(cells), combine_rows, tables_, rows_.values.data(), start_.data(),
           features_, out.data());
    return out.download();
  }

  // A wide neighbourhood mends the whole table, and one block is a small part of the card.
  Index step_work() const override { return Index{32} * run_.grid.units() * (tables_.rows + 1); }

 private:
  const OnlineRun& run_;
  Card& card_;
  Index features_;
  Buffer<double> start_;
  PreparedRows<double> rows_;
  Buffer<double> distances_;
  Buffer<double> between_;
  Buffer<double> coefficients_;
  Tables tables_{};
};

}  // namespace

// Every supported card gives a block this much.
static_assert(sizeof(TableShared) <= 64 << 10);

std::unique_ptr<Form> make_table_form(const OnlineRun& run, const std::vector<double>& weights) {
  return std::make_unique<TableForm>(run, weights);
}

}  // namespace flashsom::gpu
