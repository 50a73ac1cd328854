#include "reference/definitions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace flashsom::reference {
namespace {

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The squared offsets across and down, to the nearest copy of b where the map is tiled.
std::pair<double, double> squared_offsets(const Grid& grid, int a, int b) {
  const bool hexagonal = grid.lattice == Lattice::kHexagonal;
  const auto x = [&](int unit) {
    return unit % grid.cols + (hexagonal && unit / grid.cols % 2 == 1 ? 0.5 : 0.0);
  };
  double across = std::abs(x(a) - x(b));
  double down = std::abs(a / grid.cols - b / grid.cols);
  if (grid.boundary != Boundary::kPlanar) across = std::min(across, grid.cols - across);
  if (grid.boundary == Boundary::kTorus) down = std::min(down, grid.rows - down);
  return {across * across, down * down * (hexagonal ? 0.75 : 1.0)};
}

std::vector<Index> observed(const Space& space, const Vector& row) {
  std::vector<Index> features;
  for (Index f = 0; f < space.features(); ++f) {
    if (space.factors[f] > 0 && !std::isnan(row[f])) features.push_back(f);
  }
  return features;
}

// These features in scaled space, centred for correlation, at length 1. Empty without a direction.
Vector direction(const Space& space, const Vector& values, const std::vector<Index>& features) {
  Vector scaled;
  for (const Index f : features) scaled.push_back(values[f] * space.factors[f]);
  if (scaled.empty()) return {};
  if (space.metric == Metric::kCorrelation) {
    if (std::ranges::min(scaled) == std::ranges::max(scaled)) return {};
    const double mean = std::accumulate(scaled.begin(), scaled.end(), 0.0) / std::ssize(scaled);
    for (double& value : scaled) value -= mean;
  }
  const double length = std::sqrt(dot(scaled, scaled));
  if (length == 0) return {};
  for (double& value : scaled) value /= length;
  return scaled;
}

double distance(const Space& space, const Vector& row, const std::vector<Index>& features,
                const Vector& unit) {
  double sum = 0;
  double squares = 0;
  double largest = 0;
  for (const Index f : features) {
    const double difference = std::abs(row[f] - unit[f]) * space.factors[f];
    sum += difference;
    squares += difference * difference;
    largest = std::max(largest, difference);
  }
  const double stretch = static_cast<double>(space.live) / std::ssize(features);
  if (space.metric == Metric::kEuclidean) return std::sqrt(squares * stretch);
  if (space.metric == Metric::kManhattan) return sum * stretch;
  if (space.metric == Metric::kChebyshev) return largest;
  throw std::logic_error("This metric needs a plain definition to be tested against.");
}

void step_online(const Problem& problem, const Grid& grid, const OnlinePlan& plan, Index step,
                 Index row, Table& units, ErrorTotal& error) {
  const double weight = problem.weight(row);
  if (weight == 0 || !takes_part(*problem.space, problem.rows[row])) return;
  const auto stage = std::ranges::upper_bound(plan.ends, step) - plan.ends.begin();
  const Vector to_units = distances(*problem.space, problem.rows[row], units);
  const auto winner = static_cast<int>(std::ranges::min_element(to_units) - to_units.begin());
  error.distance += weight * to_units[winner];
  error.weight += weight;
  const Vector x = prepared(*problem.space, problem.rows[row]);
  for (int unit = 0; unit < grid.units(); ++unit) {
    const double h = reference::pull(grid, unit, winner, plan.neighborhood, plan.sigmas[stage]);
    const double share = 1 - std::pow(1 - plan.rates[stage] * h, weight);
    for (std::size_t f = 0; f < x.size(); ++f) {
      if (!std::isnan(x[f])) units[unit][f] += share * (x[f] - units[unit][f]);
    }
  }
}

}  // namespace

double map_distance(const Grid& grid, int a, int b) {
  const auto [across, down] = squared_offsets(grid, a, b);
  return std::sqrt(across + down);
}

