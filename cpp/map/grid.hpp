// Where units sit on the map, and how far apart they are.
#pragma once

#include <array>
#include <cstdint>

#include "map/types.hpp"

namespace flashsom {

enum class Lattice : std::uint8_t { kRectangular, kHexagonal };
enum class Boundary : std::uint8_t { kPlanar, kCylinder, kTorus };

inline constexpr int kMaxNeighbors = 8;

// Unit (r, c) has the index r * cols + c. Squared distances are sums of quarters, so they are
// exact: a hexagon's neighbours are at exactly 1.
struct Grid {
  int rows = 1;
  int cols = 1;
  Lattice lattice = Lattice::kRectangular;
  Boundary boundary = Boundary::kPlanar;

  FLASHSOM_HOST_DEVICE int units() const { return rows * cols; }
  FLASHSOM_HOST_DEVICE bool hexagonal() const { return lattice == Lattice::kHexagonal; }
  FLASHSOM_HOST_DEVICE bool columns_wrap() const { return boundary != Boundary::kPlanar; }
  FLASHSOM_HOST_DEVICE bool rows_wrap() const { return boundary == Boundary::kTorus; }

  // How far a row of units is moved to the right.
  FLASHSOM_HOST_DEVICE double shift(int row) const { return hexagonal() ? 0.5 * (row & 1) : 0.0; }
  FLASHSOM_HOST_DEVICE double x(int unit) const { return unit % cols + shift(unit / cols); }
  FLASHSOM_HOST_DEVICE double row_height() const { return hexagonal() ? 0.8660254037844386 : 1.0; }

  // A difference of x, or of rows, by the shorter way round.
  FLASHSOM_HOST_DEVICE double across(double dx) const {
    return columns_wrap() ? shorter_way(dx, cols) : dx;
  }
  FLASHSOM_HOST_DEVICE double down(int row_difference) const {
    return rows_wrap() ? shorter_way(row_difference, rows) : row_difference;
  }

  FLASHSOM_HOST_DEVICE double squared_across(double dx) const { return across(dx) * across(dx); }
  FLASHSOM_HOST_DEVICE double squared_down(int row_difference) const {
    return (hexagonal() ? 0.75 : 1.0) * down(row_difference) * down(row_difference);
  }
  FLASHSOM_HOST_DEVICE double squared_distance(int a, int b) const {
    return squared_across(x(b) - x(a)) + squared_down(b / cols - a / cols);
  }

  // The 8 around a square are within √2, and the 6 around a hexagon have no rival below √3.
  FLASHSOM_HOST_DEVICE bool are_neighbors(int a, int b) const {
    return a != b && squared_distance(a, b) <= 2.0;
  }

 private:
  FLASHSOM_HOST_DEVICE static double shorter_way(double difference, int period) {
    if (2 * difference > period) return difference - period;
    return 2 * difference < -period ? difference + period : difference;
  }
};

// Throws std::invalid_argument for a shape that is empty, too large or cannot be closed.
Grid make_grid(Index rows, Index cols, Lattice lattice, Boundary boundary);

// Each neighbour once, in rising order, followed by -1s.
std::array<int, kMaxNeighbors> neighbors(const Grid& grid, int unit);

}  // namespace flashsom
