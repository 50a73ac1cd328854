// The GEMM-shaped step that searching, smoothing, PCA and the table trainer are built from.
#pragma once

#include "cpu/simd/lanes.hpp"

FLASHSOM_BEGIN_TARGET

// Six by two vectors is twelve accumulators, which leaves AVX2 four registers for loads.
inline constexpr int kBlock = 6;

template <class T>
struct Block {
  Lanes<T> sums[kBlock];  // NOLINT(modernize-avoid-c-arrays): std::array's members are not widened

  FLASHSOM_INLINE Lanes<T>& operator[](int at) { return sums[at]; }
  FLASHSOM_INLINE const Lanes<T>& operator[](int at) const { return sums[at]; }

  // sums[i] += six[i * step] * lanes
  FLASHSOM_INLINE void add(const T* six, Index step, const Lanes<T>& lanes) {
    const Lanes<T> held{lanes.low, lanes.high};
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) sums[i] = sums[i] + held * six[i * step];
  }
  FLASHSOM_INLINE void write(Lanes<T>* to) const {
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) to[i] = {sums[i].low, sums[i].high};
  }
  FLASHSOM_INLINE Lanes<T> least() const {
    return min(min(min(sums[0], sums[1]), min(sums[2], sums[3])), min(sums[4], sums[5]));
  }
};

template <class T>
FLASHSOM_INLINE Block<T> zero_block() {
  const Lanes<T> zero = splat<T>(0);
  return {{zero, zero, zero, zero, zero, zero}};
}

// out[i] = ‖a - others[i]‖². `width` is a whole number of vectors. Several at once keep more loads
// in flight.
template <int kCount>
FLASHSOM_INLINE void squared_distances(const float* a, const float* const* others, Index width,
                                       float* out) {
  Block<float> totals = zero_block<float>();
  Index f = 0;
  for (; f + kLanes<float> <= width; f += kLanes<float>) {
    const Floats own = load(a + f);
    FLASHSOM_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const Floats t = own - load(others[i] + f);
      totals[i] = totals[i] + t * t;
    }
  }
  FLASHSOM_UNROLL
  for (int i = 0; i < kCount; ++i) {
    if (f < width) {
      const Vector<float> t = load_vector(a + f) - load_vector(others[i] + f);
      totals[i].low += t * t;
    }
    out[i] = sum(totals[i]);
  }
}

FLASHSOM_INLINE float squared_distance(const float* a, const float* b, Index width) {
  float squared = 0;
  squared_distances<1>(a, &b, width, &squared);
  return squared;
}

// In the next two, a panel holds one vector in each lane: panel[f] is their feature f. The rows are
// `stride` apart. Rows, features and results all have room for a whole number of blocks.

// out[r] = rows[r] · panel
template <class T>
FLASHSOM_INLINE void dot_rows(const Lanes<T>* panel, Index depth, const T* rows, Index stride,
                              Index count, Lanes<T>* out) {
  for (Index r = 0; r < count; r += kBlock) {
    Block<T> block = zero_block<T>();
    for (Index f = 0; f < depth; ++f) block.add(rows + r * stride + f, stride, panel[f]);
    block.write(out + r);
  }
}

// panel = kept * panel + Σ shares[i] * rows[i], and returns the new panel's squared lengths.
template <class T>
FLASHSOM_INLINE Lanes<T> blend_rows(Lanes<T>* panel, Index depth, const Lanes<T>& kept,
                                    const Lanes<T>* shares, const T* const* rows, Index count) {
  Lanes<T> squares = splat<T>(0);
  for (Index f = 0; f < depth; f += kBlock) {
    Block<T> block;
    FLASHSOM_UNROLL
    for (int i = 0; i < kBlock; ++i) block[i] = panel[f + i] * kept;
    for (Index r = 0; r < count; ++r) block.add(rows[r] + f, 1, shares[r]);
    block.write(panel + f);
    squares = squares + ((block[0] * block[0] + block[1] * block[1] + block[2] * block[2]) +
                         (block[3] * block[3] + block[4] * block[4] + block[5] * block[5]));
  }
  return squares;
}

FLASHSOM_END_TARGET
