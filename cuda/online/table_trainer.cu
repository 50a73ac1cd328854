// The table trainer, for a few wide rows. When w moves a share h towards x, then for any row y
//   ‖w' - y‖² = (1 - h) ‖w - y‖² + h ‖x - y‖² - h (1 - h) ‖w - x‖²
// so one block keeps the distances from every unit to every row without touching a feature. Each
// unit is kept as coefficients of the rows and of its first self.
#include <numeric>

#include "online/step.cuh"
#include "online/trainer.hpp"
#include "rows/prepared.hpp"

namespace flashsom::gpu {
namespace {

struct Tables {
  Grid grid;
  int rows;
  double* distances;      // units × rows, squared
  const double* between;  // rows × rows, squared
  double* coefficients;   // units × (rows + 1)
};

// A lane group to each pair. NaN stands for a feature that is left out, or a row that takes no
// part.
__global__ void fill_table(const double* a, const double* b, Index pairs, int b_count,
                           Index features, double* out) {
  const Index pair = Group::item();
  if (pair >= pairs) return;
  double sum = 0;
  for (Index f = Group::lane(); f < features; f += Group::kLanes) {
    const double t = a[pair / b_count * features + f] - b[pair % b_count * features + f];
    if (!std::isnan(t)) sum = Euclidean::add(sum, t);
  }
  sum = Group::sum(sum);
  if (Group::lane() == 0) out[pair] = sum;
}

// Moves a unit by `share` towards a row that was at `distance` from it. The warp's lanes share out
// the unit's entries, and load several before they store any.
__device__ void move_unit(const Tables& tables, int unit, int row, double share, double distance) {
  constexpr int kAhead = 4;
  const int rows = tables.rows;
  double* coefficients = tables.coefficients + unit * (rows + 1);
  double* entries = tables.distances + unit * rows;
  for (int first = Warp::lane(); first <= rows; first += kAhead * kWarp) {
    double coefficient[kAhead] = {};
    double entry[kAhead] = {};
    double between[kAhead] = {};
    FLASHSOM_UNROLL
    for (int i = 0; i < kAhead; ++i) {
      const int other = first + i * kWarp;
      if (other <= rows) coefficient[i] = coefficients[other];
      if (other < rows) entry[i] = entries[other];
      if (other < rows) between[i] = tables.between[row * rows + other];
    }
    FLASHSOM_UNROLL
    for (int i = 0; i < kAhead; ++i) {
      const int other = first + i * kWarp;
      const double kept = 1 - share;
      const double squared = kept * (entry[i] - share * distance) + share * between[i];
      if (other <= rows) coefficients[other] = kept * coefficient[i] + (other == row ? share : 0);
      if (other < rows) entries[other] = fmax(0.0, squared);
    }
  }
}

// One block. Each warp owns some units, a lane to each in a round, so a step needs only the barrier
// at which the winner is agreed. Neighbours belong to different warps, which move them side by
// side.
__global__ void __launch_bounds__(kOnlineThreads, 1)
    run_table(Tables tables, int steps, const Index* order, const int* stage_of_step,
              const RowShare* shares, const double* all_pulls, ErrorTotal* errors) {
  constexpr int kRounds = kMostTableUnits / kOnlineThreads;
  auto* warp_bests = static_cast<NearestUnit<double>*>(shared_memory());
  const Grid& grid = tables.grid;
  const int threads = static_cast<int>(blockDim.x);
  const auto unit_of = [&](int round, int lane) {
    return round * threads + lane * (threads / kWarp) + static_cast<int>(threadIdx.x / kWarp);
  };
  Place places[kRounds];
  FLASHSOM_UNROLL
  for (int round = 0; round < kRounds; ++round) {
    places[round] = place_of(grid, unit_of(round, Warp::lane()));
  }
  int turn = 0;
  for (int step = 0; step < steps; ++step) {
    const int row = static_cast<int>(order[step]);
    const double* pulls = all_pulls + stage_of_step[step] * pull_entries(grid);
    const double weight = shares[row].weight;
    double distances[kRounds];
    NearestUnit<double> best;
    FLASHSOM_UNROLL
    for (int round = 0; round < kRounds; ++round) {
      const int unit = unit_of(round, Warp::lane());
      distances[round] = unit < grid.units() ? tables.distances[unit * tables.rows + row] : NAN;
      // fmin makes NaN infinite, so that even weights which have overflowed give a winner.
      if (unit < grid.units()) best.keep_nearer({fmin(distances[round], double{INFINITY}), unit});
    }
    if (weight == 0) continue;
    turn ^= 1;
    best = best_in_block(best, warp_bests + turn * kOnlineWarps);

    const Place winner = place_of(grid, best.unit);
    FLASHSOM_UNROLL
    for (int round = 0; round < kRounds; ++round) {
      if (round * threads >= grid.units()) break;
      double share = 0;
      if (unit_of(round, Warp::lane()) < grid.units()) {
        share = weighted_step(pulls[pull_entry(grid, winner, places[round])], weight);
      }
      for (unsigned moved = Warp::lanes_where(share != 0); moved != 0; moved &= moved - 1) {
        const int lane = __ffs(static_cast<int>(moved)) - 1;
        move_unit(tables, unit_of(round, lane), row, Warp::of_lane(lane, share),
                  Warp::of_lane(lane, distances[round]));
      }
    }
    if (threadIdx.x == 0) errors[step] = {weight * sqrt(best.distance), weight};
    __syncwarp();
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

class TableTrainer : public OnlineTrainer {
 public:
  TableTrainer(const OnlineRun& run, const std::vector<double>& weights)
      : run_(run), gpu_(run.job.gpu), features_(run.rows.view.features), start_(gpu_, weights) {
    const int count = static_cast<int>(run.rows.view.count);
    const Index units = run.grid.units();
    std::vector<Index> all(count);
    std::iota(all.begin(), all.end(), 0);
    rows_ = prepare_rows<double>(run.job, run.rows, all, run.centre.data(), run.multipliers.data());
    const auto distances_to_rows = [&](const double* from, Index from_count) {
      Buffer<double> table(gpu_, from_count * count);
      launch(gpu_, groups_for(from_count * count), fill_table, from, rows_.values.data(),
             from_count * count, count, features_, table.data());
      run.job.pause();
      return table;
    };
    distances_ = distances_to_rows(start_.data(), units);
    between_ = distances_to_rows(rows_.values.data(), count);
    std::vector<double> coefficients(units * (count + 1));
    for (Index unit = 0; unit < units; ++unit) coefficients[unit * (count + 1) + count] = 1;
    coefficients_ = Buffer<double>(gpu_, coefficients);
    tables_ = {run.grid, count, distances_.data(), between_.data(), coefficients_.data()};
  }

  std::vector<ErrorTotal> run(const Window& window) override {
    const auto steps = static_cast<int>(window.rows.size());
    const Buffer<Index> order(gpu_, window.rows);
    const Buffer<int> stage_of_step(gpu_, window.stage_of_step);
    const auto pulls =
        tabulate_pulls<double>(gpu_, run_.grid, run_.neighborhood, window.stages, run_.negligible);
    const Buffer<ErrorTotal> errors(gpu_, steps);
    errors.set_bytes(0);
    const Index units = run_.grid.units();
    const Index threads = std::min<Index>(kOnlineThreads, round_up(units, kWarp));
    const Index shared_bytes = 2 * kOnlineWarps * sizeof(NearestUnit<double>);
    launch(gpu_, {1, static_cast<int>(threads), shared_bytes}, run_table, tables_, steps,
           order.data(), stage_of_step.data(), rows_.shares.data(), pulls.data(), errors.data());
    return errors.download();
  }

  std::vector<double> weights() const override {
    const Index cells = run_.grid.units() * features_;
    const Buffer<double> out(gpu_, cells);
    launch(gpu_, threads_for(cells), combine_rows, tables_, rows_.values.data(), start_.data(),
           features_, out.data());
    return out.download();
  }

  // A wide neighbourhood mends the whole table, and one block is a small part of the GPU.
  Index step_work() const override { return Index{32} * run_.grid.units() * (tables_.rows + 1); }

 private:
  const OnlineRun& run_;
  Gpu& gpu_;
  Index features_;
  Buffer<double> start_;
  PreparedRows<double> rows_;
  Buffer<double> distances_;
  Buffer<double> between_;
  Buffer<double> coefficients_;
  Tables tables_{};
};

}  // namespace

std::unique_ptr<OnlineTrainer> make_table_trainer(const OnlineRun& run,
                                                  const std::vector<double>& weights) {
  return std::make_unique<TableTrainer>(run, weights);
}

}  // namespace flashsom::gpu
