#include "map/neighborhood.hpp"

#include <stdexcept>

namespace flashsom {

void check_sigma(double sigma) {
  if (!std::isfinite(sigma) || sigma < 0) {
    throw std::invalid_argument("sigma must be finite and not negative.");
  }
}

}  // namespace flashsom
