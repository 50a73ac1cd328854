#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "init/pca/leading_eigen.hpp"
#include "init/pca/symmetric_eigen.hpp"

namespace flashsom {
namespace {

// 2 on the diagonal and -1 beside it: the k-th largest eigenvalue is 2 + 2 cos(kπ / (size + 1)).
TEST(SymmetricEigen, SolvesTheSecondDifferenceMatrix) {
  for (const Index size : {1, 2, 7, 32}) {
    std::vector<double> matrix(size * size);
    for (Index i = 0; i < size; ++i) {
      matrix[i * size + i] = 2;
      if (i > 0) matrix[i * size + i - 1] = matrix[(i - 1) * size + i] = -1;
    }
    const auto pairs = symmetric_eigen(matrix, size);
    for (Index k = 0; k < size; ++k) {
      const auto& [value, vector] = pairs[k];
      EXPECT_NEAR(value, 2 + 2 * std::cos((k + 1) * std::numbers::pi / (size + 1)), 1e-13);
      EXPECT_NEAR(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0), 1, 1e-13);
      for (Index i = 0; i < size; ++i) {
        EXPECT_NEAR(std::inner_product(vector.begin(), vector.end(), &matrix[i * size], 0.0),
                    value * vector[i], 1e-13);
      }
    }
  }
}

TEST(SymmetricEigen, KeepsASmallEigenvalueBesideAHugeOne) {
  EXPECT_NEAR(symmetric_eigen({1e30, 0.5e15, 0.5e15, 1}, 2)[1].value, 0.75, 1e-14);
}

TEST(SymmetricEigen, KeepsTheAxesInOrderWhereOnlyRoundingTellsThemApart) {
  EXPECT_EQ(symmetric_eigen({1, 1e-16, 1e-16, 1 + 1e-15}, 2)[0].vector, (std::vector{1.0, 0.0}));
}

std::vector<Eigenpair> of_diagonal(const std::vector<double>& diagonal) {
  return leading_eigen(
      [&](Vectors vectors) {
        for (auto& vector : vectors) {
          for (std::size_t i = 0; i < vector.size(); ++i) vector[i] *= diagonal[i];
        }
        return vectors;
      },
      std::ssize(diagonal));
}

TEST(LeadingEigen, SeparatesCloseEigenvaluesAcrossRestarts) {
  for (const int size : {2, 32, 33, 36, 400}) {
    std::vector<double> diagonal(size);
    std::iota(diagonal.begin(), diagonal.end(), 1.0);
    const auto pairs = of_diagonal(diagonal);
    for (int k = 0; k < 2; ++k) {
      EXPECT_NEAR(pairs[k].value, size - k, 1e-7);
      EXPECT_NEAR(std::abs(pairs[k].vector[size - 1 - k]), 1, 1e-8);
    }
  }
}

TEST(LeadingEigen, FindsADoubleEigenvalueAndStopsAtLowRank) {
  std::vector<double> diagonal(100);
  EXPECT_EQ(of_diagonal(diagonal)[0].value, 0);
  diagonal[40] = 3;
  EXPECT_NEAR(of_diagonal(diagonal)[1].value, 0, 1e-12);
  diagonal[70] = 3;
  EXPECT_NEAR(of_diagonal(diagonal)[1].value, 3, 1e-12);
}

}  // namespace
}  // namespace flashsom
