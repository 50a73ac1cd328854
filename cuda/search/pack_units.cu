#include <cuda_fp16.h>

#include <algorithm>

#include "runtime/launch.cuh"
#include "search/pack.hpp"

namespace flashsom::gpu {
namespace {

struct UnitPacking {
  Matrix units;
  Packing packing;
  int width;
  Axis* axes;
  Extent* extent;

  // A unit's feature, centred and times its factor, for any place in the packed tiles.
  __device__ double centred(Index unit, int f) const {
    if (unit >= units.count) return 0;
    const bool angular = is_angular(units.metric);
    if (f >= units.features) return angular && f == units.features && !units.takes_part(unit);
    const double value = (units.coordinate(unit, f) - axes[f].centre) * factor(f);
    return std::isnan(value) ? 0 : value;
  }
  __device__ double factor(int f) const { return is_angular(units.metric) ? 1 : units.factors[f]; }

  // Brings the longest unit to between 8 and 16. Float16 then holds rows some thousand times as
  // long, and resolves units some thousand times as short.
  __device__ double scale() const {
    const double length = extent->length;
    return length > 0 && length < INFINITY ? ldexp(1.0, 3 - ilogb(length)) : 1;
  }
};

// Numbers that are not negative order as their bits do.
__device__ void raise_to(double* most, double value) {
  atomicMax(reinterpret_cast<unsigned long long*>(most),
            static_cast<unsigned long long>(__double_as_longlong(fabs(value))));
}
__device__ void raise_to(float* most, double value) {
  atomicMax(reinterpret_cast<unsigned*>(most), __float_as_uint(__double2float_ru(fabs(value))));
}

// The median of a few units, which a far-off one does not drag away. A warp to each feature, and a
// lane to each of the units.
__global__ void find_centre(UnitPacking job) {
  const Index f = Warp::item();
  if (f >= job.units.features) return;
  // Steps of the golden ratio spread over the map whatever its width.
  const Index unit = (Index{Warp::lane()} * 40503 % 65536) * job.units.count / 65536;
  const double own = job.units.coordinate(unit, static_cast<int>(f));
  int below = 0;
  for (int lane = 0; lane < kWarp; ++lane) below += Warp::of_lane(lane, own) < own ? 1 : 0;
  const double median = Warp::most<double>(below < kWarp / 2 ? own : -INFINITY);
  if (Warp::lane() == 0) job.axes[f].centre = median;
}

// A warp to each unit. All raise the one extent, atomically.
__global__ void find_extent(UnitPacking job) {
  const Index unit = Warp::item();
  if (unit >= job.units.count) return;
  double sum = 0;
  Warp::each(job.width, [&](int f) {
    const double value = job.centred(unit, f);
    sum = fma(value, value, sum);
  });
  sum = Warp::sum(sum);
  if (Warp::lane() == 0) raise_to(&job.extent->length, sqrt(sum));
}

// Where a unit's feature lies among the halves: see multiply_add for a lane's share. Units change
// places within a strip, so that the scores which one lane gets are of eight units in a run.
__device__ Index half_offset(Index unit, int f, int width) {
  const int own = static_cast<int>(unit % kStrip);
  const int product = own % 8 / 2;
  const int lane = (own / 8 * 2 + own % 2) * 4 + f % 8 / 2;
  const int word = product % 2 * 2 + f / 8 % 2;
  const Index step = unit / kStrip * (width / kHalfStep) + f / kHalfStep;
  return (((step * 2 + product / 2) * kWarp + lane) * 4 + word) * 2 + f % 2;
}

// A warp to each unit of the tiles. The first also completes the axes.
__global__ void write_units(UnitPacking job, char* out, float* biases) {
  const Index unit = Warp::item();
  const double scale = job.scale();
  const bool halves = job.packing == Packing::kHalves;
  double squares = 0;
  double lost = 0;
  Warp::each(job.width, [&](int f) {
    const double value = job.centred(unit, f) * scale;
    auto rounded = static_cast<float>(value);
    if (halves) {
      const __half half = __float2half_rn(-2 * rounded);
      reinterpret_cast<__half*>(out)[half_offset(unit, f, job.width)] = half;
      rounded = __half2float(half) / -2;
    } else {
      reinterpret_cast<float*>(out)[(unit / kTile * job.width + f) * kTile + unit % kTile] =
          rounded;
    }
    squares += static_cast<double>(rounded) * rounded;
    lost += (value - rounded) * (value - rounded);
  });
  squares = Warp::sum(squares);
  const double length = sqrt(squares);
  const double error = sqrt(Warp::sum(lost));

  for (int f = Warp::lane(); unit == 0 && f < job.width; f += kWarp) {
    const bool used = f < job.units.features && !job.units.left_out(f);
    job.axes[f].multiplier = used ? job.factor(f) * scale : NAN;
    // Rows cannot be packed then, and this sends them all to float64.
    if (std::isinf(job.axes[f].multiplier)) raise_to(&job.extent->longest, INFINITY);
  }
  if (Warp::lane() != 0) return;
  const float bias = unit >= job.units.count ? INFINITY : halves ? static_cast<float>(squares) : 0;
  if (halves) {
    const Index at = ((unit / kStrip * 4 + unit % 8 / 2) * 4 + unit % kStrip / 8) * 4 + unit % 2;
    biases[at] = biases[at + 2] = bias;
  } else {
    biases[unit] = bias;
  }
  if (unit >= job.units.count) return;
  raise_to(&job.extent->longest, length);
  if (error > least_error(job.width)) raise_to(&job.extent->relative_error, error / length);
  atomicMax(&job.extent->shortest[unit % Extent::kClasses],
            ~__float_as_uint(__double2float_ru(length)));
}

}  // namespace

static_assert(kTile * kWarp % kBlock == 0, "whole tiles are whole blocks of warps");

PackedUnits pack_units(Gpu& gpu, const Matrix& units, Packing packing) {
  const bool centring = packing != Packing::kDirections;
  const bool halves = packing == Packing::kHalves;
  const int features = units.features + (centring && is_angular(units.metric) ? 1 : 0);
  const int width = halves ? static_cast<int>(round_up(features, kHalfStep)) : features;
  const Index filled = round_up(units.count, kTile);
  PackedUnits packed{.packing = packing,
                     .features = features,
                     .width = width,
                     .values = {gpu, filled * width * (halves ? 2 : 4)},
                     .biases = {gpu, filled * (halves ? 2 : 1)},
                     .axes = {gpu, width},
                     .extent = {gpu, 1}};
  const UnitPacking job{units, packing, width, packed.axes.data(), packed.extent.data()};
  packed.extent.set_bytes(0);
  if (centring) {
    launch(gpu, groups_for<Warp>(units.features), find_centre, job);
    launch(gpu, groups_for<Warp>(units.count), find_extent, job);
  } else {
    packed.axes.set_bytes(0);
  }
  launch(gpu, groups_for<Warp>(filled), write_units, job, packed.values.data(),
         packed.biases.data());
  return packed;
}

}  // namespace flashsom::gpu
