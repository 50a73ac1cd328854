#include "cpu/kernels/tile.hpp"

#include <bit>

#include "cpu/kernels/transpose.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// A ScoredMap's arrays, by pointers that stay in registers.
struct Conversion {
  const double* centre;
  const double* multipliers;
  const float* centre32;
  const float* multipliers32;
};

FLASHSOM_INLINE Vector<float> to_point(const float* values, const Conversion& map, Index f) {
  using Bits = Vector<std::int32_t>;
  const Vector<float> multipliers = load_vector(&map.multipliers32[f]);
  const Vector<float> point =
      (load_vector(values + f) - load_vector(&map.centre32[f])) * multipliers;
  return Vector<float>(Bits(point) & (multipliers > 0));
}

FLASHSOM_INLINE Vector<float> to_point(const double* values, const Conversion& map, Index f) {
  const Doubles multipliers = load(&map.multipliers[f]);
  return narrow(keep(multipliers > 0.0, (load(values + f) - load(&map.centre[f])) * multipliers));
}

}  // namespace

Tile::Tile(const RowView& view, const PaddedSpace& space, const ScoredMap& map, bool prepared)
    : squares_(splat(0.0F)),
      view_(view),
      map_(map),
      in_place_(!view.sparse() && (prepared || !is_angular(space.metric)) &&
                (view.precision == Precision::kFloat64 || map.fits_float32)),
      source_(view, map.width),
      lookahead_(source_, map.features),
      reader_(view, space),
      spare_(kTileRows * map.width),
      cells_(2 * map.width) {}

template <class T>
void Tile::transpose_in(const T* const* rows) {
  const Conversion map{map_.centre.data(), map_.multipliers.data(), map_.centre32.data(),
                       map_.multipliers32.data()};
  float* points = points_.data();
  for (int half = 0; half < 2; ++half, rows += kSide) {
    Vector<float>* out = half == 0 ? &cells_[0].low : &cells_[0].high;
    Vector<float> total{};
    for (Index f = 0, width = map_.width; f < width; f += kSide) {
      Square square;
      FLASHSOM_UNROLL
      for (int row = 0; row < kSide; ++row) square[row] = to_point(rows[row], map, f);
      if (points != nullptr) {
        FLASHSOM_UNROLL
        for (int row = 0; row < kSide; ++row)
          store_vector(points + (half * kSide + row) * width + f, square[row]);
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
void Tile::pack_in_place(const TileRows& rows) {
  std::array<const T*, kTileRows> pointers;
  for (int lane = 0; lane < kTileRows; ++lane) {
    pointers[lane] = source_.get<T>(rows[lane], &spare_[lane * map_.width]);
  }
  transpose_in(pointers.data());
}

LaneBits Tile::pack(const TileRows& rows) {
  if (!in_place_) {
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
    transpose_in(pointers.data());
  } else if (view_.precision == Precision::kFloat32) {
    pack_in_place<float>(rows);
  } else {
    pack_in_place<double>(rows);
  }
  return unscorable();
}

LaneBits Tile::mask_gaps(Score score) {
  const Floats present =
      score == Score::kGapSquare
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

LaneBits Tile::unscorable() const { return bits(squares_ < 1e34F) ^ kAllLanes; }

FLASHSOM_END_TARGET
