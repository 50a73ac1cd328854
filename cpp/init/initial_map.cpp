#include "init/initial_map.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "device/random.hpp"
#include "init/corners.hpp"
#include "init/imputed_rows.hpp"
#include "init/pca/principal_axes.hpp"
#include "init/sampling.hpp"
#include "init/ties.hpp"

namespace flashsom {
namespace {

// Online epochs take their streams from zero upwards.
constexpr std::uint64_t kFirstStream = std::uint64_t{1} << 63U;

// A unit's place along one side of the map.
struct Place {
  int index;
  int count;

  // From 0 at the first unit to 1 at the last. A lone unit is in the middle.
  double share() const { return count == 1 ? 0.5 : index / (count - 1.0); }
  // The middle of its part, where [0, 1] is cut into `count` parts.
  double middle() const { return (index + 0.5) / count; }
};

// `fill(down, across, weights)` writes one unit. Only its row and column count, so the lattice and
// the boundary change nothing.
template <class Fill>
std::vector<double> lay_out(const ImputedRows& data, const Grid& grid, Fill fill) {
  std::vector<double> weights(grid.units() * data.features());
  for (int unit = 0; unit < grid.units(); ++unit) {
    fill(Place{unit / grid.cols, grid.rows}, Place{unit % grid.cols, grid.cols},
         &weights[unit * data.features()]);
  }
  return weights;
}

// On a square map, the side that runs across comes first.
std::array<Place, 2> longer_first(Place down, Place across) {
  return down.count > across.count ? std::array{down, across} : std::array{across, down};
}

std::vector<double> pca_map(const ImputedRows& data, const Grid& grid) {
  const auto axes = principal_axes(data);
  return lay_out(data, grid, [&](Place down, Place across, double* unit) {
    const auto places = longer_first(down, across);
    const double first = 2 * places[0].share() - 1;
    const double second = 2 * places[1].share() - 1;
    for (Index f = 0; f < data.features(); ++f) {
      unit[f] = data.mean[f] + (first * axes[0].step[f] + second * axes[1].step[f]);
    }
  });
}

// Row 0 is the top of the map. std::lerp is exact at its ends, and between equal values.
std::vector<double> corner_map(const ImputedRows& data, const Grid& grid) {
  Corners corners = find_corners(data);
  if (grid.rows == 1) {
    corners.upper_left = corners.lower_left;
    corners.lower_right = corners.upper_right;
  } else if (grid.cols == 1) {
    corners.upper_left = corners.upper_right;
    corners.lower_right = corners.lower_left;
  }
  return lay_out(data, grid, [&](Place down, Place across, double* unit) {
    for (Index f = 0; f < data.features(); ++f) {
      unit[f] = std::lerp(std::lerp(corners.upper_left[f], corners.lower_left[f], down.share()),
                          std::lerp(corners.upper_right[f], corners.lower_right[f], down.share()),
                          across.share());
    }
  });
}

std::vector<double> grid_map(const ImputedRows& data, const Grid& grid) {
  std::vector<double> widths(data.features());
  for (const Index f : data.varying) widths[f] = data.half_width(f);
  const Index widest = first_largest(widths);
  widths[widest] = -1;
  const Index next = first_largest(widths);
  return lay_out(data, grid, [&](Place down, Place across, double* unit) {
    const auto places = longer_first(down, across);
    for (Index f = 0; f < data.features(); ++f) {
      unit[f] = std::midpoint(data.low[f], data.high[f]);
    }
    unit[next] = std::lerp(data.low[next], data.high[next], places[1].middle());
    unit[widest] = std::lerp(data.low[widest], data.high[widest], places[0].middle());
  });
}

// The Box–Muller transform.
double standard_normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

// Even trials are uniform and odd ones Gaussian. Constant columns use no random numbers, so they
// have no effect on the others.
std::vector<double> trial_map(const ImputedRows& data, const Grid& grid, std::uint64_t seed,
                              int trial) {
  Random random(seed, kFirstStream + trial);
  return lay_out(data, grid, [&](Place /*down*/, Place /*across*/, double* unit) {
    std::ranges::copy(data.mean, unit);
    for (const Index f : data.varying) {
      unit[f] = trial % 2 == 0 ? std::lerp(data.low[f], data.high[f], random.uniform())
                               : data.mean[f] + data.deviation[f] * standard_normal(random);
    }
  });
}

// The first two trials are the uniform and Gaussian maps of this seed, so the best is never worse.
std::vector<double> best_trial(const ImputedRows& data, const Grid& grid, std::uint64_t seed,
                               int trials) {
  if (trials < 1) throw std::invalid_argument("n_trials must be at least 1.");
  std::vector<double> best;
  double least = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<double> weights = trial_map(data, grid, seed, trial);
    const auto codebook = data.device.upload(grid, data.rows.space, weights.data());
    const double error = data.device.sum_by_winner(data.rows, *codebook)->error.distance;
    if (trial == 0 || error < least) {
      least = error;
      best = std::move(weights);
    }
  }
  return best;
}

std::vector<double> complete_map(const ImputedRows& data, const Grid& grid, Init init,
                                 std::uint64_t seed, int trials) {
  switch (init) {
    case Init::kPca:
      return pca_map(data, grid);
    case Init::kCorners:
      return corner_map(data, grid);
    case Init::kUniform:
      return trial_map(data, grid, seed, 0);
    case Init::kGaussian:
      return trial_map(data, grid, seed, 1);
    case Init::kTrials:
      return best_trial(data, grid, seed, trials);
    case Init::kGrid:
      return grid_map(data, grid);
    case Init::kSamples:
      break;
  }
  Random random(seed, kFirstStream);
  return data.points(random_rows(data, grid.units(), random));
}

}  // namespace

std::vector<double> initial_map(Device& device, Rows& rows, const Summary& summary,
                                const Grid& grid, Init init, std::uint64_t seed, int trials) {
  const ImputedRows data(device, rows, summary);
  std::vector<double> weights = complete_map(data, grid, init, seed, trials);
  for (auto unit = weights.begin(); unit != weights.end(); unit += data.features()) {
    for (Index f = 0; f < data.features(); ++f) {
      if (data.factor(f) == 0) unit[f] = NAN;
    }
  }
  return weights;
}

std::array<double, 2> main_spreads(Device& device, Rows& rows, const Summary& summary) {
  const auto axes = principal_axes(ImputedRows(device, rows, summary));
  return {axes[0].spread, axes[1].spread};
}

}  // namespace flashsom
