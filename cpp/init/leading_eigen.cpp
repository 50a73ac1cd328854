// Block Lanczos with full orthogonalisation and thick restarts. A matrix that fits in the basis is
// multiplied by the identity, and is done in one pass.
#include "init/leading_eigen.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "device/random.hpp"

namespace flashsom {
namespace {

constexpr Index kWanted = 2;
// A pass over the rows is bound by memory, so four vectors cost little more than two.
constexpr Index kBlock = 4;
constexpr Index kMaxBasis = 32;
constexpr Index kKeptAtRestart = 12;
constexpr double kTolerance = 1e-7;  // of a residual, against its eigenvalue
constexpr double kRounding = 1e-13;  // of a product, against its length
// Only a flat spectrum comes near this, and there any of the leading directions is as good.
constexpr int kMaxPasses = 100;

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

void add_multiple(std::vector<double>& sum, double multiple, const std::vector<double>& term) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += multiple * term[i];
}

std::vector<double> combine(const Vectors& terms, const std::vector<double>& multiples) {
  std::vector<double> sum(terms.front().size());
  for (std::size_t i = 0; i < terms.size(); ++i) add_multiple(sum, multiples[i], terms[i]);
  return sum;
}

// Orthonormal directions for what the candidates add to the basis.
Vectors new_directions(Vectors candidates, const Vectors& basis) {
  Vectors found;
  for (auto& candidate : candidates) {
    const double before = std::sqrt(dot(candidate, candidate));
    // The second round removes what the cancellation in the first leaves behind.
    for (int round = 0; round < 2; ++round) {
      for (const auto& known : basis) add_multiple(candidate, -dot(candidate, known), known);
      for (const auto& known : found) add_multiple(candidate, -dot(candidate, known), known);
    }
    const double length = std::sqrt(dot(candidate, candidate));
    if (length > kRounding * before) {
      for (double& value : candidate) value /= length;
      found.push_back(std::move(candidate));
    }
  }
  return found;
}

Vectors first_block(Index size) {
  Vectors block(size <= kMaxBasis ? size : kBlock, std::vector<double>(size));
  if (size <= kMaxBasis) {
    for (Index i = 0; i < size; ++i) block[i][i] = 1;
    return block;
  }
  Random random(0);
  for (auto& vector : block) std::ranges::generate(vector, [&] { return random.uniform() - 0.5; });
  return new_directions(std::move(block), {});
}

// An orthonormal basis, the matrix times it, and the lower triangle of the matrix in that basis.
struct Subspace {
  Vectors basis, images, triangle;

  void add(std::vector<double> direction, std::vector<double> image) {
    basis.push_back(std::move(direction));
    auto& row = triangle.emplace_back();
    for (const auto& known : basis) row.push_back(dot(known, image));
    images.push_back(std::move(image));
  }

  // The eigenpairs within the subspace, as multiples of the basis.
  std::vector<Eigenpair> ritz_pairs() const {
    const Index size = std::ssize(basis);
    std::vector<double> matrix(size * size);
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j <= i; ++j) matrix[i * size + j] = matrix[j * size + i] = triangle[i][j];
    }
    return symmetric_eigen(std::move(matrix), size);
  }
};

}  // namespace

std::vector<Eigenpair> leading_eigen(const std::function<Vectors(const Vectors&)>& times,
                                     Index size) {
  Subspace space;
  std::vector<Eigenpair> leading;
  Vectors block = first_block(size);
  for (int pass = 0; pass < kMaxPasses && !block.empty(); ++pass) {
    Vectors images = times(block);
    for (std::size_t i = 0; i < block.size(); ++i) space.add(std::move(block[i]), images[i]);
    const std::vector<Eigenpair> ritz = space.ritz_pairs();

    bool converged = true;
    leading.clear();
    for (Index i = 0; i < std::min(kWanted, std::ssize(ritz)); ++i) {
      leading.push_back({ritz[i].value, combine(space.basis, ritz[i].vector)});
      std::vector<double> residual = combine(space.images, ritz[i].vector);
      add_multiple(residual, -ritz[i].value, leading[i].vector);
      converged = converged && std::sqrt(dot(residual, residual)) <=
                                   kTolerance * ritz[i].value + kRounding * ritz[0].value;
    }
    if (converged || std::ssize(space.basis) >= size) break;

    block = new_directions(std::move(images), space.basis);
    if (std::ssize(space.basis) + std::ssize(block) > kMaxBasis) {
      Subspace kept;
      for (Index i = 0; i < kKeptAtRestart; ++i) {
        kept.add(combine(space.basis, ritz[i].vector), combine(space.images, ritz[i].vector));
      }
      space = std::move(kept);
    }
  }
  return leading;
}

}  // namespace flashsom
