#include "map/grid.hpp"

#include <set>
#include <stdexcept>
#include <string>

namespace flashsom {

Grid make_grid(Index rows, Index cols, Lattice lattice, Boundary boundary) {
  const auto shape = [cols](Index height) {
    return "shape=(" + std::to_string(height) + ", " + std::to_string(cols) + ")";
  };
  if (rows < 1 || cols < 1) {
    throw std::invalid_argument("A map needs at least one row and one column, but got " +
                                shape(rows) + ".");
  }
  if (rows > kMaxUnits / cols) {
    throw std::invalid_argument("A map has at most " + std::to_string(kMaxUnits) + " units, but " +
                                shape(rows) + " has more. Use a smaller shape.");
  }
  if (lattice == Lattice::kHexagonal && boundary == Boundary::kTorus && rows % 2 != 0) {
    throw std::invalid_argument("A hexagonal torus needs an even number of rows, but " +
                                shape(rows) + " has " + std::to_string(rows) + ". Use " +
                                shape(rows + 1) + " or boundary='cylinder'.");
  }
  return {static_cast<int>(rows), static_cast<int>(cols), lattice, boundary};
}

std::array<int, kMaxNeighbors> neighbors(const Grid& grid, int unit) {
  std::set<int> found;
  for (int down = -1; down <= 1; ++down) {
    for (int across = -1; across <= 1; ++across) {
      const int row = (unit / grid.cols + down + grid.rows) % grid.rows;
      const int col = (unit % grid.cols + across + grid.cols) % grid.cols;
      if (grid.are_neighbors(unit, row * grid.cols + col)) found.insert(row * grid.cols + col);
    }
  }
  std::array<int, kMaxNeighbors> result{};
  result.fill(-1);
  std::copy(found.begin(), found.end(), result.begin());
  return result;
}

}  // namespace flashsom
