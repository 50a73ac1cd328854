#include <cuda_fp16.h>

#include <algorithm>

#include "launch.cuh"
#include "pack.hpp"

namespace flashsom::gpu {
namespace {

struct PackFrame {
  Packing packing;
  int width;
  const double* centre;
  Extent* extent;
};

// Feature f of a vector, before centring. NaN where it takes no part.
__device__ double coordinate(const Matrix& vectors, Index at, int f) {
  if (!is_angular(vectors.metric)) return vectors.cell(at, f);
  return vectors.traits[at].direction.of(vectors.scaled(at, f));
}

// The same, centred and times its factor, for any vector and feature of the packed tiles.
__device__ double centred(const Matrix& vectors, const PackFrame& frame, Index at, int f) {
  if (at >= vectors.count) return 0;
  const bool angular = is_angular(vectors.metric);
  if (f >= vectors.features) return angular && f == vectors.features && !vectors.takes_part(at);
  return (coordinate(vectors, at, f) - frame.centre[f]) * (angular ? 1 : vectors.factors[f]);
}

__device__ double centred_length(const Matrix& vectors, const PackFrame& frame, Index at) {
  double sum = 0;
  for (int f = Team::lane(); f < frame.width; f += Team::kLanes) {
    const double value = centred(vectors, frame, at, f);
    if (!std::isnan(value)) sum += value * value;
  }
  return sqrt(Team::sum(sum));
}

// Doubles that are not negative order as their bits do.
__device__ void raise_to(double* most, double value) {
  atomicMax(reinterpret_cast<unsigned long long*>(most),
            static_cast<unsigned long long>(__double_as_longlong(fabs(value))));
}

// The median of a few units, which a far-off one does not drag away. A thread to each feature.
__global__ void find_centre(Matrix units, double* centre) {
  constexpr int kSample = 31;
  const Index f = thread_item();
  if (f >= units.features) return;
  double sample[kSample];
  FLASHSOM_UNROLL
  for (int i = 0; i < kSample; ++i) {
    // Steps of the golden ratio spread over the map whatever its width.
    const Index unit = (Index{i} * 40503 % 65536) * units.count / 65536;
    sample[i] = coordinate(units, unit, static_cast<int>(f));
  }
  double median = -INFINITY;
  FLASHSOM_UNROLL
  for (const double candidate : sample) {
    int below = 0;
    FLASHSOM_UNROLL
    for (const double other : sample) below += other < candidate ? 1 : 0;
    if (below <= kSample / 2) median = fmax(median, candidate);
  }
  centre[f] = median;
}

// A team to each unit. All raise the one extent, atomically.
__global__ void find_extent(Matrix units, PackFrame frame) {
  const Index unit = Team::item();
  if (unit >= units.count) return;
  const double length = centred_length(units, frame, unit);
  if (Team::lane() == 0) raise_to(&frame.extent->length, length);
}

// Where feature f of a vector lies among the halves: see multiply_add for a lane's share. Units
// change places within a tile, so that the scores which one lane gets are of 16 units in a run.
template <bool kUnits>
__device__ Index half_offset(Index at, int f, int width) {
  const int own = static_cast<int>(at % kTile);
  const int place = kUnits ? own % 16 / 2 * 8 + own / 16 * 2 + own % 2 : own;
  const int lane = place % 8 * 4 + f % 8 / 2;
  const int lower = place / 8 % 2;
  const int later = f / 8 % 2;
  const int word = kUnits ? 2 * lower + later : lower + 2 * later;
  const Index step = at / kTile * (width / kHalfStep) + f / kHalfStep;
  return (((step * 4 + place / 16) * kWarp + lane) * 4 + word) * 2 + f % 2;
}

// Writes a vector times `scale`, and gives the length and the slip of what was written.
template <bool kUnits>
__device__ RowRounding write_vector(const Matrix& vectors, const PackFrame& frame, Index at,
                                    double scale, char* out) {
  double squares = 0;
  double lost = 0;
  for (int f = Team::lane(); f < frame.width; f += Team::kLanes) {
    double value = centred(vectors, frame, at, f) * scale;
    if (std::isnan(value) && (kUnits || frame.packing == Packing::kHalves)) value = 0;
    auto rounded = static_cast<float>(value);
    if (frame.packing == Packing::kHalves) {
      const __half half = __float2half_rn(rounded);
      reinterpret_cast<__half*>(out)[half_offset<kUnits>(at, f, frame.width)] = half;
      rounded = __half2float(half);
    } else {
      reinterpret_cast<float*>(out)[(at / kTile * frame.width + f) * kTile + at % kTile] = rounded;
    }
    if (std::isnan(value)) continue;
    squares += static_cast<double>(rounded) * rounded;
    lost += (value - rounded) * (value - rounded);
  }
  return {sqrt(Team::sum(squares)), sqrt(Team::sum(lost))};
}

// A team to each unit of the tiles.
__global__ void write_units(Matrix units, PackFrame frame, char* out, float* biases) {
  const Index unit = Team::item();
  const auto [length, slip] =
      write_vector<true>(units, frame, unit, frame_scale(*frame.extent), out);
  if (Team::lane() != 0) return;
  const double bias = frame.packing == Packing::kHalves ? length * length : 0;
  biases[unit] = unit < units.count ? static_cast<float>(bias) : INFINITY;
  if (slip > least_slip(frame.width)) raise_to(&frame.extent->slip, slip / length);
}

// A team to each row of the tiles.
__global__ void write_rows(Matrix rows, PackFrame frame, char* out, float* multipliers,
                           RowRounding* roundings) {
  const Index row = Team::item();
  const double scale = frame_scale(*frame.extent);
  double divisor = 1;
  if (frame.packing == Packing::kHalves) {
    const double length = centred_length(rows, frame, row) * scale;
    if (length >= 0x1p15 && length < 0x1p100) divisor = ldexp(1.0, ilogb(length) - 14);
  }
  const auto [length, slip] = write_vector<false>(rows, frame, row, scale / divisor, out);
  if (Team::lane() != 0) return;
  multipliers[row] = static_cast<float>(-2 * divisor);
  roundings[row] = {length * divisor, slip * divisor};
}

PackFrame frame_of(const PackedUnits& units) {
  return {units.packing, units.width, units.centre.data(), units.extent.data()};
}

Buffer<char> tiles_for(Card& card, Index vectors, Packing packing, Index width) {
  return {card, vectors * width * (packing == Packing::kHalves ? 2 : 4)};
}

}  // namespace

static_assert(kTile * Team::kLanes % kBlock == 0, "whole tiles are whole blocks of teams");

PackedUnits pack_units(Card& card, const Matrix& units, Packing packing) {
  const bool centring = packing != Packing::kDirections;
  const Index features = units.features + (centring && is_angular(units.metric) ? 1 : 0);
  const Index width = packing == Packing::kHalves ? round_up(features, kHalfStep) : features;
  const Index filled = round_up(units.count, kTile);
  PackedUnits packed{
      packing,        static_cast<int>(width), tiles_for(card, filled, packing, width),
      {card, filled}, {card, units.features},  {card, 1}};
  packed.extent.set_bytes(0);
  if (centring) {
    launch(card, threads_for(units.features), find_centre, units, packed.centre.data());
    launch(card, teams_for(units.count), find_extent, units, frame_of(packed));
  } else {
    packed.centre.set_bytes(0);
  }
  launch(card, teams_for(filled), write_units, units, frame_of(packed), packed.values.data(),
         packed.biases.data());
  return packed;
}

PackedRows pack_rows(Card& card, const Matrix& rows, const PackedUnits& units) {
  const Index filled = round_up(rows.count, kTile);
  PackedRows packed{
      tiles_for(card, filled, units.packing, units.width), {card, filled}, {card, filled}};
  launch(card, teams_for(filled), write_rows, rows, frame_of(units), packed.values.data(),
         packed.multipliers.data(), packed.roundings.data());
  return packed;
}

}  // namespace flashsom::gpu
