// Rows are sorted by winner and cut into pieces of equal length, so that a unit which wins them all
// costs no more than any other share-out. Every sum has a fixed order.
#include <algorithm>
#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "batch/sums.hpp"
#include "rows/column.cuh"
#include "search/search.hpp"

namespace flashsom::gpu {
namespace {

constexpr int kPiece = 128;

// Rows in the order of their winners. Those that add nothing come last, with the key `units`.
struct Sorted {
  const unsigned* keys;
  const int* rows;
  int count;
  int units;
  int columns;  // the features, and then the distance to the winner
};

// A thread to each row.
__global__ void make_keys(Matrix rows, const std::int64_t* winners, int units, unsigned* keys,
                          int* numbers) {
  const Index row = thread_item();
  if (row >= rows.count) return;
  keys[row] = static_cast<unsigned>(rows.weight(row) > 0 ? winners[row] : units);
  numbers[row] = static_cast<int>(row);
}

// A thread to each column of each piece. Pieces and winners both rise along the sorted rows, so
// piece + winner numbers the parts without a clash.
__global__ void sum_pieces(Matrix rows, Sorted sorted, const double* origin,
                           const double* distances, WeightedSum* parts) {
  const Index piece = thread_item() / sorted.columns;
  const int f = static_cast<int>(thread_item() % sorted.columns);
  if (piece * kPiece >= sorted.count) return;
  const auto begin = static_cast<int>(piece * kPiece);
  const int end = std::min(begin + kPiece, sorted.count);
  const double zero = f < rows.features ? origin[f] : 0;
  unsigned unit = sorted.keys[begin];
  WeightedSum part;
  walk_column(
      rows, f, distances, begin, end, [&](int at) { return sorted.rows[at]; },
      [&](int at, double weight, double value) {
        if (!std::isnan(value)) part.add(weight, {value - zero, 1});
        const unsigned next = at + 1 < end ? sorted.keys[at + 1] : ~0U;
        if (next == unit) return;
        parts[(piece + unit) * sorted.columns + f] = part;
        part = {};
        unit = next;
      });
}

__device__ int first_with_key(const Sorted& sorted, Index key) {
  int low = 0;
  for (int high = sorted.count; low < high;) {
    const int middle = low + (high - low) / 2;
    if (sorted.keys[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// A thread to each column of each unit.
__global__ void add_pieces(Sorted sorted, const WeightedSum* parts, WeightedSum* by_unit,
                           WeightedSum* errors) {
  const Index unit = thread_item() / sorted.columns;
  const int f = static_cast<int>(thread_item() % sorted.columns);
  if (unit >= sorted.units) return;
  const int begin = first_with_key(sorted, unit);
  const int end = first_with_key(sorted, unit + 1);
  if (begin == end) return;
  WeightedSum sum;
  FLASHSOM_UNROLL_FOUR
  for (Index piece = begin / kPiece; piece <= (end - 1) / kPiece; ++piece) {
    sum.add(1, parts[(piece + unit) * sorted.columns + f]);
  }
  const int features = sorted.columns - 1;
  (f < features ? by_unit[unit * features + f] : errors[unit]).add(1, sum);
}

void add_chunk(Gpu& gpu, const Matrix& rows, const Winners& winners, const GpuCodebook& codebook,
               WeightedSum* by_unit, WeightedSum* errors) {
  const int units = codebook.matrix.count;
  const Buffer<unsigned> keys(gpu, rows.count), sorted_keys(gpu, rows.count);
  const Buffer<int> numbers(gpu, rows.count), sorted_numbers(gpu, rows.count);
  launch(gpu, threads_for(rows.count), make_keys, rows, winners.units.data(), units, keys.data(),
         numbers.data());

  // The sort is stable. Without scratch it only says how much it needs.
  std::size_t scratch_bytes = 0;
  const auto sort = [&](void* scratch) {
    check(cub::DeviceRadixSort::SortPairs(
              scratch, scratch_bytes, keys.data(), sorted_keys.data(), numbers.data(),
              sorted_numbers.data(), rows.count, 0,
              static_cast<int>(std::bit_width(static_cast<unsigned>(units))), gpu.stream),
          "sorting rows by winner");
  };
  sort(nullptr);
  sort(Buffer<char>(gpu, std::max<Index>(1, static_cast<Index>(scratch_bytes))).data());

  const Sorted sorted{sorted_keys.data(), sorted_numbers.data(), rows.count, units,
                      rows.features + 1};
  const Index pieces = divide_up(rows.count, kPiece);
  const Buffer<WeightedSum> parts(gpu, (pieces + units) * sorted.columns);
  launch(gpu, threads_for(pieces * sorted.columns), sum_pieces, rows, sorted,
         codebook.on_gpu->origin.data(), winners.distances.data(), parts.data());
  launch(gpu, threads_for(Index{units} * sorted.columns), add_pieces, sorted, parts.data(), by_unit,
         errors);
}

}  // namespace

GpuSums::GpuSums(Gpu& owner, Index unit_count, Index feature_count, Buffer<WeightedSum> values)
    : gpu(owner), by_unit(std::move(values)) {
  units = unit_count;
  features = feature_count;
}

void GpuSums::download(double* totals, double* mass) const {
  const Selection selection(gpu.ordinal);
  const std::vector<WeightedSum> values = by_unit.download();
  // Without gaps a unit's masses are all equal, but for the zeros of the features left out.
  const Index sharing = mass_per_feature ? 1 : features;
  std::fill_n(mass, units * features / sharing, 0.0);
  for (Index cell = 0; cell < units * features; ++cell) {
    totals[cell] = values[cell].total;
    mass[cell / sharing] = std::max(mass[cell / sharing], values[cell].mass);
  }
}

std::shared_ptr<GpuSums> upload_sums(Gpu& gpu, Index units, Index features, const double* totals,
                                     const double* mass, bool mass_per_feature) {
  std::vector<WeightedSum> values(units * features);
  for (Index cell = 0; cell < units * features; ++cell) {
    values[cell] = {totals[cell], mass[mass_per_feature ? cell : cell / features]};
  }
  auto sums = std::make_shared<GpuSums>(gpu, units, features, Buffer<WeightedSum>(gpu, values));
  sums->mass_per_feature = mass_per_feature;
  return sums;
}

std::shared_ptr<GpuSums> sum_by_winner(const Job& job, GpuRows& rows, const GpuCodebook& codebook) {
  const Index units = codebook.matrix.count;
  const Index features = rows.view.features;
  auto sums = std::make_shared<GpuSums>(job.gpu, units, features,
                                        Buffer<WeightedSum>(job.gpu, units * features));
  const Buffer<WeightedSum> errors(job.gpu, units);
  sums->by_unit.set_bytes(0);
  errors.set_bytes(0);
  rows.each_chunk(job, [&](const Chunk& chunk, Index /*first*/) {
    sums->mass_per_feature |= chunk.gaps;
    add_chunk(job.gpu, chunk.matrix, find_winners(job, chunk.matrix, chunk.gaps, codebook, 1, true),
              codebook, sums->by_unit.data(), errors.data());
  });
  for (const WeightedSum& error : errors.download()) {
    sums->error.distance += error.total;
    sums->error.weight += error.mass;
  }
  return sums;
}

}  // namespace flashsom::gpu
