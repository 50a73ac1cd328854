#include <algorithm>

#include "launch.cuh"
#include "statistics.hpp"

namespace flashsom::gpu {
namespace {

// Sums down columns give a thread to each column of each band of rows. The host adds the bands in
// order, so their number depends on the shape alone.
struct Bands {
  Bands(Index rows, Index width)
      : columns(width),
        height(std::max<Index>(64, divide_up(rows, divide_up(Index{1} << 15, width)))),
        count(divide_up(rows, height)) {}

  Index columns;
  Index height;
  Index count;
};

struct ColumnSummary {
  double weight = 0;
  double mean = 0;
  double variance = 0;
  double minimum = INFINITY;
  double maximum = -INFINITY;
};

// A thread to each column of each band. A last column, observed in every row, gives the total
// weight.
__global__ void summarize_bands(Matrix rows, Bands bands, ColumnSummary* out) {
  const Index item = thread_item();
  if (item >= bands.count * bands.columns) return;
  const int f = static_cast<int>(item % bands.columns);
  const Index begin = item / bands.columns * bands.height;
  const Index end = std::min<Index>(begin + bands.height, rows.count);
  const auto each_value = [&](auto&& take) {
    for (Index row = begin; row < end; ++row) {
      const double weight = rows.weight(row);
      const double value = f < rows.features ? rows.prepared(row, f) : 0;
      if (weight > 0 && !std::isnan(value)) take(weight, value);
    }
  };
  // The mean is taken about the first value, which leaves a constant column exact.
  ColumnSummary own;
  double pivot = 0;
  each_value([&](double weight, double value) {
    if (own.weight == 0) pivot = value;
    own.weight += weight;
    own.mean += weight * (value - pivot);
    own.minimum = fmin(own.minimum, value);
    own.maximum = fmax(own.maximum, value);
  });
  own.mean = pivot + own.mean / own.weight;
  each_value([&](double weight, double value) {
    own.variance += weight * (value - own.mean) * (value - own.mean);
  });
  own.variance /= own.weight;
  out[item] = own;
}

// A team to each row.
__global__ void reach_rows(Matrix rows, const double* fill, const double* point, double* out) {
  const Index row = Team::item();
  if (row >= rows.count) return;
  double sum = 0;
  for (int f = Team::lane(); f < rows.features; f += Team::kLanes) {
    const double value = rows.prepared(row, f);
    const double t = ((std::isnan(value) ? fill[f] : value) - point[f]) * rows.factors[f];
    if (rows.factors[f] != 0) sum += t * t;
  }
  sum = Team::sum(sum);
  if (Team::lane() == 0) out[row] = rows.weight(row) > 0 ? sum : -1;
}

constexpr int kVectorsAtOnce = 8;

struct Products {
  double at[kVectorsAtOnce];
};

__device__ double deviation(const Matrix& rows, Index row, int f, const double* mean) {
  const double value = rows.prepared(row, f);
  return std::isnan(value) ? 0 : (value - mean[f]) * rows.factors[f];
}

// weight · (t · v) for each vector. A team to each row that has weight.
__global__ void project_rows(Matrix rows, const double* mean, const double* vectors, int count,
                             Products* out) {
  const Index row = Team::item();
  if (row >= rows.count || rows.weight(row) == 0) return;
  Products own{};
  for (int f = Team::lane(); f < rows.features; f += Team::kLanes) {
    const double t = deviation(rows, row, f, mean);
    FLASHSOM_UNROLL
    for (int v = 0; v < kVectorsAtOnce; ++v) {
      if (v < count && t != 0) own.at[v] += t * vectors[Index{v} * rows.features + f];
    }
  }
  FLASHSOM_UNROLL
  for (double& product : own.at) product = Team::sum(product) * rows.weight(row);
  if (Team::lane() == 0) out[row] = own;
}

// A thread to each feature of each band, for all the vectors at once.
__global__ void scatter_bands(Matrix rows, Bands bands, const double* mean,
                              const Products* projections, Products* out) {
  const Index item = thread_item();
  if (item >= bands.count * bands.columns) return;
  const Index begin = item / bands.columns * bands.height;
  Products own{};
  for (Index row = begin; row < std::min<Index>(begin + bands.height, rows.count); ++row) {
    if (rows.weight(row) == 0) continue;
    const double t = deviation(rows, row, static_cast<int>(item % bands.columns), mean);
    FLASHSOM_UNROLL
    for (int v = 0; v < kVectorsAtOnce; ++v) own.at[v] += t * projections[row].at[v];
  }
  out[item] = own;
}

}  // namespace

Summary summarize(const Job& job, CardRows& rows) {
  const Index features = rows.view.features;
  Summary whole = empty_summary(features);
  Summary band = whole;
  rows.each_chunk(job, [&](const Chunk& chunk, Index /*first*/) {
    const Bands bands(chunk.matrix.count, features + 1);
    const Buffer<ColumnSummary> out(job.card, bands.count * bands.columns);
    launch(job.card, threads_for(bands.count * bands.columns), summarize_bands, chunk.matrix, bands,
           out.data());
    const std::vector<ColumnSummary> columns = out.download();
    for (auto column = columns.begin(); column != columns.end(); ++column) {
      for (Index f = 0; f < features; ++f, ++column) {
        band.weight[f] = column->weight;
        band.mean[f] = column->mean;
        band.variance[f] = column->variance;
        band.minimum[f] = column->minimum;
        band.maximum[f] = column->maximum;
      }
      band.total_weight = column->weight;
      whole.merge(band);
    }
  });
  return whole;
}

void squared_reach(const Job& job, CardRows& rows, const double* fill, const double* point,
                   double* out) {
  const Buffer<double> fill_on_card(job.card, fill, rows.view.features);
  const Buffer<double> point_on_card(job.card, point, rows.view.features);
  rows.each_chunk(job, [&](const Chunk& chunk, Index first) {
    const Buffer<double> reach(job.card, chunk.matrix.count);
    launch(job.card, teams_for(chunk.matrix.count), reach_rows, chunk.matrix, fill_on_card.data(),
           point_on_card.data(), reach.data());
    reach.download(out + first);
  });
}

void scatter_times(const Job& job, CardRows& rows, const double* mean, const double* vectors,
                   Index count, double* out) {
  const Index features = rows.view.features;
  const Buffer<double> mean_on_card(job.card, mean, features);
  const Buffer<double> vectors_on_card(job.card, vectors, count * features);
  std::fill_n(out, count * features, 0.0);
  rows.each_chunk(job, [&](const Chunk& chunk, Index /*first*/) {
    const Bands bands(chunk.matrix.count, features);
    const Buffer<Products> projections(job.card, chunk.matrix.count);
    const Buffer<Products> sums(job.card, bands.count * features);
    for (Index done = 0; done < count; done += kVectorsAtOnce) {
      const int now = static_cast<int>(std::min<Index>(kVectorsAtOnce, count - done));
      launch(job.card, teams_for(chunk.matrix.count), project_rows, chunk.matrix,
             mean_on_card.data(), vectors_on_card.data() + done * features, now,
             projections.data());
      launch(job.card, threads_for(bands.count * features), scatter_bands, chunk.matrix, bands,
             mean_on_card.data(), projections.data(), sums.data());
      const std::vector<Products> parts = sums.download();
      for (Index item = 0; item < bands.count * features; ++item) {
        for (int v = 0; v < now; ++v)
          out[(done + v) * features + item % features] += parts[item].at[v];
      }
      job.pause();
    }
  });
}

}  // namespace flashsom::gpu
