#include "reference/problem.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "device/random.hpp"

namespace flashsom {
namespace {

// Dense rows are this far apart beyond their width, with infinity between them.
constexpr Index kPadding = 3;

Vector sheet_point(const Recipe& recipe, double u, double v, double noise, Random& random) {
  Random shape(recipe.seed, 1);
  Vector point(recipe.features);
  for (double& value : point) {
    const double along_u = 6 * shape.uniform() - 3;
    const double along_v = 4 * shape.uniform() - 2;
    const double height = std::sin(along_u * u + along_v * v + 6 * shape.uniform());
    value = recipe.offset + recipe.size * (height + noise * (2 * random.uniform() - 1));
  }
  return point;
}

Table near_sheet(const Recipe& recipe, Index count, double noise, Random& random) {
  Table table;
  while (std::ssize(table) < count) {
    const double u = random.uniform();
    const double v = random.uniform();
    table.push_back(sheet_point(recipe, u, v, noise, random));
  }
  return table;
}

// As an estimator makes it: the origin is the point of the bounding box that is nearest to zero.
Space space_for(const Recipe& recipe, const Table& rows) {
  Random random(recipe.seed, 2);
  Vector factors(recipe.features, 1.0);
  Vector origin(recipe.features);
  for (Index f = 0; f < recipe.features; ++f) {
    if (recipe.scales) factors[f] = f == 2 && recipe.features > 3 ? 0 : 0.3 + 3 * random.uniform();
    double low = NAN;
    double high = NAN;
    for (const Vector& row : rows) {
      if (!std::isfinite(row[f])) continue;
      low = std::fmin(low, row[f]);
      high = std::fmax(high, row[f]);
    }
    if (!is_angular(recipe.metric)) origin[f] = std::fmin(std::fmax(0.0, low), high);
  }
  return make_space(recipe.metric, std::move(factors), std::move(origin));
}

}  // namespace

Vector flatten(const Table& table) {
  Vector values;
  for (const Vector& row : table) values.insert(values.end(), row.begin(), row.end());
  return values;
}

Table unflatten(const Vector& values, Index features) {
  Table table;
  for (auto row = values.begin(); row != values.end(); row += features) {
    table.emplace_back(row, row + features);
  }
  return table;
}

std::ostream& operator<<(std::ostream& out, const Recipe& recipe) {
  return out << recipe.rows << " x " << recipe.features << ' '
             << with_metric(recipe.metric, [](auto type) { return decltype(type)::kName; })
             << (recipe.precision == Precision::kFloat32 ? " float32" : " float64")
             << (recipe.gaps ? " gaps" : "") << (recipe.scales ? " scales" : "")
             << (recipe.weighted ? " weighted" : "") << (recipe.sparse ? " sparse" : "")
             << " offset " << recipe.offset << " size " << recipe.size << " seed " << recipe.seed;
}

std::vector<Recipe> varieties(Index rows, Index features, bool few) {
  // The bits are gaps, scales, weights and sparsity.
  const auto options = few ? std::vector{0, 7} : std::vector{0, 1, 2, 4, 8, 7, 15};
  std::vector<Recipe> recipes;
  for (const Metric metric : kMetrics) {
    for (const int bits : options) {
      recipes.push_back({.rows = rows,
                         .features = features,
                         .metric = metric,
                         .precision = kPrecisions[(recipes.size() + features) % 2],
                         .gaps = (bits & 1) != 0,
                         .scales = (bits & 2) != 0,
                         .weighted = (bits & 4) != 0,
                         .sparse = (bits & 8) != 0,
                         .seed = recipes.size()});
    }
  }
  if (few) recipes.push_back({.rows = rows, .features = features, .gaps = true, .sparse = true});
  return recipes;
}

std::vector<Grid> geometries(int rows, int cols) {
  std::vector<Grid> grids;
  for (const Lattice lattice : {Lattice::kRectangular, Lattice::kHexagonal}) {
    for (const Boundary boundary : {Boundary::kPlanar, Boundary::kCylinder, Boundary::kTorus}) {
      grids.push_back(make_grid(rows, cols, lattice, boundary));
    }
  }
  return grids;
}

Table random_table(const Recipe& recipe) {
  Random random(recipe.seed, 3);
  Table table = near_sheet(recipe, recipe.rows, 0.1, random);
  for (Index row = 0; row < recipe.rows; ++row) {
    for (double& value : table[row]) {
      if (recipe.sparse && random.uniform() > recipe.density) value = 0;
      if (recipe.gaps && row > 0 && random.uniform() < 0.15) value = NAN;
      if (recipe.gaps && row % 29 == 5) value = NAN;
      if (recipe.gaps && row % 29 == 11 && is_angular(recipe.metric)) value = 0;
    }
  }
  return table;
}

Problem::Problem(const Recipe& from, Table table, Vector given_weights)
    : recipe(from), rows(std::move(table)), weights(std::move(given_weights)) {
  recipe.rows = std::ssize(rows);
  recipe.features = std::ssize(rows.front());
  if (recipe.precision == Precision::kFloat32) {
    for (Vector& row : rows) {
      for (double& value : row) value = static_cast<float>(value);
    }
  }
  Random random(recipe.seed, 4);
  while (recipe.weighted && weights.size() < rows.size()) {
    weights.push_back(weights.size() % 7 == 3 ? 0 : 0.1 + 3 * random.uniform());
  }
  space = std::make_shared<Space>(space_for(recipe, rows));
  store();
}

void Problem::store() {
  starts_.push_back(0);
  for (const Vector& row : rows) {
    for (Index f = 0; f < recipe.features; ++f) {
      if (recipe.sparse && row[f] == 0) continue;
      doubles_.push_back(row[f]);
      if (recipe.sparse) columns_.push_back(static_cast<std::int32_t>(f));
    }
    if (!recipe.sparse && &row != &rows.back()) doubles_.insert(doubles_.end(), kPadding, INFINITY);
    starts_.push_back(std::ssize(doubles_));
  }
  // With no spare capacity, AddressSanitizer sees a read past the last row.
  doubles_.shrink_to_fit();
  columns_.shrink_to_fit();
  if (recipe.precision == Precision::kFloat32) floats_.assign(doubles_.begin(), doubles_.end());
}

RowView Problem::view() const {
  const bool narrow = recipe.precision == Precision::kFloat32;
  return {.values = narrow ? static_cast<const void*>(floats_.data()) : doubles_.data(),
          .precision = recipe.precision,
          .count = recipe.rows,
          .features = recipe.features,
          .stride = recipe.sparse ? 0 : recipe.features + kPadding,
          .starts = recipe.sparse ? starts_.data() : nullptr,
          .columns = recipe.sparse ? columns_.data() : nullptr,
          .weights = weights.empty() ? nullptr : weights.data()};
}

Table Problem::scattered_units(int count, std::uint64_t seed) const {
  Random random(recipe.seed, 5 + seed);
  return near_sheet(recipe, count, 0.5, random);
}

Table Problem::sheet_units(const Grid& grid) const {
  Random random(0);
  Table units;
  for (int unit = 0; unit < grid.units(); ++unit) {
    const double u = (grid.x(unit) + 0.5) / grid.cols;
    units.push_back(sheet_point(recipe, u, (unit / grid.cols + 0.5) / grid.rows, 0.01, random));
  }
  return units;
}

}  // namespace flashsom
