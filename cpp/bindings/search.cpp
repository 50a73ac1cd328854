// The Device methods that hold rows and weights, and look at them.
#include <algorithm>

#include "bindings/bindings.hpp"

namespace flashsom {
namespace {

using namespace py::literals;

RowView view_of(const py::array& values, Index first_row) {
  RowView view;
  if (py::isinstance<py::array_t<double>>(values)) {
    view.precision = Precision::kFloat64;
  } else if (!py::isinstance<py::array_t<float>>(values)) {
    throw py::type_error("Rows must be float32 or float64, in the machine's byte order.");
  }
  view.values = values.data();
  view.first_row = first_row;
  const Index last = values.ndim() - 1;
  require(reinterpret_cast<std::uintptr_t>(view.values) % values.itemsize() == 0 &&
              (values.size() == 0 || values.shape(last) == 1 ||
               values.strides(last) == values.itemsize()),
          "Each row must be contiguous and aligned.");
  return view;
}

std::unique_ptr<HeldRows> hold(Device& device, const py::array& values, const SpacePointer& space,
                               const py::object& weights, Index first_row) {
  require(values.ndim() == 2, "Rows must be a two-dimensional array.");
  RowView view = view_of(values, first_row);
  view.count = values.shape(0);
  view.features = values.shape(1);
  require(view.count <= 1 || values.strides(0) % values.itemsize() == 0, "Rows must be aligned.");
  view.stride = view.count <= 1 ? view.features : values.strides(0) / values.itemsize();
  return hold_view(device, view, values.size(), space, weights, values);
}

std::unique_ptr<HeldRows> hold_sparse(Device& device, const py::array& values,
                                      const Array<std::int32_t>& columns,
                                      const Array<std::int64_t>& starts, const SpacePointer& space,
                                      const py::object& weights, Index first_row) {
  require(values.ndim() == 1 && columns.ndim() == 1 && columns.size() == values.size() &&
              starts.ndim() == 1 && starts.size() >= 1,
          "Sparse rows need a column for each value, and one more offset than rows.");
  RowView view = view_of(values, first_row);
  view.count = starts.size() - 1;
  view.features = space->features();
  view.starts = starts.data();
  view.columns = columns.data();
  return hold_view(device, view, values.size(), space, weights,
                   py::make_tuple(values, columns, starts));
}

std::vector<Index> row_numbers(const HeldRows& held, const Array<Index>& numbers) {
  std::vector<Index> which = to_vector(numbers);
  const Index count = held.rows->view.count;
  require(std::ranges::all_of(which, [&](Index row) { return row >= 0 && row < count; }),
          "A row's number is outside the rows.");
  return which;
}

std::unique_ptr<HeldRows> hold_again(Device& device, HeldRows& held, const SpacePointer& space) {
  require(held.rows->view.features == space->features(), "The rows and the space differ in width.");
  auto again = std::make_unique<HeldRows>();
  again->owners = held.owners;
  const Working working(held);
  again->rows = device.hold_again(*held.rows, held.rows->view.weights, space);
  return again;
}

std::unique_ptr<HeldRows> hold_some(Device& device, HeldRows& held, const Array<Index>& numbers) {
  const std::vector<Index> which = row_numbers(held, numbers);
  auto some = std::make_unique<HeldRows>();
  const Working working(held);
  some->rows = device.hold_some(*held.rows, which);
  return some;
}

std::shared_ptr<Codebook> upload(Device& device, const Grid& grid, const SpacePointer& space,
                                 const Array<double>& weights) {
  check_weights(weights, grid.units(), *space);
  const WithoutGil release;
  return device.upload(grid, space, weights.data());
}

Summary summarize(Device& device, HeldRows& held) {
  const Working working(held);
  return device.summarize(*held.rows);
}

Array<double> gather(Device& device, HeldRows& held, const Array<Index>& numbers) {
  const std::vector<Index> which = row_numbers(held, numbers);
  Array<double> result({Index{numbers.size()}, held.rows->view.features});
  double* out = result.mutable_data();
  const Working working(held);
  device.gather(*held.rows, which, out);
  return result;
}

Array<std::int64_t> predict(Device& device, HeldRows& held, const Codebook& codebook) {
  check_search(held, codebook);
  Array<std::int64_t> units(held.rows->view.count);
  std::int64_t* out = units.mutable_data();
  const Working working(held);
  device.search(*held.rows, codebook, 1, out, nullptr);
  return units;
}

py::tuple winners(Device& device, HeldRows& held, const Codebook& codebook, int k) {
  check_search(held, codebook, k);
  Array<std::int64_t> units({held.rows->view.count, Index{k}});
  Array<double> distances({held.rows->view.count, Index{k}});
  {
    std::int64_t* units_out = units.mutable_data();
    double* distances_out = distances.mutable_data();
    const Working working(held);
    device.search(*held.rows, codebook, k, units_out, distances_out);
  }
  return py::make_tuple(distances, units);
}

Array<double> distances(Device& device, HeldRows& held, const Codebook& codebook) {
  check_search(held, codebook);
  Array<double> result({held.rows->view.count, Index{codebook.grid.units()}});
  double* out = result.mutable_data();
  const Working working(held);
  device.distances(*held.rows, codebook, out);
  return result;
}

}  // namespace

std::unique_ptr<HeldRows> hold_view(Device& device, RowView view, Index stored_values,
                                    const SpacePointer& space, const py::object& weights,
                                    const py::object& owners) {
  require(view.features == space->features(), "The rows and the space differ in width.");
  require(view.first_row >= 0 && view.first_row < Index{1} << 62, "first_row is out of range.");
  auto held = std::make_unique<HeldRows>();
  held->owners = owners;
  if (!weights.is_none()) {
    const Array<double> values(weights);
    require(values.ndim() == 1 && values.size() == view.count, "Each row needs one sample weight.");
    view.weights = values.data();
    held->owners = py::make_tuple(owners, values);
  }
  const WithoutGil release;
  check_view(view, stored_values);
  held->rows = device.hold(view, space);
  return held;
}

void check_search(const HeldRows& held, const Codebook& codebook, int k) {
  require(held.rows->space == codebook.space || *held.rows->space == *codebook.space,
          "The rows and the codebook are in different spaces.");
  require(k >= 1 && k <= codebook.grid.units(), "k must be between 1 and the number of units.");
}

void bind_search(DeviceClass& device) {
  const py::arg space = py::arg("space").none(false);
  device.def("hold", hold, "X"_a, space, "weights"_a = py::none(), "first_row"_a = 0)
      .def("hold_sparse", hold_sparse, "data"_a, "indices"_a, "indptr"_a, space,
           "weights"_a = py::none(), "first_row"_a = 0)
      .def("hold_again", hold_again, "rows"_a, space)
      .def("hold_some", hold_some, "rows"_a, "which"_a)
      .def("upload", upload, "grid"_a, space, "weights"_a)
      .def("summarize", summarize, "rows"_a)
      .def("gather", gather, "rows"_a, "which"_a)
      .def("predict", predict, "rows"_a, "codebook"_a)
      .def("winners", winners, "rows"_a, "codebook"_a, "k"_a)
      .def("distances", distances, "rows"_a, "codebook"_a);
}

}  // namespace flashsom