double pull(const Grid& grid, int a, int b, Neighborhood kind, double sigma) {
  const double apart = map_distance(grid, a, b);
  if (apart == 0) return 1;
  if (kind == Neighborhood::kTriangle) return std::max(0.0, 1 - apart / (sigma + 1));
  if (kind != Neighborhood::kGaussian && apart > sigma * (1 + 1e-13)) return 0;
  if (kind == Neighborhood::kBubble) return 1;
  const auto factor = [sigma](double squared) {
    const double value = squared == 0 ? 1 : std::exp(-squared / (2 * sigma * sigma));
    return value < 1e-100 ? 0 : value;
  };
  const auto [across, down] = squared_offsets(grid, a, b);
  return factor(across) * factor(down);
}

Vector prepared(const Space& space, const Vector& row) {
  const std::vector<Index> features = observed(space, row);
  Vector result(row.size(), NAN);
  if (!is_angular(space.metric)) {
    for (const Index f : features) result[f] = row[f];
    return result;
  }
  const Vector towards = direction(space, row, features);
  const double length = std::sqrt(static_cast<double>(features.size()) / space.live);
  for (std::size_t i = 0; i < towards.size(); ++i) {
    result[features[i]] = towards[i] * length / space.factors[features[i]];
  }
  return result;
}

bool takes_part(const Space& space, const Vector& row) {
  return !observed(space, prepared(space, row)).empty();
}

Vector distances(const Space& space, const Vector& row, const Table& units) {
  if (!takes_part(space, row)) return Vector(units.size(), NAN);
  const std::vector<Index> features = observed(space, row);
  const Vector x = is_angular(space.metric) ? direction(space, row, features) : Vector{};
  Vector result;
  for (const Vector& unit : units) {
    if (is_angular(space.metric)) {
      const Vector w = direction(space, unit, features);
      result.push_back(w.empty() ? 1 : std::max(0.0, 1 - dot(x, w)));
    } else {
      result.push_back(distance(space, row, features, unit));
    }
  }
  return result;
}

Summary summary(const Problem& problem) {
  Summary result = empty_summary(problem.recipe.features);
  std::vector<std::pair<Vector, double>> rows;
  for (Index row = 0; row < problem.recipe.rows; ++row) {
    if (problem.weight(row) == 0 || !takes_part(*problem.space, problem.rows[row])) continue;
    rows.emplace_back(prepared(*problem.space, problem.rows[row]), problem.weight(row));
    result.total_weight += problem.weight(row);
  }
  for (Index f = 0; f < problem.recipe.features; ++f) {
    for (const auto& [x, weight] : rows) {
      if (!std::isnan(x[f])) result.weight[f] += weight;
      result.minimum[f] = std::fmin(result.minimum[f], x[f]);
      result.maximum[f] = std::fmax(result.maximum[f], x[f]);
    }
    if (result.weight[f] == 0) continue;
    const auto average = [&](auto term) {
      double sum = 0;
      for (const auto& [x, weight] : rows) sum += std::isnan(x[f]) ? 0 : weight * term(x[f]);
      return sum / result.weight[f];
    };
    result.mean[f] = result.minimum[f] + average([&](double x) { return x - result.minimum[f]; });
    result.variance[f] = average([&](double x) { return std::pow(x - result.mean[f], 2); });
  }
  return result;
}

Vector scaled_offset(const Space& space, const Vector& row, const Vector& fill,
                     const Vector& point) {
  Vector t = prepared(space, row);
  for (Index f = 0; f < space.features(); ++f) {
    const double value = std::isnan(t[f]) ? fill[f] : t[f];
    t[f] = space.factors[f] == 0 ? 0 : (value - point[f]) * space.factors[f];
  }
  return t;
}

Table scatter(const Problem& problem, const Vector& mean) {
  Table matrix(mean.size(), Vector(mean.size()));
  for (Index row = 0; row < problem.recipe.rows; ++row) {
    const Vector t = scaled_offset(*problem.space, problem.rows[row], mean, mean);
    const double weight = problem.weight(row);
    for (std::size_t i = 0; i < t.size(); ++i) {
      for (std::size_t j = 0; j < t.size(); ++j) matrix[i][j] += weight * t[i] * t[j];
    }
  }
  return matrix;
}

