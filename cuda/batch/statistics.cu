#include <algorithm>

#include "batch/statistics.hpp"
#include "rows/column.cuh"

namespace flashsom::gpu {
namespace {

// Sums down columns give a thread to each column of each band of rows. The bands are then merged in
// order, so their number depends on the shape alone.
struct Bands {
  Bands(Index rows, Index width)
      : columns(width),
        height(std::max<Index>(64, divide_up(rows, divide_up(Index{1} << 18, width)))),
        count(divide_up(rows, height)) {}

  // Calls take(row, weight, value) for a thread's part of its column.
  template <class Take>
  __device__ void walk(const Matrix& rows, Index item, const Take& take) const {
    const Index begin = item / columns * height;
    walk_column(
        rows, static_cast<int>(item % columns), nullptr, static_cast<int>(begin),
        static_cast<int>(std::min<Index>(begin + height, rows.count)), [](int row) { return row; },
        [&](int row, double weight, double value) {
          if (weight > 0 && !std::isnan(value)) take(row, weight, value);
        });
  }

  Index columns;
  Index height;
  Index count;
};

constexpr int kMergedAtOnce = 24;

// A thread to each column of each kMergedAtOnce bands.
template <class Part>
__global__ void merge_bands(const Part* parts, Index bands, Index columns, Part* out) {
  const Index first = thread_item() / columns * kMergedAtOnce;
  if (first >= bands) return;
  Part sum{};
  FLASHSOM_UNROLL_FOUR
  for (Index band = first; band < std::min(first + kMergedAtOnce, bands); ++band) {
    sum.merge(Part(parts[band * columns + thread_item() % columns]));
  }
  out[thread_item()] = sum;
}

// One part for each column, on the host.
template <class Part>
std::vector<Part> merged(Gpu& gpu, Buffer<Part> parts, const Bands& bands) {
  for (Index count = bands.count; count > 1; count = divide_up(count, kMergedAtOnce)) {
    const Index items = divide_up(count, kMergedAtOnce) * bands.columns;
    Buffer<Part> fewer(gpu, items);
    launch(gpu, threads_for(items), merge_bands<Part>, parts.data(), count, bands.columns,
           fewer.data());
    parts = std::move(fewer);
  }
  return parts.download();
}

// A thread to each column of each band. A last column, observed in every row, gives the total
// weight.
__global__ void summarize_bands(Matrix rows, Bands bands, ColumnSummary* out) {
  const Index item = thread_item();
  if (item >= bands.count * bands.columns) return;
  // The mean is taken about the first value, which leaves a constant column exact.
  ColumnSummary own{.mean = 0, .variance = 0};
  double pivot = 0;
  bands.walk(rows, item, [&](int /*row*/, double weight, double value) {
    if (own.weight == 0) pivot = value;
    own.weight += weight;
    own.mean += weight * (value - pivot);
    own.minimum = fmin(own.minimum, value);
    own.maximum = fmax(own.maximum, value);
  });
  own.mean = pivot + own.mean / own.weight;
  bands.walk(rows, item, [&](int /*row*/, double weight, double value) {
    own.variance += weight * (value - own.mean) * (value - own.mean);
  });
  own.variance /= own.weight;
  out[item] = own;
}

// A lane group to each row.
__global__ void reach_rows(Matrix rows, const double* fill, const double* point, double* out) {
  const Index row = Group::item();
  if (row >= rows.count) return;
  double sum = 0;
  for (int f = Group::lane(); f < rows.features; f += Group::kLanes) {
    const double value = rows.prepared(row, f);
    const double t = ((std::isnan(value) ? fill[f] : value) - point[f]) * rows.factors[f];
    if (rows.factors[f] != 0) sum += t * t;
  }
  sum = Group::sum(sum);
  if (Group::lane() == 0) out[row] = rows.weight(row) > 0 ? sum : -1;
}

constexpr int kVectorsAtOnce = 8;

struct Products {
  double at[kVectorsAtOnce];

