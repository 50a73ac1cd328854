#include "cpu/search/tiles/tile.hpp"

#include <bit>

#include "cpu/simd/transpose.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// The two ways to make points of rows. They hold pointers, which stay in registers.
struct InFloat32 {
  const float* const* rows;
  const float* centre;
  const float* multipliers;

  FLASHSOM_INLINE Vector<float> point(int lane, Index f) const {
    const Vector<float> factors = load_vector(multipliers + f);
    const Vector<float> point = (load_vector(rows[lane] + f) - load_vector(centre + f)) * factors;
    return Vector<float>(Vector<std::int32_t>(point) & (factors > 0));
  }
};

template <class T>
struct InFloat64 {
  const T* const* rows;
  const double* gains;
  const double* centre;
  const double* multipliers;

  FLASHSOM_INLINE Vector<float> point(int lane, Index f) const {
    const Doubles factors = load(multipliers + f);
    // Masking between the two also rounds the prepared value, as RowReader does.
    const Doubles prepared = keep(factors > 0.0, load_doubles(rows[lane] + f) * gains[lane]);
    return narrow((prepared - load(centre + f)) * factors);
  }
};

}  // namespace

Tile::Tile(const RowView& view, const PaddedSpace& space, const ScoredMap& map, const double* gains)
    : squares_(splat(0.0F)),
      view_(view),
      map_(map),
      gains_(gains),
      in_place_(!view.sparse() && (gains != nullptr || !is_angular(space.metric))),
      source_(view, map.width),
      lookahead_(source_, map.features),
      reader_(view, space),
      spare_(kTileRows * map.width),
      cells_(2 * map.width) {}

template <class Source>
void Tile::transpose_in(Source source) {
  float* points = points_.data();
  for (int half = 0; half < 2; ++half) {
    Vector<float>* out = half == 0 ? &cells_[0].low : &cells_[0].high;
    Vector<float> total{};
    for (Index f = 0, width = map_.width; f < width; f += kSide) {
      Square square;
      FLASHSOM_UNROLL
      for (int row = 0; row < kSide; ++row) square[row] = source.point(half * kSide + row, f);
      if (points != nullptr) {
        FLASHSOM_UNROLL
        for (int row = 0; row < kSide; ++row) {
          store_vector(points + (half * kSide + row) * width + f, square[row]);
        }
      }
      transpose(square);
      Vector<float> part{};
      FLASHSOM_UNROLL
      for (int at = 0; at < kSide; ++at) {
        out[2 * (f + at)] = square[at];
        part += square[at] * square[at];
      }
      total += part;
    }
    (half == 0 ? squares_.low : squares_.high) = total;
  }
}

template <class T>
void Tile::pack_in_float64(const std::array<const T*, kTileRows>& values, const TileRows& rows,
                           const double* row_gains) {
  std::array<double, kTileRows> gains{};
  for (int lane = 0; lane < kTileRows; ++lane)
    gains[lane] = row_gains != nullptr ? row_gains[rows[lane]] : 1;
  transpose_in(
      InFloat64<T>{values.data(), gains.data(), map_.centre.data(), map_.multipliers.data()});
}

template <class T>
void Tile::pack_in_place(const TileRows& rows) {
  std::array<const T*, kTileRows> pointers;
  for (int lane = 0; lane < kTileRows; ++lane) {
    pointers[lane] = source_.get<T>(rows[lane], &spare_[lane * map_.width]);
  }
  if constexpr (std::is_same_v<T, float>) {
    if (gains_ == nullptr && map_.fits_float32) {
      transpose_in(InFloat32{pointers.data(), map_.centre32.data(), map_.multipliers32.data()});
      return;
    }
  }
  pack_in_float64(pointers, rows, gains_);
}

bool Tile::has_gains(const TileRows& rows) const {
  return std::ranges::none_of(rows, [&](std::int32_t row) { return std::isnan(gains_[row]); });
}

LaneBits Tile::pack(const TileRows& rows) {
  if (!in_place_ || (gains_ != nullptr && !has_gains(rows))) {
    std::array<const double*, kTileRows> pointers{};
    for (int lane = 0; lane < kTileRows; ++lane) {
      double* row = &spare_[lane * map_.width];
      const bool takes_part = reader_.read(rows[lane]);
      const double* values = reader_.values();
      const double* factors = reader_.factors();
      const double least = takes_part ? 0 : kInfinity<double>;
      for (Index f = 0, width = map_.width; f < width; f += kStep) {
        store(row + f, select(load(factors + f) > least, load(values + f), splat<double>(NAN)));
      }
      pointers[lane] = row;
    }
    pack_in_float64(pointers, rows, nullptr);
  } else if (view_.precision == Precision::kFloat32) {
    pack_in_place<float>(rows);
  } else {
    pack_in_place<double>(rows);
  }
  return unscorable();
}

LaneBits Tile::mask_gaps(Score score) {
  const Floats present =
      score == Score::kGapProduct
          ? splat(1.0F)
          : splat(std::bit_cast<float>(std::numeric_limits<std::int32_t>::max()));
  const Index features = map_.features;
  Floats squares = splat(0.0F);
  Ints missing = splat(0);
  for (Index f = 0; f < features; ++f) {
    const Ints seen = abs(cells_[f]) <= kInfinity<float>;
    cells_[f] = keep(seen, cells_[f]);
    cells_[features + f] = keep(seen, present);
    squares = squares + cells_[f] * cells_[f];
    missing = missing + seen + 1;
  }
  squares_ = squares;
  return unscorable() | bits(missing == static_cast<int>(reader_.space().live));
}

void Tile::fill(Index feature, LaneBits lanes, float value) {
  cells_[feature] = select(lane_mask(lanes), splat(value), cells_[feature]);
  for (; points_.size() > 0 && lanes != 0; lanes &= lanes - 1) {
    points_[std::countr_zero(lanes) * map_.width + feature] = value;
  }
}

LaneBits Tile::measure() {
  squares_ = splat(0.0F);
  for (Index f = 0; f < map_.width; f += kSide) {
    Floats part = splat(0.0F);
    FLASHSOM_UNROLL
    for (int at = 0; at < kSide; ++at) part = part + cells_[f + at] * cells_[f + at];
    squares_ = squares_ + part;
  }
  return unscorable();
}

LaneBits Tile::unscorable() const { return bits(squares_ < kLargestKey) ^ kAllLanes; }

FLASHSOM_END_TARGET
