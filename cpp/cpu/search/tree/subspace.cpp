#include "cpu/search/tree/subspace.hpp"

#include <numeric>

#include "device/random.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Any orthonormal basis gives a true bound, so a rough one from a sample of units will do.
constexpr Index kSampleUnits = 192;
constexpr int kPowerSteps = 2;

double dot(const double* a, const double* b, Index width) {
  Doubles total = splat(0.0);
  for (Index f = 0; f < width; f += kStep) total = total + load(a + f) * load(b + f);
  return sum(total);
}

// Gram-Schmidt in float64. A vector with nothing new in it becomes zero, which bounds nothing
// wrongly; the others keep 1e-3 of their length, so they are orthogonal to well below float32.
void orthonormalise(double* vectors, int count, Index width) {
  for (int i = 0; i < count; ++i) {
    double* vector = vectors + i * width;
    const double before = dot(vector, vector, width);
    for (const double* other = vectors; other != vector; other += width) {
      const double share = dot(vector, other, width);
      for (Index f = 0; f < width; f += kStep) {
        store(vector + f, load(vector + f) - load(other + f) * share);
      }
    }
    const double after = dot(vector, vector, width);
    const double gain = after > 1e-6 * before ? 1 / std::sqrt(after) : 0;
    for (Index f = 0; f < width; ++f) vector[f] *= gain;
  }
}

// vectors = sampleᵀ · sample · vectors
void power_step(const float* sample, Index stride, double* vectors, int count, Index width) {
  constexpr int kAtOnce = kLanes<float>;
  std::array<const float*, kSampleUnits> rows{};
  for (Index row = 0; row < kSampleUnits; ++row) rows[row] = sample + row * stride;
  Buffer<Floats> panel = Buffer<Floats>::zeros(stride);
  Buffer<Floats> shares(kSampleUnits);
  for (int first = 0; first < count; first += kAtOnce) {
    const int lanes = std::min(kAtOnce, count - first);
    double* group = vectors + first * width;
    for (Index f = 0; f < width; ++f) {
      for (int lane = 0; lane < lanes; ++lane) {
        panel[f].set(lane, static_cast<float>(group[lane * width + f]));
      }
    }
    dot_rows(panel.data(), width, sample, stride, kSampleUnits, shares.data());
    blend_rows(panel.data(), width, splat(0.0F), shares.data(), rows.data(), kSampleUnits);
    for (Index f = 0; f < width; ++f) {
      for (int lane = 0; lane < lanes; ++lane) group[lane * width + f] = panel[f][lane];
    }
    panel.clear();
  }
}

}  // namespace

Subspace::Subspace(const ScoredMap& map, int rank, ThreadPool& pool)
    : rank_(rank),
      remainder_error_(2 * std::sqrt(static_cast<float>(rank)) * rounding(map.features) +
                       rounding_of_squares(map.features) + rounding(rank)) {
  const Index width = map.width;
  const Index stride = round_up(width, kBlock);
  const Index units = std::ssize(map.squares);
  // Units that an outlier has dragged away are shortened, or their direction would drown the rest.
  const float longest = 8 * map.kth_length(static_cast<int>(divide_up(units, 16)));
  Random random(0);
  Buffer<float> sample = Buffer<float>::zeros(kSampleUnits * stride);
  for (Index row = 0; row < kSampleUnits; ++row) {
    const Index unit = (row * units + random.below(units)) / kSampleUnits;
    const float gain = std::min(1.0F, longest / (std::sqrt(map.squares[unit]) + 1e-15F));
    const float* point = map.point(unit);
    float* out = &sample[row * stride];
    for (Index f = 0; f < width; f += kPerVector<float>) {
      store_vector(out + f, load_vector(point + f) * gain);
    }
  }
  Buffer<double> vectors(rank * width);
  for (Index i = 0; i < rank; ++i) {
    std::copy_n(&sample[i * kSampleUnits / rank * stride], width, &vectors[i * width]);
  }
  orthonormalise(vectors.data(), rank, width);
  for (int step = 0; step < kPowerSteps; ++step) {
    power_step(sample.data(), stride, vectors.data(), rank, width);
    orthonormalise(vectors.data(), rank, width);
  }

  // A panel scores -2 x·w, so these give x·v.
  std::vector<float> halves(rank * width);
  for (Index at = 0; at < rank * width; ++at) {
    halves[at] = std::abs(vectors[at]) < 1e-15 ? 0 : static_cast<float>(-0.5 * vectors[at]);
  }
  std::vector<int> members(rank);
  std::iota(members.begin(), members.end(), 0);
  const std::vector<float> zeros(rank);
  basis_ = Panel(Score::kProduct, halves.data(), width, map.features, zeros.data(),
                 std::move(members), pool);
}

Floats Subspace::project(Tile& tile, Floats* images) const {
  for (Index at = 0; at < basis_.blocks(); ++at) {
    score_block(basis_.block(at), basis_.depth, tile.cells(), &tile.lookahead())
        .write(images + at * kBlock);
  }
  Floats inside = splat(0.0F);
  for (int i = 0; i < rank_; ++i) inside = inside + images[i] * images[i];
  // The difference cancels, so the remainder is rounded up: too long a one only weakens the bound.
  const Floats outside = max(splat(0.0F), tile.squares() * (1 + remainder_error_) - inside);
  images[rank_] = sqrt(outside);
  return inside + outside;
}

FLASHSOM_END_TARGET
