// How far above a score that k units reach the scores of the true k nearest can lie.
//
// A margin is made for one row. `holds` is false where the arithmetic says nothing.
#pragma once

#include "search/pack.hpp"

namespace flashsom::gpu {

// For ‖w‖² - 2 x·w of the rounded x and w, which is ‖x - w‖² - ‖x‖² give or take `summing`. Let u
// reach the score, at a distance of at most √q = √(score + offset), and let v be truly nearer.
// Rounding both units moves their difference by at most 4 · unit_error · (√q + x.error +
// unit_error), and rounding the row by 2 · x.error · ‖u - v‖, where ‖u - v‖ is bounded by their
// lengths and also by their distances.
struct ProductMargin {
  __device__ ProductMargin(const RowRounding& x, const Extent& extent, int width);

  __device__ bool holds() const { return constant < INFINITY; }
  __device__ float limit(float score) const {
    const float q = fmaxf(score + offset, 0x1p-120F);
    return score + fmaf(slope * q, rsqrtf(q), constant);
  }

  float offset;
  float slope;
  float constant;
};

__device__ inline ProductMargin::ProductMargin(const RowRounding& x, const Extent& extent,
                                               int width) {
  // Tensor cores cut their sums off rather than round them, which doubles the error.
  const float relative = 2 * sum_error(width);
  // Four units are no longer than `shorter`. While `relative` is under 1/20, a unit longer than
  // `longest` scores above all that are as near as those, so a far-off unit widens no margin.
  float shorter = 0;
  for (const unsigned bits : extent.shortest) shorter = fmaxf(shorter, __uint_as_float(~bits));
  const float longest = fminf(extent.longest, 3 * (x.length + x.error) + 2 * shorter) + 0x1p-12F;
  // Units that float64 itself cannot tell apart all go forward, so the lowest index wins.
  const float ties = 0x1p-28F * relative * (x.length + longest) * (x.length + longest);
  const float summing = relative * longest * (2 * x.length + longest) + ties;
  const float unit_error = extent.relative_error * longest + least_error(width);
  const bool by_lengths = 2 * longest < x.length;
  // A thousandth more covers the rounding of these bounds themselves.
  slope = 1.001F * 4 * (unit_error + (by_lengths ? 0 : x.error));
  constant = 1.001F * (2 * summing + (by_lengths ? 4 * x.error * longest : 0)) +
             slope * (x.error + unit_error);
  offset = x.length * x.length + summing;
  if (!(relative < 0.05F && x.length < 0x1p55F)) constant = INFINITY;
}

// For a norm's key in float32. Rounding both vectors moves a distance by 2⁻²⁴ (‖x‖ + ‖w‖) at most,
// and ‖w‖ ≤ ‖x‖ + distance. The rest of `moved` is for terms too small for float32.
template <class M>
struct DifferenceMargin {
  __device__ DifferenceMargin(const RowRounding& x, const Extent& /*extent*/, int width)
      : growth(1 + sum_error(static_cast<int>(M::rounded_sums(width)))),
        length(x.length * M::most_per_length(width)),
        moved(0x1p-22F * length + M::root(0x1p-100F)) {}

  __device__ bool holds() const { return growth < 1.1F && M::power(length) < 0x1p110F; }
  __device__ float limit(float score) const {
    return M::power(fmaf(M::root(score), growth, moved) * growth);
  }

  float growth;
  float length;
  float moved;
};

// For scores that carry their own doubt.
struct NoMargin {
  __device__ NoMargin(const RowRounding& /*x*/, const Extent& /*extent*/, int width)
      : error(sum_error(width)) {}

  __device__ bool holds() const { return error < 0.1F; }
  __device__ float limit(float score) const { return score; }

  float error;
};

}  // namespace flashsom::gpu