EpochSums sums(const Problem& problem, const Table& units,
               const std::vector<std::int64_t>& winners) {
  const Space& space = *problem.space;
  const Table zeros(units.size(), Vector(space.features()));
  EpochSums result{zeros, zeros, {}};
  for (Index row = 0; row < problem.recipe.rows; ++row) {
    if (!takes_part(space, problem.rows[row])) continue;
    const Vector x = prepared(space, problem.rows[row]);
    const double weight = problem.weight(row);
    for (const Index f : observed(space, x)) {
      result.totals.at(winners[row])[f] += weight * (x[f] - space.origin[f]);
      result.mass.at(winners[row])[f] += weight;
    }
    result.error.distance += weight * distances(space, problem.rows[row], {units[winners[row]]})[0];
    result.error.weight += weight;
  }
  return result;
}

Table smooth(const Space& space, const Grid& grid, const EpochSums& sums, const Table& previous,
             Neighborhood kind, double sigma) {
  Table units = previous;
  for (int unit = 0; unit < grid.units(); ++unit) {
    Vector totals(space.features());
    Vector mass(space.features());
    for (int other = 0; other < grid.units(); ++other) {
      const double h = reference::pull(grid, unit, other, kind, sigma);
      for (Index f = 0; f < space.features(); ++f) {
        totals[f] += h * sums.totals[other][f];
        mass[f] += h * sums.mass[other][f];
      }
    }
    for (Index f = 0; f < space.features(); ++f) {
      if (mass[f] > 0) units[unit][f] = space.origin[f] + totals[f] / mass[f];
      if (space.factors[f] == 0) units[unit][f] = NAN;
    }
  }
  return units;
}

OnlineRun train_online(const Problem& problem, const Grid& grid, Table units,
                       const OnlinePlan& plan) {
  for (Vector& unit : units) {
    for (Index f = 0; f < problem.recipe.features; ++f) {
      if (problem.space->factors[f] == 0) unit[f] = NAN;
    }
  }
  OnlineRun run;
  std::vector<std::int32_t> order(problem.recipe.rows);
  for (Index step = 0; step < plan.steps();) {
    epoch_order(plan, std::ssize(run.maps), order);
    ErrorTotal error;
    for (auto row = order.begin(); row != order.end() && step < plan.steps(); ++row, ++step) {
      step_online(problem, grid, plan, step, *row, units, error);
    }
    run.maps.push_back(units);
    run.errors.push_back(error);
  }
  return run;
}

Table corners(const Problem& problem) {
  const Space& space = *problem.space;
  const Vector mean = summary(problem).mean;
  Table points;
  Table scaled;
  for (Index row = 0; row < problem.recipe.rows; ++row) {
    if (problem.weight(row) == 0 || !takes_part(space, problem.rows[row])) continue;
    Vector& point = points.emplace_back(prepared(space, problem.rows[row]));
    for (Index f = 0; f < space.features(); ++f)
      point[f] = std::isnan(point[f]) ? mean[f] : point[f];
    scaled.push_back(scaled_offset(space, problem.rows[row], mean, mean));
  }
  const auto apart = [&](std::size_t a, std::size_t b) {
    double squares = 0;
    for (Index f = 0; f < space.features(); ++f) {
      squares += (scaled[a][f] - scaled[b][f]) * (scaled[a][f] - scaled[b][f]);
    }
    return squares;
  };
  constexpr double kBeyondRounding = 1 + 1e-12;
  std::vector<std::size_t> chosen{0, 0};
  double farthest = 0;
  for (std::size_t a = 0; a < points.size(); ++a) {
    for (std::size_t b = a + 1; b < points.size(); ++b) {
      if (apart(a, b) <= farthest * kBeyondRounding) continue;
      farthest = apart(a, b);
      chosen = {a, b};
    }
  }
  while (chosen.size() < 4) {
    std::size_t next = 0;
    farthest = 0;
    for (std::size_t row = 0; row < points.size(); ++row) {
      double nearest = INFINITY;
      for (const std::size_t corner : chosen) nearest = std::min(nearest, apart(row, corner));
      if (nearest <= farthest * kBeyondRounding) continue;
      farthest = nearest;
      next = row;
    }
    chosen.push_back(next);
  }
  return {points[chosen[0]], points[chosen[1]], points[chosen[2]], points[chosen[3]]};
}

}  // namespace flashsom::reference