  __device__ void merge(const Products& other) {
    FLASHSOM_UNROLL
    for (int v = 0; v < kVectorsAtOnce; ++v) at[v] += other.at[v];
  }
};

__device__ double deviation(const Matrix& rows, Index row, int f, const double* mean) {
  const double value = rows.prepared(row, f);
  return std::isnan(value) ? 0 : (value - mean[f]) * rows.factors[f];
}

// weight · (t · v) for each vector. A lane group to each row that has weight.
__global__ void project_rows(Matrix rows, const double* mean, const double* vectors, int count,
                             Products* out) {
  const Index row = Group::item();
  if (row >= rows.count || rows.weight(row) == 0) return;
  Products own{};
  for (int f = Group::lane(); f < rows.features; f += Group::kLanes) {
    const double t = deviation(rows, row, f, mean);
    FLASHSOM_UNROLL
    for (int v = 0; v < kVectorsAtOnce; ++v) {
      if (v < count && t != 0) own.at[v] += t * vectors[Index{v} * rows.features + f];
    }
  }
  FLASHSOM_UNROLL
  for (double& product : own.at) product = Group::sum(product) * rows.weight(row);
  if (Group::lane() == 0) out[row] = own;
}

// A thread to each feature of each band, for all the vectors at once.
__global__ void scatter_bands(Matrix rows, Bands bands, const double* mean,
                              const Products* projections, Products* out) {
  const Index item = thread_item();
  if (item >= bands.count * bands.columns) return;
  const double centre = mean[item % bands.columns];
  const double factor = rows.factors[item % bands.columns];
  Products own{};
  bands.walk(rows, item, [&](int row, double /*weight*/, double value) {
    const double t = (value - centre) * factor;
    FLASHSOM_UNROLL
    for (int v = 0; v < kVectorsAtOnce; ++v) own.at[v] += t * projections[row].at[v];
  });
  out[item] = own;
}

}  // namespace

Summary summarize(const Job& job, GpuRows& rows) {
  const Index features = rows.view.features;
  Summary whole = empty_summary(features);
  Summary part = whole;
  rows.each_chunk(job, [&](const Chunk& chunk, Index /*first*/) {
    const Bands bands(chunk.matrix.count, features + 1);
    Buffer<ColumnSummary> out(job.gpu, bands.count * bands.columns);
    launch(job.gpu, threads_for(bands.count * bands.columns), summarize_bands, chunk.matrix, bands,
           out.data());
    const std::vector<ColumnSummary> columns = merged(job.gpu, std::move(out), bands);
    for (Index f = 0; f < features; ++f) part.set_column(f, columns[f]);
    part.total_weight = columns.back().weight;
    whole.merge(part);
  });
  return whole;
}

void squared_reach(const Job& job, GpuRows& rows, const double* fill, const double* point,
                   double* out) {
  const Buffer<double> fill_on_gpu(job.gpu, fill, rows.view.features);
  const Buffer<double> point_on_gpu(job.gpu, point, rows.view.features);
  rows.each_chunk(job, [&](const Chunk& chunk, Index first) {
    const Buffer<double> reach(job.gpu, chunk.matrix.count);
    launch(job.gpu, groups_for(chunk.matrix.count), reach_rows, chunk.matrix, fill_on_gpu.data(),
           point_on_gpu.data(), reach.data());
    reach.download(out + first, job.options.threads);
  });
}

void scatter_times(const Job& job, GpuRows& rows, const double* mean, const double* vectors,
                   Index count, double* out) {
  const Index features = rows.view.features;
  const Buffer<double> mean_on_gpu(job.gpu, mean, features);
  const Buffer<double> vectors_on_gpu(job.gpu, vectors, count * features);
  std::fill_n(out, count * features, 0.0);
  rows.each_chunk(job, [&](const Chunk& chunk, Index /*first*/) {
    const Bands bands(chunk.matrix.count, features);
    const Buffer<Products> projections(job.gpu, chunk.matrix.count);
    for (Index done = 0; done < count; done += kVectorsAtOnce) {
      const int now = static_cast<int>(std::min<Index>(kVectorsAtOnce, count - done));
      launch(job.gpu, groups_for(chunk.matrix.count), project_rows, chunk.matrix,
             mean_on_gpu.data(), vectors_on_gpu.data() + done * features, now, projections.data());
      Buffer<Products> sums(job.gpu, bands.count * features);
      launch(job.gpu, threads_for(bands.count * features), scatter_bands, chunk.matrix, bands,
             mean_on_gpu.data(), projections.data(), sums.data());
      const std::vector<Products> totals = merged(job.gpu, std::move(sums), bands);
      for (Index f = 0; f < features; ++f) {
        for (int v = 0; v < now; ++v) out[(done + v) * features + f] += totals[f].at[v];
      }
      job.poll();
    }
  });
}

}  // namespace flashsom::gpu
