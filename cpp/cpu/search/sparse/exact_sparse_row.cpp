#include "cpu/search/sparse/exact_sparse_row.hpp"

#include <numeric>

#include "cpu/simd/transpose.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

constexpr int kGroup = kLanes<float>;

void list_largest(const double* weights, const double* anchor, const PaddedSpace& space, int* out) {
  std::vector<std::pair<double, int>> sizes(space.features);
  for (int f = 0; f < space.features; ++f) {
    sizes[f] = {-std::abs((weights[f] - anchor[f]) * space.factors[f]), f};
  }
  const Index count = std::min(space.features, SparseMap::kLargest);
  std::partial_sort(sizes.begin(), sizes.begin() + count, sizes.end());
  for (Index at = 0; at < count; ++at) out[at] = sizes[at].second;
}

}  // namespace

template <class M>
void SparseMap::measure_units(const CpuCodebook& codebook, ThreadPool& pool) {
  const PaddedSpace& space = codebook.padded;
  const Targets& targets = codebook.targets(pool);
  const Index units = codebook.grid.units();
  if (!M::kSums) largest.resize(units * kLargest);
  pool.split(units, 16.0 * static_cast<double>(space.width), [&](Index begin, Index end) {
    for (Index unit = begin; unit < end; ++unit) {
      const double* weights = targets.unit(unit);
      zero_keys[unit] =
          targets.has_zero_norm(unit)
              ? kRightAngle - 1
              : key_between<M>(weights, anchor.data(), space.factors.data(), space.width);
      if (!M::kSums) list_largest(weights, anchor.data(), space, &largest[unit * kLargest]);
    }
  });
  if (!std::isfinite(std::reduce(zero_keys.begin(), zero_keys.end()))) refuse_overflow();
  const double most = std::ranges::max(zero_keys);
  const int shift = std::isnormal(most) ? -std::ilogb(M::root(most)) : 0;
  scale = std::ldexp(1.0, shift);
  for (Index unit = 0; unit < units && M::kSums; ++unit) {
    starts[unit / kGroup].set(static_cast<int>(unit % kGroup),
                              static_cast<float>(std::ldexp(zero_keys[unit], shift * M::kPower)));
  }
}

SparseMap::SparseMap(const CpuCodebook& codebook, ThreadPool& pool)
    : groups(divide_up(codebook.grid.units(), kGroup)),
      features(codebook.padded.features),
      anchor(Buffer<double>::zeros(codebook.padded.width)),
      zero_keys(codebook.grid.units()),
      starts(Buffer<Floats>::zeros(groups)),
      columns(codebook.padded.width * groups) {
  const PaddedSpace& space = codebook.padded;
  const Targets& targets = codebook.targets(pool);
  const Index units = codebook.grid.units();
  for (Index f = 0; f < features && !is_angular(space.metric); ++f) {
    anchor[f] = space.origin[f];
    anchored_columns += static_cast<int>(anchor[f] != 0);
  }
  with_metric(space.metric, [&](auto type) { measure_units<decltype(type)>(codebook, pool); });

  const auto step_cost = static_cast<double>(32 * units * kStep);
  pool.split(space.width / kStep, step_cost, [&](Index begin, Index end) {
    for (Index group = 0; group < groups; ++group) {
      for (Index f = begin * kStep; f < end * kStep; f += kStep) {
        const Doubles factors = load(&space.factors[f]) * scale;
        for (Index half = 0; half < 2; ++half) {
          Square square;
          FLASHSOM_UNROLL
          for (int lane = 0; lane < kStep; ++lane) {
            const Index unit = std::min(group * kGroup + half * kStep + lane, units - 1);
            const Doubles w = (load(targets.unit(unit) + f) - load(&anchor[f])) * factors;
            square[lane] = narrow(keep(abs(w) > 1e-18, w));
          }
          transpose(square);
          FLASHSOM_UNROLL
          for (int at = 0; at < kStep; ++at) {
            Floats& out = columns[(f + at) * groups + group];
            (half == 0 ? out.low : out.high) = square[at];
          }
        }
      }
    }
  });
}

const SparseMap& sparse_map(const CpuCodebook& codebook, ThreadPool& pool) {
  return codebook.sparse.get([&] { return std::make_shared<SparseMap>(codebook, pool); });
}

ExactSparseRow::ExactSparseRow(const CpuRows& rows, const CpuCodebook& codebook, ThreadPool& pool)
    : SparseRow(rows.view, rows.padded),
      targets_(codebook.targets(pool)),
      map_(sparse_map(codebook, pool)),
      dense_(rows.view, rows.padded, targets_),
      stored_by_(map_.largest.empty() ? 0 : rows.view.features, -1) {}

bool ExactSparseRow::read(Index row) {
  row_ = row;
  if (!SparseRow::read(row)) return false;
  const auto is_anchored = [&](const Entry& entry) { return map_.anchor[entry.column] != 0; };
  if (map_.anchored_columns > 0 &&
      std::ranges::count_if(entries(), is_anchored) < map_.anchored_columns)
    return false;
  if (!stored_by_.empty()) {
    for (const Entry& entry : entries()) stored_by_[entry.column] = row;
  }
  return true;
}

double ExactSparseRow::largest_outside(Index unit) const {
  const int* listed = &map_.largest[unit * SparseMap::kLargest];
  for (Index at = 0; at < std::min(map_.features, SparseMap::kLargest); ++at) {
    const int f = listed[at];
    if (stored_by_[f] != row_) return std::abs(targets_.unit(unit)[f] * space().factors[f]);
  }
  return -1;
}

FLASHSOM_END_TARGET
