// Rows and units, rounded and laid out for a nominator.
//
// Both are centred on the codebook and scaled by a power of two. Under an angular metric they are
// directions, between which the Euclidean distance ranks as the angle does; a last feature is one
// for a unit with no direction, which sets it at right angles to every row.
#pragma once

#include <cstdint>

#include "buffer.hpp"
#include "matrix.hpp"

namespace flashsom::gpu {

// Vectors are packed in tiles, and the last tile is filled up with zeros.
inline constexpr int kTile = 64;
// Features in one tensor-core product.
inline constexpr int kHalfStep = 16;

enum class Packing : std::uint8_t {
  kHalves,      // float16, as [tile][step][16 vectors][lane][4 words], a word being two features
  kFloats,      // float32, as [tile][feature][vector]; a row is NaN where it takes no part
  kDirections,  // the same, but neither centred nor scaled, and without the last feature
};
inline constexpr int kPackings = 3;

// Of a codebook.
struct Extent {
  double length;  // of the longest centred unit, before scaling
  double slip;    // the largest rounding error of a unit, as a share of its length
};

// Of a packed row, in the packed units' scale.
struct RowRounding {
  double length;
  double slip;  // the length of what rounding took away
};

struct PackedUnits {
  Packing packing;
  int width;  // features as packed
  Buffer<char> values;
  Buffer<float> biases;  // added to a score: ‖w‖² for kHalves, and infinity for the filling
  Buffer<double> centre;
  Buffer<Extent> extent;
};

struct PackedRows {
  Buffer<char> values;
  Buffer<float> multipliers;  // -2 times the power of two that a row was divided by to fit float16
  Buffer<RowRounding> roundings;
};

// Brings the longest unit to just under 2¹⁵, at the top of float16's range.
__device__ inline double frame_scale(const Extent& extent) {
  const double length = extent.length;
  return length > 0 && length < INFINITY ? ldexp(1.0, 14 - ilogb(length)) : 1;
}

// What float16's smallest numbers can take from a packed unit, beside the extent's share.
__device__ inline double least_slip(int width) {
  return 0x1p-24 * sqrt(static_cast<double>(width));
}

PackedUnits pack_units(Card& card, const Matrix& units, Packing packing);
PackedRows pack_rows(Card& card, const Matrix& rows, const PackedUnits& units);

}  // namespace flashsom::gpu
