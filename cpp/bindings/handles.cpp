// What devices hand out: Rows, Codebook, Sums and Summary.
#include <pybind11/stl.h>

#include "bindings/bindings.hpp"

namespace flashsom {
namespace {

using Column = std::vector<double> Summary::*;
constexpr std::array<std::pair<const char*, Column>, 5> kColumns{{{"weight", &Summary::weight},
                                                                  {"mean", &Summary::mean},
                                                                  {"variance", &Summary::variance},
                                                                  {"minimum", &Summary::minimum},
                                                                  {"maximum", &Summary::maximum}}};

py::dict summary_state(const Summary& summary) {
  py::dict state;
  for (const auto& [name, column] : kColumns) state[name] = to_array(summary.*column);
  state["total_weight"] = summary.total_weight;
  return state;
}

Summary summary_from(const py::dict& state) {
  Summary summary;
  for (const auto& [name, column] : kColumns) {
    summary.*column = to_vector(state[name].cast<Array<double>>());
    require((summary.*column).size() == summary.weight.size(), "The summary is damaged.");
  }
  summary.total_weight = state["total_weight"].cast<double>();
  return summary;
}

void bind_summary(py::module_& module) {
  py::class_<Summary> summary(module, "Summary");
  for (const auto& entry : kColumns) {
    summary.def_property_readonly(
        entry.first, [column = entry.second](const Summary& s) { return to_array(s.*column); });
  }
  summary.def_readonly("total_weight", &Summary::total_weight)
      .def("__add__",
           [](Summary sum, const Summary& other) {
             require(sum.weight.size() == other.weight.size(), "The summaries differ in width.");
             sum.merge(other);
             return sum;
           })
      .def(py::pickle(&summary_state, &summary_from));
}

Array<double> download_codebook(const Codebook& codebook) {
  Array<double> weights(
      {Index{codebook.grid.rows}, Index{codebook.grid.cols}, codebook.space->features()});
  double* out = weights.mutable_data();
  const WithoutGil release;
  codebook.download(out);
  return weights;
}

py::tuple download_sums(const Sums& sums) {
  Array<double> totals({sums.units, sums.features});
  Array<double> mass({sums.units, sums.mass_per_feature ? sums.features : 1});
  sums.download(totals.mutable_data(), mass.mutable_data());
  return py::make_tuple(totals, mass);
}

}  // namespace

void bind_handles(py::module_& module) {
  bind_summary(module);
  py::class_<HeldRows>(module, "Rows").def("__len__", [](const HeldRows& held) {
    return held.rows->view.count;
  });
  py::class_<Codebook, std::shared_ptr<Codebook>>(module, "Codebook")
      .def_property_readonly("units", [](const Codebook& c) { return c.grid.units(); })
      .def("download", download_codebook);
  py::class_<Sums, std::shared_ptr<Sums>>(module, "Sums")
      .def_property_readonly(
          "error", [](const Sums& s) { return py::make_tuple(s.error.distance, s.error.weight); })
      .def("download", download_sums);
}

}  // namespace flashsom
