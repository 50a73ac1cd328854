// The pulls between units by their offset on the map, for one σ.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/simd/products.hpp"
#include "map/grid.hpp"
#include "map/neighborhood.hpp"

FLASHSOM_BEGIN_TARGET

template <class T>
class PullTable {
 public:
  // Lines may be read this far past either end, and are zero there.
  static constexpr Index kMargin = kLanes<float>;

  explicit PullTable(const Grid& grid) : grid_(grid), length_(2 * Index{grid.cols} - 1 + kMargin) {}

  // Fills the table with gain · pull, or zero where the pull is below `negligible`, in (0, 1].
  void fill(Neighborhood kind, double sigma, double gain, double negligible) {
    const double radius = std::min<double>(reach(kind, sigma, negligible), grid_.rows + grid_.cols);
    rows_reached_ = std::min(static_cast<int>(radius / grid_.row_height() + 1e-9), grid_.rows - 1);
    cols_reached_ =
        std::min(static_cast<int>(radius + (grid_.hexagonal() ? 0.5 : 0)), grid_.cols - 1);
    const int kinds = grid_.hexagonal() ? 3 : 1;
    const int count = 2 * cols_reached_ + 1;
    // By shift (none, right, left) and then by column offset.
    across_.resize(Index{kinds} * count);
    for (int shift = 0; shift < kinds; ++shift) {
      for (int at = 0; at < count; ++at) {
        const double squared =
            grid_.squared_across(at - cols_reached_ + (shift == 2 ? -0.5 : 0.5 * shift));
        across_[shift * count + at] =
            kind == Neighborhood::kGaussian ? gaussian_factor(squared, sigma) : squared;
      }
    }
    values_.assign(kMargin + (rows_reached_ + 1) * length_ * (grid_.hexagonal() ? 2 : 1), 0);
    for (int down = 0; down <= rows_reached_; ++down) {
      const bool shifted = grid_.hexagonal() && down % 2 == 1;
      for (int parity = 0; parity <= static_cast<int>(shifted); ++parity) {
        const double* across = &across_[shifted ? Index{1 + parity} * count : 0];
        fill_line(&values_[start(down, parity)], across, kind, grid_.squared_down(down), sigma,
                  gain, negligible);
      }
    }
  }

  // Past these offsets, the shorter way round, every pull is zero.
  int rows_reached() const { return rows_reached_; }
  int cols_reached() const { return cols_reached_; }

  // line[c] is the pull between (from_row, col) and (to_row, col + c), for |c| < cols. Null where
  // the rows are out of reach.
  FLASHSOM_INLINE const T* line(int from_row, int to_row) const {
    int down = std::abs(to_row - from_row);
    if (grid_.rows_wrap()) down = std::min(down, grid_.rows - down);
    return down > rows_reached_ ? nullptr : &values_[start(down, from_row & down & 1)];
  }

  std::vector<T>& values() { return values_; }

 private:
  FLASHSOM_INLINE Index start(int down, int parity) const {
    return kMargin + (grid_.hexagonal() ? 2 * down + parity : down) * length_ + grid_.cols - 1;
  }

  void fill_line(T* line, const double* across, Neighborhood kind, double squared_down,
                 double sigma, double gain, double negligible) const {
    const int reached = cols_reached_;
    if (kind == Neighborhood::kGaussian) {
      const double factor = gaussian_factor(squared_down, sigma);
      for (int c = -reached; c <= reached; ++c) {
        const double value = across[c + reached] * factor;
        line[c] = static_cast<T>(value < negligible ? 0 : gain * value);
      }
    } else {
      for (int c = -reached; c <= reached; ++c) {
        line[c] = static_cast<T>(gain * pull(kind, across[c + reached], squared_down, sigma));
      }
    }
    // The same units again, from the other side of the seam.
    for (int c = 1; grid_.columns_wrap() && c <= reached; ++c) {
      line[c - grid_.cols] = line[c];
      line[grid_.cols - c] = line[-c];
    }
  }

  Grid grid_;
  Index length_;
  int rows_reached_ = 0;
  int cols_reached_ = 0;
  std::vector<double> across_;
  std::vector<T> values_;
};

FLASHSOM_END_TARGET
