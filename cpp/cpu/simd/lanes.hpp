// Lanes<T>: two vector registers, the unit in which every kernel works.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "cpu/simd/target.hpp"
#include "map/types.hpp"

FLASHSOM_BEGIN_TARGET

template <class T, int kCount>
struct VectorOf {
  typedef T type __attribute__((vector_size(kCount * sizeof(T))));  // NOLINT(modernize-use-using)
};
template <class T>
inline constexpr int kPerVector = FLASHSOM_VECTOR_BYTES / sizeof(T);
template <class T>
using Vector = typename VectorOf<T, kPerVector<T>>::type;
template <class T>
inline constexpr int kLanes = 2 * kPerVector<T>;
template <class T>
inline constexpr T kInfinity = std::numeric_limits<T>::infinity();
// The integer as wide as T. A comparison gives -1 in the lanes where it holds.
template <class T>
using Whole = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
// The list 0, 1, 2, …
struct Every {
  int operator[](Index at) const { return static_cast<int>(at); }
};
// One bit for each lane.
using LaneBits = std::uint32_t;

template <class T>
struct alignas(FLASHSOM_VECTOR_BYTES) Lanes {
  Vector<T> low;
  Vector<T> high;

  FLASHSOM_INLINE T operator[](int lane) const {
    T value;
    std::memcpy(&value, reinterpret_cast<const char*>(this) + lane * sizeof(T), sizeof(T));
    return value;
  }
  FLASHSOM_INLINE void set(int lane, T value) {
    std::memcpy(reinterpret_cast<char*>(this) + lane * sizeof(T), &value, sizeof(T));
  }
};
using Floats = Lanes<float>;
using Doubles = Lanes<double>;
using Ints = Lanes<std::int32_t>;

template <class T>
FLASHSOM_INLINE Vector<T> load_vector(const T* from) {
  Vector<T> value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}
template <class T>
FLASHSOM_INLINE void store_vector(T* to, Vector<T> value) {
  std::memcpy(to, &value, sizeof(value));
}
template <class T>
FLASHSOM_INLINE Lanes<T> load(const T* from) {
  return {load_vector(from), load_vector(from + kPerVector<T>)};
}
template <class T>
FLASHSOM_INLINE void store(T* to, const Lanes<T>& value) {
  store_vector(to, value.low);
  store_vector(to + kPerVector<T>, value.high);
}
template <class T>
FLASHSOM_INLINE Lanes<T> splat(T value) {
  return {value - Vector<T>{}, value - Vector<T>{}};
}

