// Block Lanczos with full orthogonalisation and thick restarts. A matrix that fits in the basis is
// multiplied by the identity, and is done in one pass.
#include "init/pca/leading_eigen.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <span>
#include <utility>

#include "device/random.hpp"

namespace flashsom {
namespace {

constexpr Index kWanted = 2;
// A pass over the rows takes four vectors at little more than the cost of two, and fewer passes are
// needed. With long vectors, which come from sparse rows, keeping them orthogonal costs more.
constexpr Index kBlock = 4;
constexpr Index kLongVector = 8192;
constexpr Index kMaxBasis = 32;
constexpr Index kKeptAtRestart = 12;
constexpr double kTolerance = 1e-7;  // of a residual, against its eigenvalue
constexpr double kRounding = 1e-13;  // of a product, against the largest eigenvalue
// Only a flat spectrum comes near this, and there any of the leading directions is as good.
constexpr int kMaxPasses = 100;

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

void add_multiple(std::vector<double>& sum, double multiple, const std::vector<double>& term) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += multiple * term[i];
}

std::vector<double> combine(const Vectors& terms, std::span<const double> multiples) {
  std::vector<double> sum(terms.front().size());
  for (std::size_t i = 0; i < terms.size(); ++i) add_multiple(sum, multiples[i], terms[i]);
  return sum;
}

double length_of(const std::vector<double>& vector) { return std::sqrt(dot(vector, vector)); }

// Takes the orthonormal basis out of a vector, and gives how much of each there was. A product lies
// mostly along the latest directions, so once those are out, one full round is usually enough.
std::vector<double> take_out(const Vectors& basis, std::vector<double>& vector) {
  const Index size = std::ssize(basis);
  std::vector<double> removed(size);
  const auto round_from = [&](Index first) {
    for (Index i = first; i < size; ++i) {
      const double part = dot(vector, basis[i]);
      add_multiple(vector, -part, basis[i]);
      removed[i] += part;
    }
    return length_of(vector);
  };
  const double before = round_from(std::max(Index{0}, size - 2 * kBlock));
  if (round_from(0) < before / 2) round_from(0);
  return removed;
}

// Orthonormal directions for those of the vectors that add more than `negligible`.
Vectors orthonormal(Vectors vectors, const Vectors& basis, double negligible) {
  Vectors found;
  for (auto& vector : vectors) {
    const double before = length_of(vector);
    take_out(found, vector);
    // What cancellation leaves is no longer at right angles to the basis.
    if (length_of(vector) < before / 16) take_out(basis, vector);
    const double length = length_of(vector);
    if (length > negligible) {
      for (double& value : vector) value /= length;
      found.push_back(std::move(vector));
    }
  }
  return found;
}

Vectors first_block(Index size) {
  if (size <= kMaxBasis) {
    Vectors identity(size, std::vector<double>(size));
    for (Index i = 0; i < size; ++i) identity[i][i] = 1;
    return identity;
  }
  Random random(0);
  Vectors block(size <= kLongVector ? kBlock : kWanted, std::vector<double>(size));
  for (auto& vector : block) std::ranges::generate(vector, [&] { return random.uniform() - 0.5; });
  return orthonormal(std::move(block), {}, 0);
}

std::vector<Eigenpair> eigen_of_triangle(const Vectors& lower) {
  const Index size = std::ssize(lower);
  std::vector<double> matrix(size * size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) matrix[i * size + j] = matrix[j * size + i] = lower[i][j];
  }
  return symmetric_eigen(std::move(matrix), size);
}

}  // namespace

std::vector<Eigenpair> leading_eigen(const std::function<Vectors(const Vectors&)>& times,
                                     Index size) {
  if (size == 0) return {};
  Vectors basis;
  Vectors triangle;             // the matrix in that basis
  std::vector<Eigenpair> ritz;  // its eigenpairs there, as multiples of the basis
  Vectors block = first_block(size);
  for (int pass = 0; pass < kMaxPasses && !block.empty(); ++pass) {
    if (std::ssize(basis) + std::ssize(block) > kMaxBasis) {
      Vectors kept;
      triangle.clear();
      for (Index i = 0; i < kKeptAtRestart; ++i) {
        kept.push_back(combine(basis, ritz[i].vector));
        triangle.emplace_back(i + 1).back() = ritz[i].value;
      }
      basis = std::move(kept);
    }
    Vectors remainders = times(block);
    std::ranges::move(block, std::back_inserter(basis));
    for (auto& image : remainders) triangle.push_back(take_out(basis, image));
    ritz = eigen_of_triangle(triangle);

    // Only the latest block's products reach outside the basis, so residuals are made of those.
    const double rounding = kRounding * ritz[0].value;
    const auto has_converged = [&](const Eigenpair& pair) {
      const auto latest = std::span(pair.vector).last(remainders.size());
      return length_of(combine(remainders, latest)) <= kTolerance * pair.value + rounding;
    };
    if (std::ssize(basis) >= size || (has_converged(ritz[0]) && has_converged(ritz[1]))) break;
    block = orthonormal(std::move(remainders), basis, rounding);
  }
  ritz.resize(std::min(kWanted, size));
  for (Eigenpair& pair : ritz) pair.vector = combine(basis, pair.vector);
  return ritz;
}

}  // namespace flashsom
