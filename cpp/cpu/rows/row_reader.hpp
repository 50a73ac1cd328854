// Any row, dense or sparse, as a prepared float64 row that is padded to whole Doubles.
#pragma once

#include <algorithm>
#include <memory>

#include "cpu/simd/buffer.hpp"
#include "cpu/simd/lanes.hpp"
#include "device/row_view.hpp"
#include "map/space.hpp"

FLASHSOM_BEGIN_TARGET

inline constexpr int kStep = kLanes<double>;

// A space's arrays, with zeros up to `width`.
struct PaddedSpace {
  explicit PaddedSpace(const Space& space);
  // A copy with zeros in the padding and in the features that are left out.
  Buffer<double> pad(const double* values) const;

  Metric metric;
  Index features;
  Index live;
  Index width;
  Buffer<double> factors;
  Buffer<double> scales;  // 1 / factor, or 0
  Buffer<double> origin;
};

// Pointers to dense rows from which `width` values may be loaded. Past a row's end lies another row
// or a gap in the same array, except near the array's end, where a row is copied first.
class LoadableRows {
 public:
  LoadableRows(const RowView& view, Index width);

  template <class T>
  FLASHSOM_INLINE const T* get(Index row, void* spare) const {
    const T* values = static_cast<const T*>(view_.values) + row * view_.stride;
    return row * view_.stride <= last_loadable_ ? values : static_cast<T*>(copy(values, spare));
  }

  Index item_size() const { return item_; }
  const char* address(Index row) const {
    return static_cast<const char*>(view_.values) + row * view_.stride * item_;
  }
  FLASHSOM_INLINE void prefetch(Index row) const {
    const char* first = address(row);
    for (Index at = 0; at < ahead_; at += 64) __builtin_prefetch(first + at);
    __builtin_prefetch(first + ahead_);
  }

 private:
  void* copy(const void* values, void* spare) const;

  const RowView& view_;
  Index width_;
  Index item_;
  Index ahead_;  // bytes; on a longer row the hardware takes over
  Index last_loadable_;
};

// kStep of a loadable row's values, zero where the factors are.
template <class T>
FLASHSOM_INLINE Doubles live_values(const T* row, const double* factors, Index f) {
  return keep(load(factors + f) > 0.0, load_doubles(row + f));
}

// Throws for the first infinite cell that takes part, if there is one.
void refuse_any_infinity(const RowView& view, const PaddedSpace& space);

class RowReader {
 public:
  RowReader(const RowView& view, const PaddedSpace& space);

  // False for a row that takes no part.
  FLASHSOM_INLINE bool read(Index row) {
    bool finite = false;
    if (view_.sparse()) {
      finite = take(densify(row));
    } else if (view_.precision == Precision::kFloat32) {
      finite = take(rows_.get<float>(row, spare_.data()));
    } else {
      finite = take(rows_.get<double>(row, spare_.data()));
    }
    factors_ = space_.factors.data();
    observed_ = space_.live;
    if (!finite && !mark_gaps()) return false;
    return !is_angular(space_.metric) || normalise();
  }
  FLASHSOM_INLINE void prefetch(Index row) const { rows_.prefetch(row); }
  const LoadableRows& source() const { return rows_; }

  // Both are zero in gaps and in features that are left out.
  const double* values() const { return values_.data(); }
  const double* factors() const { return factors_; }
  Index observed() const { return observed_; }
  bool complete() const { return observed_ == space_.live; }
  const PaddedSpace& space() const { return space_; }

 private:
  template <class T>
  FLASHSOM_INLINE bool take(const T* from) {
    const double* factors = space_.factors.data();
    double* values = values_.data();
    Doubles total = splat(0.0);
    for (Index f = 0, width = space_.width; f < width; f += kStep) {
      const Doubles value = live_values(from, factors, f);
      store(values + f, value);
      total = total + value;
    }
    return bits(abs(total) < kInfinity<double>) == (LaneBits{1} << kStep) - 1;
  }
  const double* densify(Index row);
  bool mark_gaps();
  bool normalise();

  const RowView& view_;
  const PaddedSpace& space_;
  LoadableRows rows_;
  Buffer<double> values_;
  Buffer<double> spare_;
  Buffer<double> gap_factors_;
  const double* factors_ = nullptr;
  Index observed_ = 0;
};

// Writes values * factors, centred over the non-zero factors for correlation, and returns the
// squared length of that. A constant row comes out as exactly zero.
double direction_of(const double* values, const double* factors, Index observed,
                    const PaddedSpace& space, double* out);

FLASHSOM_INLINE double stored_value(const RowView& view, Index at) {
  return view.precision == Precision::kFloat32 ? static_cast<const float*>(view.values)[at]
                                               : static_cast<const double*>(view.values)[at];
}

// Float64 rows as a view.
inline RowView dense_view(const double* values, Index count, Index features, Index stride) {
  return {values, Precision::kFloat64, count, features, stride};
}

FLASHSOM_END_TARGET
