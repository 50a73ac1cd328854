// All eigenpairs of a small symmetric matrix.
#pragma once

#include <cmath>
#include <vector>

#include "init/ties.hpp"

namespace flashsom {

struct Eigenpair {
  double value = 0;
  std::vector<double> vector;  // of length 1
};

// Cyclic Jacobi rotations on a size × size matrix with no eigenvalue below zero but by rounding.
// The largest comes first. Small eigenvalues keep their relative accuracy where the rows differ in
// scale, and equal ones keep the order of the axes.
inline std::vector<Eigenpair> symmetric_eigen(std::vector<double> matrix, Index size) {
  constexpr int kMaxSweeps = 40;  // convergence is quadratic, and takes about eight
  constexpr double kNegligible = 1e-14;
  std::vector<double> values(size);
  std::vector<double> vectors(size * size);
  for (Index i = 0; i < size; ++i) {
    values[i] = matrix[i * size + i];
    vectors[i * size + i] = 1;
  }

  bool turned = true;
  for (int sweep = 0; turned && sweep < kMaxSweeps; ++sweep) {
    turned = false;
    for (Index p = 0; p < size; ++p) {
      for (Index q = p + 1; q < size; ++q) {
        const double coupling = matrix[p * size + q];
        if (coupling * coupling <= kNegligible * kNegligible * std::abs(values[p] * values[q])) {
          continue;
        }
        turned = true;
        const double gap = (values[q] - values[p]) / (2 * coupling);
        const double tangent = std::copysign(1.0, gap) / (std::abs(gap) + std::sqrt(gap * gap + 1));
        const double cosine = 1 / std::sqrt(tangent * tangent + 1);
        const double sine = tangent * cosine;
        for (double* rows : {matrix.data(), vectors.data()}) {
          for (Index k = 0; k < size; ++k) {
            const double first = rows[p * size + k];
            const double second = rows[q * size + k];
            rows[p * size + k] = cosine * first - sine * second;
            rows[q * size + k] = sine * first + cosine * second;
          }
        }
        // The diagonal lives in `values`, so the rest of the two columns follows from symmetry.
        matrix[p * size + q] = matrix[q * size + p] = 0;
        for (Index k = 0; k < size; ++k) {
          matrix[k * size + p] = matrix[p * size + k];
          matrix[k * size + q] = matrix[q * size + k];
        }
        values[p] -= tangent * coupling;
        values[q] += tangent * coupling;
      }
    }
  }

  for (double& value : values) value = std::fmax(value, 0.0);
  std::vector<Eigenpair> pairs;
  while (std::ssize(pairs) < size) {
    const Index next = first_largest(values);
    const auto row = vectors.begin() + next * size;
    pairs.push_back({values[next], {row, row + size}});
    values[next] = -1;
  }
  return pairs;
}

}  // namespace flashsom
