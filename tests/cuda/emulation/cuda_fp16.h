// Stands in for CUDA's header: IEEE float16, rounded to nearest.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

struct __half {
  std::uint16_t bits;
};

inline __half __float2half_rn(float value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const float size = std::fabs(value);
  if (!(size < 65520))
    return {static_cast<std::uint16_t>(sign | (size >= 65520 ? 0x7c00 : 0x7e00))};
  const int exponent = std::max(std::ilogb(size), -14);
  // The leading one, and a carry out of the fraction, both add to the exponent's field.
  const auto fraction = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return {static_cast<std::uint16_t>(sign | (((exponent + 14) << 10) + fraction))};
}

inline std::uint16_t __half_as_ushort(__half half) { return half.bits; }

inline float __half2float(__half half) {
  const int field = half.bits >> 10 & 31;
  const int fraction = half.bits & 1023;
  const float size = field == 31  ? (fraction == 0 ? INFINITY : NAN)
                     : field == 0 ? fraction * 0x1p-24F
                                  : (1024 + fraction) * 0x1p-25F * static_cast<float>(1 << field);
  return half.bits >> 15 != 0 ? -size : size;
}