template <class T>
FLASHSOM_INLINE Lanes<T> lane_numbers() {
  Lanes<T> numbers = splat<T>(0);
  FLASHSOM_UNROLL
  for (int lane = 0; lane < kPerVector<T>; ++lane) {
    numbers.low[lane] = static_cast<T>(lane);
    numbers.high[lane] = static_cast<T>(lane + kPerVector<T>);
  }
  return numbers;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FLASHSOM_OPERATOR(op, Result)                                                       \
  template <class T>                                                                        \
  FLASHSOM_INLINE Lanes<Result> operator op(const Lanes<T>& a, const Lanes<T>& b) {         \
    return {Vector<Result>(a.low op b.low), Vector<Result>(a.high op b.high)};              \
  }                                                                                         \
  template <class T>                                                                        \
  FLASHSOM_INLINE Lanes<Result> operator op(const Lanes<T>& a, std::type_identity_t<T> b) { \
    return a op splat(b);                                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
FLASHSOM_OPERATOR(+, T)
FLASHSOM_OPERATOR(-, T)
FLASHSOM_OPERATOR(*, T)
FLASHSOM_OPERATOR(/, T)
FLASHSOM_OPERATOR(&, T)
FLASHSOM_OPERATOR(<, Whole<T>)
FLASHSOM_OPERATOR(<=, Whole<T>)
FLASHSOM_OPERATOR(>, Whole<T>)
FLASHSOM_OPERATOR(==, Whole<T>)
#undef FLASHSOM_OPERATOR

template <class T>
FLASHSOM_INLINE Lanes<T> select(const Lanes<Whole<T>>& mask, const Lanes<T>& a, const Lanes<T>& b) {
  return {mask.low ? a.low : b.low, mask.high ? a.high : b.high};
}
// The bits of `value` that the mask has too.
template <class T>
FLASHSOM_INLINE Lanes<T> keep(const Lanes<Whole<T>>& mask, const Lanes<T>& value) {
  using Bits = Vector<Whole<T>>;
  return {Vector<T>(mask.low & Bits(value.low)), Vector<T>(mask.high & Bits(value.high))};
}
template <class T>
FLASHSOM_INLINE Lanes<T> abs(const Lanes<T>& a) {
  return keep(splat(std::numeric_limits<Whole<T>>::max()), a);
}

#ifdef FLASHSOM_X86
#if FLASHSOM_VECTOR_BYTES == 64
#define FLASHSOM_INTRINSIC(name, ...) _mm512_maskz_##name(-1, __VA_ARGS__)
#elif FLASHSOM_VECTOR_BYTES == 32
#define FLASHSOM_INTRINSIC(name, ...) _mm256_##name(__VA_ARGS__)
#else
#define FLASHSOM_INTRINSIC(name, ...) _mm_##name(__VA_ARGS__)
#endif
// GCC makes a comparison and a blend of the plain forms below.
FLASHSOM_INLINE Vector<float> lesser(Vector<float> a, Vector<float> b) {
  return FLASHSOM_INTRINSIC(min_ps, a, b);
}
FLASHSOM_INLINE Vector<double> lesser(Vector<double> a, Vector<double> b) {
  return FLASHSOM_INTRINSIC(min_pd, a, b);
}
FLASHSOM_INLINE Vector<float> greater(Vector<float> a, Vector<float> b) {
  return FLASHSOM_INTRINSIC(max_ps, a, b);
}
FLASHSOM_INLINE Vector<double> greater(Vector<double> a, Vector<double> b) {
  return FLASHSOM_INTRINSIC(max_pd, a, b);
}
#undef FLASHSOM_INTRINSIC
#endif

// These give b where either is NaN.
template <class V>
FLASHSOM_INLINE V lesser(V a, V b) {
  return a < b ? a : b;
}
template <class V>
FLASHSOM_INLINE V greater(V a, V b) {
  return a > b ? a : b;
}
template <class T>
FLASHSOM_INLINE Lanes<T> min(const Lanes<T>& a, const Lanes<T>& b) {
  return {lesser(a.low, b.low), lesser(a.high, b.high)};
}
template <class T>
FLASHSOM_INLINE Lanes<T> max(const Lanes<T>& a, const Lanes<T>& b) {
  return {greater(a.low, b.low), greater(a.high, b.high)};
}
template <class T>
FLASHSOM_INLINE Lanes<T> sqrt(const Lanes<T>& a) {
  Lanes<T> root = a;
  FLASHSOM_UNROLL
  for (int lane = 0; lane < kPerVector<T>; ++lane) {
    root.low[lane] = std::sqrt(a.low[lane]);
    root.high[lane] = std::sqrt(a.high[lane]);
  }
  return root;
}

template <class W>
FLASHSOM_INLINE LaneBits vector_bits(Vector<W> mask) {
#if defined(FLASHSOM_X86) && FLASHSOM_VECTOR_BYTES == 64
  return sizeof(W) == 4 ? _mm512_movepi32_mask(__m512i(mask)) : _mm512_movepi64_mask(__m512i(mask));
#elif defined(FLASHSOM_X86) && FLASHSOM_VECTOR_BYTES == 32
  return sizeof(W) == 4 ? _mm256_movemask_ps(__m256(mask)) : _mm256_movemask_pd(__m256d(mask));
#elif defined(FLASHSOM_X86)
  return sizeof(W) == 4 ? _mm_movemask_ps(__m128(mask)) : _mm_movemask_pd(__m128d(mask));
#else
  W found = 0;
  for (int lane = 0; lane < kPerVector<W>; ++lane) found |= mask[lane] & (W{1} << lane);
  return static_cast<LaneBits>(found);
#endif
}
template <class W>
FLASHSOM_INLINE LaneBits bits(const Lanes<W>& mask) {
  return vector_bits<W>(mask.low) | vector_bits<W>(mask.high) << kPerVector<W>;
}
template <class W>
FLASHSOM_INLINE bool any(const Lanes<W>& mask) {
  return vector_bits<W>(mask.low | mask.high) != 0;
}

// The inverse of bits().
FLASHSOM_INLINE Ints lane_mask(LaneBits lanes) {
  const Vector<std::int32_t> own = (Vector<std::int32_t>{} + 1) << lane_numbers<std::int32_t>().low;
  return {(own & static_cast<std::int32_t>(lanes)) != 0,
          (own & static_cast<std::int32_t>(lanes >> kPerVector<std::int32_t>)) != 0};
}

// Between types of one size, as static_cast does it.
template <class To, class From>
FLASHSOM_INLINE Lanes<To> convert(const Lanes<From>& a) {
  return {__builtin_convertvector(a.low, Vector<To>), __builtin_convertvector(a.high, Vector<To>)};
}

template <int kStep, class V, std::size_t... kLane>
FLASHSOM_INLINE V swap_lanes(V value, std::index_sequence<kLane...> /*lanes*/) {
  return __builtin_shufflevector(value, value, (kLane ^ kStep)...);
}

enum class Fold : std::uint8_t { kSum, kLeast, kGreatest };

template <Fold kFold, class V>
FLASHSOM_INLINE V join(V a, V b) {
  if constexpr (kFold == Fold::kSum) return a + b;
  return kFold == Fold::kLeast ? lesser(a, b) : greater(a, b);
}
template <Fold kFold, class T, int kStep>
FLASHSOM_INLINE Vector<T> fold_vector(Vector<T> value) {
  if constexpr (kStep == 0) {
    return value;
  } else {
    const auto lanes = std::make_index_sequence<kPerVector<T>>();
    return fold_vector<kFold, T, kStep / 2>(join<kFold>(value, swap_lanes<kStep>(value, lanes)));
  }
}
// The sum, least or greatest of the lanes, in every lane.
template <Fold kFold, class T>
FLASHSOM_INLINE Lanes<T> fold(const Lanes<T>& a) {
  const Vector<T> all = fold_vector<kFold, T, kPerVector<T> / 2>(join<kFold>(a.low, a.high));
  return {all, all};
}
template <class T>
FLASHSOM_INLINE T sum(const Lanes<T>& a) {
  return fold<Fold::kSum>(a).low[0];
}

// A Doubles has as many lanes as one vector of floats.
template <std::size_t... kLane>
FLASHSOM_INLINE Doubles widen(const float* from, std::index_sequence<kLane...> /*lanes*/) {
  return {Vector<double>{from[kLane]...}, Vector<double>{from[kLane + sizeof...(kLane)]...}};
}
FLASHSOM_INLINE Doubles load_doubles(const float* from) {
  return widen(from, std::make_index_sequence<kPerVector<double>>());
}
FLASHSOM_INLINE Doubles load_doubles(const double* from) { return load(from); }

template <std::size_t... kLane>
FLASHSOM_INLINE Vector<float> narrow(const Doubles& a, std::index_sequence<kLane...> /*lanes*/) {
  using Half = VectorOf<float, kPerVector<double>>::type;
  return __builtin_shufflevector(__builtin_convertvector(a.low, Half),
                                 __builtin_convertvector(a.high, Half), kLane...);
}
FLASHSOM_INLINE Vector<float> narrow(const Doubles& a) {
  return narrow(a, std::make_index_sequence<kPerVector<float>>());
}
FLASHSOM_INLINE void store_doubles(float* to, const Doubles& a) { store_vector(to, narrow(a)); }
FLASHSOM_INLINE void store_doubles(double* to, const Doubles& a) { store(to, a); }

FLASHSOM_END_TARGET
