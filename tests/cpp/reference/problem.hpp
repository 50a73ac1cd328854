// Seeded random rows and maps, in every form that a device takes.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <ostream>
#include <vector>

#include "device/device.hpp"

namespace flashsom {

using Vector = std::vector<double>;
using Table = std::vector<Vector>;  // rows, or units

Vector flatten(const Table& table);
Table unflatten(const Vector& values, Index features);

inline constexpr std::array kMetrics = std::apply(
    [](auto... types) { return std::array{decltype(types)::kMetric...}; }, MetricTypes());
inline constexpr std::array kPrecisions{Precision::kFloat32, Precision::kFloat64};
inline constexpr std::array kNeighborhoods{Neighborhood::kGaussian, Neighborhood::kBubble,
                                           Neighborhood::kCutGaussian, Neighborhood::kTriangle};

struct Recipe {
  Index rows = 0;
  Index features = 0;
  Metric metric = Metric::kEuclidean;
  Precision precision = Precision::kFloat32;
  bool gaps = false;      // missing cells, and rows that take no part
  bool scales = false;    // unequal factors, and from four features on one that is left out
  bool weighted = false;  // sample weights, some of them zero
  bool sparse = false;
  double density = 0.4;  // of sparse rows
  double offset = 0;     // values are offset + size · (about 1)
  double size = 1;
  std::uint64_t seed = 0;
};

std::ostream& operator<<(std::ostream& out, const Recipe& recipe);

// Every metric with each of the options alone and with all of them, in both precisions in turn.
// `few` keeps each metric bare and with all the options.
std::vector<Recipe> varieties(Index rows, Index features, bool few = false);

// Each lattice with each boundary. The number of rows is even.
std::vector<Grid> geometries(int rows, int cols);

// Rows near a curved sheet, as the recipe asks for them.
Table random_table(const Recipe& recipe);

// A table with its space and sample weights, stored for a device to hold.
class Problem {
 public:
  explicit Problem(const Recipe& from) : Problem(from, random_table(from)) {}
  // The table's shape replaces the recipe's, and given weights its random ones.
  Problem(const Recipe& from, Table table, Vector given_weights = {});

  RowView view() const;
  std::shared_ptr<Rows> hold(Device& device) const { return device.hold(view(), space); }
  std::shared_ptr<Codebook> upload(Device& device, const Grid& grid, const Table& units) const {
    return device.upload(grid, space, flatten(units).data());
  }
  double weight(Index row) const { return weights.empty() ? 1 : weights[row]; }

  // Units in no order, in the region of the rows.
  Table scattered_units(int count, std::uint64_t seed = 0) const;
  // Units in order on the rows' sheet, as on a trained map.
  Table sheet_units(const Grid& grid) const;

  Recipe recipe;
  Table rows;  // rounded to the recipe's precision
  Vector weights;
  std::shared_ptr<const Space> space;

 private:
  void store();

  std::vector<float> floats_;
  Vector doubles_;
  std::vector<std::int64_t> starts_;
  std::vector<std::int32_t> columns_;
};

}  // namespace flashsom
