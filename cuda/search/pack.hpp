// Rows and units, rounded and laid out for a filter.
//
// Both are centred on the codebook and scaled by a power of two. Under an angular metric they are
// directions, between which the Euclidean distance ranks as the angle does; a last feature is one
// for a unit with no direction, which sets it at right angles to every row.
#pragma once

#include <cstdint>

#include "rows/matrix.hpp"
#include "runtime/buffer.hpp"

namespace flashsom::gpu {

// Vectors are packed in tiles, and the last tile is filled up.
inline constexpr int kTile = 64;
// The features and the rows of one tensor-core product, and the units of four of them.
inline constexpr int kHalfStep = 16;
inline constexpr int kProductRows = 16;
inline constexpr int kStrip = 32;

enum class Packing : std::uint8_t {
  // float16, as the operands of multiply_add: rows as [16 rows][step][lane][4 words], and -2 times
  // the units as [strip][step][2][lane][4 words]
  kHalves,
  kFloats,      // float32, as [tile][feature][vector]; a row is NaN in its gaps
  kDirections,  // the same, but neither centred nor scaled, and without the last feature
};
inline constexpr int kPackings = 3;

// One 16-byte load or store.
template <class T>
struct alignas(16) Four {
  T at[4];
};

// A row's value is packed as (value - centre) * multiplier. The multiplier is NaN for a feature
// that is left out, or only fills the last step.
struct alignas(16) Axis {
  double centre;
  double multiplier;
};

// Of a codebook. It starts as zero, and atomics raise each field.
struct Extent {
  static constexpr int kClasses = 4;

  double length;         // of the longest centred unit, before scaling
  float longest;         // the same, as packed
  float relative_error;  // the largest rounding error of a unit, as a share of its length
  // The inverted bits of the least packed length among the units of each index modulo kClasses.
  unsigned shortest[kClasses];
};

// Upper bounds for a packed row.
struct alignas(8) RowRounding {
  float length;  // negative for a row that takes no part, or only fills the last tile
  float error;   // the length of what rounding to float16 took away
};

struct PackedUnits {
  Packing packing;
  int features;  // with the last one of an angular metric
  int width;     // in whole steps, for kHalves
  Buffer<char> values;
  // What a score starts from: infinity for the filling, and else zero. For kHalves it is ‖w‖², and
  // stands twice, as multiply_add takes it: [strip][product][lane % 4][4].
  Buffer<float> biases;
  Buffer<Axis> axes;
  Buffer<Extent> extent;
};

struct PackedRows {
  Buffer<char> values;
  Buffer<RowRounding> roundings;
};

// Relative error of a float32 sum of `width` products, doubled for safety.
FLASHSOM_HOST_DEVICE inline float sum_error(int width) {
  return static_cast<float>(width + 8) * 0x1p-23F;
}

// What float16's smallest numbers can take from a packed unit, beside the extent's share.
__device__ inline float least_error(int width) {
  return 0x1p-26F * sqrtf(static_cast<float>(width));
}

PackedUnits pack_units(Gpu& gpu, const Matrix& units, Packing packing);
PackedRows pack_rows(Gpu& gpu, const Matrix& rows, const PackedUnits& units);

}  // namespace flashsom::gpu
