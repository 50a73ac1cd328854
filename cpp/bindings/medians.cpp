// Medians by bin, of rows that arrive a block at a time.
#include <pybind11/stl.h>

#include "bindings/bindings.hpp"
#include "cpu/bracketed_medians.hpp"

namespace flashsom {
namespace {

template <class T>
py::tuple middles_of(const py::iterable& blocks, const Array<T>& low, const Array<T>& high,
                     int threads) {
  require(threads >= 1, "Medians need at least one thread.");
  require(low.ndim() == 2 && high.ndim() == 2 && low.size() > 0 && low.size() == high.size() &&
              low.shape(0) == high.shape(0),
          "The brackets must both be bins × columns.");
  const Index bins = low.shape(0), columns = low.shape(1);
  BracketedMedians<T> medians(low.data(), high.data(), bins, columns, threads);
  for (const py::handle block : blocks) {
    const auto [rows, found] = block.cast<std::pair<Array<T>, Array<std::int32_t>>>();
    require(rows.ndim() == 2 && rows.shape(1) == columns && found.size() == rows.shape(0),
            "A block needs the brackets' columns, and a bin for each row.");
    const WithoutGil release;
    medians.add(rows.data(), found.data(), found.size());
  }
  Array<T> middles({Index{2}, bins, columns});
  Array<bool> missed({bins, columns});
  {
    const WithoutGil release;
    medians.finish(middles.mutable_data(), missed.mutable_data());
  }
  return py::make_tuple(middles, missed);
}

}  // namespace

void bind_medians(py::module_& module) {
  using namespace py::literals;
  module.def(
      "bracketed_middles",
      [](const py::iterable& blocks, const py::array& low, const py::array& high, int threads) {
        return py::isinstance<py::array_t<float>>(low)
                   ? middles_of<float>(blocks, low, high, threads)
                   : middles_of<double>(blocks, low, high, threads);
      },
      "blocks"_a, "low"_a, "high"_a, "threads"_a);
}

}  // namespace flashsom
