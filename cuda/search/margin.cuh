// How far above a score that k units reach the scores of the true k nearest can lie.
#pragma once

#include "search/pack.hpp"

namespace flashsom::gpu {

// Of one row. With q = score + offset, which is a squared distance or a plain one, the limit is
// score + growth · q + slope · √q + constant.
struct alignas(16) Margin {
  float offset = 0;
  float growth = 0;
  float slope = 0;
  float constant = 0;  // not finite where the arithmetic says nothing

  __device__ float limit(float score) const {
    const float q = fmaxf(score + offset, 0x1p-120F);
    return score + fmaf(q, fmaf(slope, rsqrtf(q), growth), constant);
  }
};

// For ‖w‖² - 2 x·w of the rounded x and w, which is ‖x - w‖² - ‖x‖² give or take `summing`. Let u
// reach the score, at a distance of at most √q, and let v be truly nearer. Rounding both units
// moves their difference by at most 4 · slip · (√q + x.slip + slip), and rounding the row by
// 2 · x.slip · ‖u - v‖, where ‖u - v‖ is bounded by their lengths and also by their distances.
__device__ inline Margin product_margin(const RowRounding& x, const Extent& extent, int width) {
  // Tensor cores cut their sums off rather than round them, which doubles the error.
  const float relative = 2 * sum_error(width);
  // Four units are no longer than `shorter`. While `relative` is under 1/20, a unit longer than
  // `longest` scores above all that are as near as those, so a far-off unit widens no margin.
  float shorter = 0;
  for (const unsigned bits : extent.shortest) shorter = fmaxf(shorter, __uint_as_float(~bits));
  const float longest = fminf(extent.longest, 3 * (x.length + x.slip) + 2 * shorter) + 0x1p-12F;
  // Units that float64 itself cannot tell apart all go forward, so the lowest index wins.
  const float settling = 0x1p-28F * relative * (x.length + longest) * (x.length + longest);
  const float summing = relative * longest * (2 * x.length + longest) + settling;
  const float slip = extent.slip * longest + least_slip(width);
  const bool by_lengths = 2 * longest < x.length;
  const float slope = 4 * slip + (by_lengths ? 0 : 4 * x.slip);
  const float constant =
      2 * summing + slope * (x.slip + slip) + (by_lengths ? 4 * x.slip * longest : 0);
  return {.offset = x.length * x.length + summing,
          .slope = 1.001F * slope,
          .constant = relative < 0.05F ? 1.001F * constant : INFINITY};
}

// For Σt², Σ|t| or max|t| in float32. Rounding both vectors moves a distance by 2⁻²⁴ (‖x‖ + ‖w‖) at
// most, and ‖w‖ ≤ ‖x‖ + distance. So with g = 1 + error, the limit of the distance is
// (distance · g + slip) · g, and these are bounds on its terms for an error under 0.1.
__device__ inline Margin difference_margin(Metric metric, const RowRounding& x, int width) {
  const float error = sum_error(metric == Metric::kChebyshev ? 0 : width);
  const float norm = metric == Metric::kManhattan ? sqrtf(static_cast<float>(width)) : 1;
  const float slip = 0x1p-22F * norm * x.length + 1e-15F;
  if (metric != Metric::kEuclidean) return {.growth = 2.5F * error, .constant = 2 * slip};
  return {.growth = 5 * error, .slope = 3 * slip, .constant = 2 * slip * slip};
}

}  // namespace flashsom::gpu
