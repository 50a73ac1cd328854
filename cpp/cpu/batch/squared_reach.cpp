// Every row's squared distance from one point.
#include <span>

#include "cpu/device/operations.hpp"
#include "cpu/rows/sparse_row.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// For rows that need no preparing. One with a gap or an infinity gets no finite result.
template <class T>
void reach_from(const CpuRows& held, const double* point, Index begin, Index end, double* out) {
  const PaddedSpace& space = held.padded;
  const LoadableRows rows(held.view, space.width);
  const double* factors = space.factors.data();
  const Index width = space.width;
  Buffer<double> spare(width);
  for (Index row = begin; row < end; ++row) {
    const T* values = rows.get<T>(row, spare.data());
    Doubles reach = splat(0.0);
    for (Index f = 0; f < width; f += kStep) {
      const Doubles t = (live_values(values, factors, f) - load(point + f)) * load(factors + f);
      reach = reach + t * t;
    }
    out[row] = sum(reach);
  }
}

void reach_in_place(const CpuRows& rows, const double* point, Index begin, Index end, double* out) {
  const bool single = rows.view.precision == Precision::kFloat32;
  (single ? reach_from<float> : reach_from<double>)(rows, point, begin, end, out);
}

}  // namespace

void squared_reach(const CpuRows& rows, const double* fill, const double* point, double* out,
                   ThreadPool& pool) {
  const RowView& view = rows.view;
  const PaddedSpace& space = rows.padded;
  const Buffer<double> from = space.pad(point);
  const Buffer<double> filling = space.pad(fill);
  double total = 0;
  double squares = 0;
  for (Index f = 0; f < space.features; ++f) {
    total += from[f] * space.factors[f];
    squares += std::pow(from[f] * space.factors[f], 2);
  }
  const auto sparse_reach = [&](const SparseRow& row) {
    const double offset = row.offset();
    double reach = squares + offset * (2 * total + static_cast<double>(space.live) * offset);
    for (const SparseRow::Entry& entry : row.entries()) {
      reach += entry.scaled *
               (entry.scaled - 2 * (offset + from[entry.column] * space.factors[entry.column]));
    }
    return reach;
  };
  const auto dense_reach = [&](const RowReader& row) {
    Doubles reach = splat(0.0);
    for (Index f = 0; f < space.width; f += kStep) {
      Doubles value = load(row.values() + f);
      if (!row.complete()) value = select(load(row.factors() + f) > 0.0, value, load(&filling[f]));
      const Doubles t = (value - load(&from[f])) * load(&space.factors[f]);
      reach = reach + t * t;
    }
    return sum(reach);
  };
  pool.split(view.count, 12 * (values_per_row(view) + 16), [&](Index begin, Index end) {
    RowReader dense(view, space);
    SparseRow sparse(view, space);
    const bool in_place = !view.sparse() && !is_angular(space.metric);
    if (in_place) reach_in_place(rows, from.data(), begin, end, out);
    for (Index row = begin; row < end; ++row) {
      if (!in_place || !(out[row] < kInfinity<double>)) {
        // Near the point the sparse form cancels.
        const double reach = sparse.read(row) ? sparse_reach(sparse) : -1;
        out[row] = reach > 1e-7 * squares ? reach : dense.read(row) ? dense_reach(dense) : -1;
      }
      if (view.weight(row) == 0) out[row] = -1;
    }
  });
}

Buffer<double> cosine_gains(const CpuRows& rows, ThreadPool& pool) {
  Buffer<double> gains(rows.view.count);
  const Buffer<double> zero = Buffer<double>::zeros(rows.padded.width);
  pool.split(gains.size(), 12 * (values_per_row(rows.view) + 16), [&](Index begin, Index end) {
    reach_in_place(rows, zero.data(), begin, end, gains.data());
    for (double& gain : std::span(&gains[begin], end - begin)) {
      gain = std::isnormal(gain) ? 1 / std::sqrt(gain) : NAN;
    }
  });
  return gains;
}

FLASHSOM_END_TARGET
