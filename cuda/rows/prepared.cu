#include <algorithm>

#include "rows/prepared.hpp"
#include "runtime/launch.cuh"

namespace flashsom::gpu {
namespace {

// A lane group to each chosen row.
template <class Real>
__global__ void copy_prepared(Matrix rows, const Index* numbers, Index first, Index count,
                              const double* centre, const double* multipliers, Real* values,
                              RowShare* shares) {
  const Index at = Group::item();
  if (at >= count) return;
  const Index row = numbers[at] - first;
  if (row < 0 || row >= rows.count) return;
  for (int f = Group::lane(); f < rows.features; f += Group::kLanes) {
    double value = rows.takes_part(row) ? rows.prepared(row, f) : NAN;
    if (centre != nullptr) value = (value - centre[f]) * multipliers[f];
    values[at * rows.features + f] = static_cast<Real>(value);
  }
  if (Group::lane() == 0) shares[at] = {rows.weight(row), rows.observed(row)};
}

}  // namespace

template <class Real>
PreparedRows<Real> prepare_rows(const Job& job, GpuRows& rows, std::span<const Index> which,
                                const double* centre, const double* multipliers) {
  const auto count = static_cast<Index>(which.size());
  PreparedRows<Real> out{{job.gpu, count * rows.view.features}, {job.gpu, count}};
  rows.pick(job, which, [&](const Matrix& matrix, const Index* numbers, Index first) {
    launch(job.gpu, groups_for(count), copy_prepared<Real>, matrix, numbers, first, count, centre,
           multipliers, out.values.data(), out.shares.data());
  });
  return out;
}

template PreparedRows<float> prepare_rows(const Job&, GpuRows&, std::span<const Index>,
                                          const double*, const double*);
template PreparedRows<double> prepare_rows(const Job&, GpuRows&, std::span<const Index>,
                                           const double*, const double*);

void gather(const Job& job, GpuRows& rows, std::span<const Index> which, double* out) {
  const Index features = rows.view.features;
  const std::size_t batch = std::max<Index>(1, job.limits.batch_bytes / (8 * features + 64));
  for (std::size_t done = 0; done < which.size(); done += batch) {
    const auto part = which.subspan(done, std::min(batch, which.size() - done));
    prepare_rows<double>(job, rows, part, nullptr, nullptr).values.download(out + done * features);
  }
}

}  // namespace flashsom::gpu
