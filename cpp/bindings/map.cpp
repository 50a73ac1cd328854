// Grid and Space.
#include <pybind11/stl.h>

#include <algorithm>
#include <optional>

#include "bindings/bindings.hpp"
#include "bindings/names.hpp"
#include "cpu/cpu.hpp"

namespace flashsom {
namespace {

using namespace py::literals;

Grid named_grid(Index rows, Index cols, const std::string& lattice, const std::string& boundary) {
  return make_grid(rows, cols, kLattices.parse(lattice), kBoundaries.parse(boundary));
}

SpacePointer named_space(const std::string& metric, const Array<double>& factors,
                         const std::optional<Array<double>>& origin) {
  return std::make_shared<Space>(make_space(kMetrics.parse(metric), to_vector(factors),
                                            origin ? to_vector(*origin) : std::vector<double>()));
}

void check_units(const Array<Index>& units, Index count) {
  require(std::all_of(units.data(), units.data() + units.size(),
                      [count](Index unit) { return unit >= 0 && unit < count; }),
          "A unit's index is outside the map.");
}

// `measure` of each two units, with a broadcast against b.
template <class Measure>
py::object between(const Grid& grid, const Array<Index>& a, const Array<Index>& b,
                   Measure measure) {
  check_units(a, grid.units());
  check_units(b, grid.units());
  py::module_::import("numpy").attr("broadcast_shapes")(a.attr("shape"), b.attr("shape"));
  return py::vectorize([&measure](Index from, Index to) {
    return measure(static_cast<int>(from), static_cast<int>(to));
  })(a, b);
}

Array<double> positions(const Grid& grid) {
  Array<double> result({grid.rows, grid.cols, 2});
  double* out = result.mutable_data();
  for (int unit = 0; unit < grid.units(); ++unit) {
    const int row = unit / grid.cols;
    *out++ = grid.x(unit);
    *out++ = row * grid.row_height();
  }
  return result;
}

Array<int> all_neighbors(const Grid& grid) {
  Array<int> result({grid.units(), kMaxNeighbors});
  for (int unit = 0; unit < grid.units(); ++unit) {
    std::ranges::copy(neighbors(grid, unit), result.mutable_data(unit));
  }
  return result;
}

py::object offset(const Grid& grid, const Array<Index>& a, const Array<Index>& b) {
  const auto x = [&](int from, int to) { return grid.across(grid.x(to) - grid.x(from)); };
  const auto y = [&](int from, int to) {
    return grid.down(to / grid.cols - from / grid.cols) * grid.row_height();
  };
  return py::module_::import("numpy").attr("stack")(
      py::make_tuple(between(grid, a, b, x), between(grid, a, b, y)), "axis"_a = -1);
}

py::object pulls(const Grid& grid, const Array<Index>& a, const Array<Index>& b,
                 const std::string& neighborhood, double sigma) {
  const Neighborhood kind = kNeighborhoods.parse(neighborhood);
  check_sigma(sigma);
  return between(grid, a, b, [&](int from, int to) {
    return pull(kind, grid.squared_across(grid.x(to) - grid.x(from)),
                grid.squared_down(to / grid.cols - from / grid.cols), sigma);
  });
}

Array<double> distances_of_units(const Space& space, const Array<double>& weights,
                                 const Array<Index>& a, const Array<Index>& b) {
  require(weights.ndim() == 2 && a.ndim() == 1 && b.ndim() == 1 && a.size() == b.size(),
          "Expected (units, features) weights and two lists of units of one length.");
  require(weights.shape(0) <= kMaxUnits, "There are more units than a map can have.");
  check_weights(weights, weights.shape(0), space);
  check_units(a, weights.shape(0));
  check_units(b, weights.shape(0));
  Array<double> result(a.size());
  double* out = result.mutable_data();
  const WithoutGil release;
  unit_distances(space, weights.data(), weights.shape(0), a.data(), b.data(), a.size(), out);
  return result;
}

void bind_grid(py::module_& module) {
  using Units = const Array<Index>&;
  using State = std::tuple<Index, Index, std::string, std::string>;
  py::class_<Grid>(module, "Grid")
      .def(py::init(&named_grid), "rows"_a, "cols"_a, "lattice"_a = "rectangular",
           "boundary"_a = "planar")
      .def_property_readonly("shape", [](const Grid& g) { return py::make_tuple(g.rows, g.cols); })
      .def_property_readonly("units", [](const Grid& g) { return g.units(); })
      .def_property_readonly("lattice", [](const Grid& g) { return kLattices.of(g.lattice); })
      .def_property_readonly("boundary", [](const Grid& g) { return kBoundaries.of(g.boundary); })
      .def("positions", positions)
      .def("neighbors", all_neighbors)
      .def(
          "are_neighbors",
          [](const Grid& g, Units a, Units b) {
            return between(g, a, b, [&](int from, int to) { return g.are_neighbors(from, to); });
          },
          "a"_a, "b"_a)
      .def(
          "distance",
          [](const Grid& g, Units a, Units b) {
            return between(
                g, a, b, [&](int from, int to) { return std::sqrt(g.squared_distance(from, to)); });
          },
          "a"_a, "b"_a)
      .def("offset", offset, "a"_a, "b"_a)
      .def("pull", pulls, "a"_a, "b"_a, "neighborhood"_a, "sigma"_a)
      .def(py::pickle(
          [](const Grid& g) {
            return State(g.rows, g.cols, kLattices.of(g.lattice), kBoundaries.of(g.boundary));
          },
          [](const State& state) { return std::apply(named_grid, state); }));
}

void bind_space(py::module_& module) {
  using State = std::tuple<std::string, Array<double>, Array<double>>;
  py::class_<Space, SpacePointer>(module, "Space")
      .def(py::init(&named_space), "metric"_a, "factors"_a, "origin"_a = py::none())
      .def_property_readonly("metric", [](const Space& s) { return kMetrics.of(s.metric); })
      .def_property_readonly("factors", [](const Space& s) { return to_array(s.factors); })
      .def_property_readonly("origin", [](const Space& s) { return to_array(s.origin); })
      .def(
          "__eq__", [](const Space& a, const Space& b) { return a == b; }, py::is_operator())
      .def(py::pickle(
          [](const Space& s) {
            return State(kMetrics.of(s.metric), to_array(s.factors), to_array(s.origin));
          },
          [](const State& state) { return std::apply(named_space, state); }));
}

}  // namespace

void check_weights(const Array<double>& weights, Index units, const Space& space) {
  const Index features = space.features();
  require(weights.ndim() >= 2 && weights.shape(weights.ndim() - 1) == features &&
              weights.size() == units * features,
          "The weights need one value for each unit and feature.");
  require(are_finite(weights.data(), units, space),
          "The weights must be finite in every feature that takes part.");
}

void bind_map(py::module_& module) {
  bind_grid(module);
  bind_space(module);
  module.def("unit_distances", distances_of_units, "space"_a, "weights"_a, "a"_a, "b"_a);
}

}  // namespace flashsom
