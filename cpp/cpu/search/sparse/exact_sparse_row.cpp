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

// Nominates for one row at a time, with the units in the lanes.
class SparseScorer {
 public:
  SparseScorer(const ExactSparseRow& row, int units, int k)
      : row_(row),
        map_(row.map()),
        units_(units),
        scores_(map_.groups),
        uppers_(map_.groups),
        least_(k) {}

  const std::vector<int>& find_candidates() {
    double squares = 0;
    double sizes = 0;
    for (const SparseRow::Entry& entry : row_.entries()) {
      squares += row_.anchored(entry) * row_.anchored(entry);
      sizes += std::abs(row_.anchored(entry));
    }
    listed_units_.clear();
    if (sizes * map_.scale > 1e17) {
      listed_units_.resize(units_);
      std::iota(listed_units_.begin(), listed_units_.end(), 0);
      return listed_units_;
    }
    const float error = 0x1p-23F * static_cast<float>(row_.entries().size() + 8);
    const auto length = static_cast<float>(std::sqrt(squares) * map_.scale);
    const auto size = static_cast<float>(sizes * map_.scale);
    const Metric metric = row_.space().metric;
    if (metric == Metric::kManhattan) {
      score<Metric::kManhattan>();
    } else if (metric == Metric::kChebyshev) {
      score<Metric::kChebyshev>();
    } else {
      score<Metric::kEuclidean>();
    }
    // Each unit's score becomes an interval. The small constants cover what was flushed to zero.
    for (Index group = 0; group < map_.groups; ++group) {
      const Floats start = map_.starts[group];
      const Floats extent = metric == Metric::kManhattan   ? start + size
                            : metric == Metric::kChebyshev ? scores_[group] + length
                                                           : start + sqrt(start) * (2 * length);
      const Floats margin = extent * error + (size + 1) * 1e-14F;
      uppers_[group] = scores_[group] + margin;
      scores_[group] = scores_[group] - margin;
    }
    auto* lowers = reinterpret_cast<float*>(scores_.data());
    auto* uppers = reinterpret_cast<float*>(uppers_.data());
    for (int unit = 0; metric == Metric::kChebyshev && unit < units_; ++unit) {
      const auto outside = static_cast<float>(row_.largest_outside(unit) * map_.scale);
      lowers[unit] = std::max(lowers[unit], outside * (1 - error));
      uppers[unit] = outside < 0 ? kInfinity<float> : std::max(uppers[unit], outside * (1 + error));
    }
    std::partial_sort_copy(uppers, uppers + units_, least_.begin(), least_.end());
    for (int unit = 0; unit < units_; ++unit) {
      if (lowers[unit] <= least_.back()) listed_units_.push_back(unit);
    }
    return listed_units_;
  }

 private:
  template <Metric kMetric>
  void score() {
    const Index groups = map_.groups;
    Floats* scores = scores_.data();
    for (Index group = 0; group < groups; ++group) scores[group] = map_.starts[group];
    const std::span<const SparseRow::Entry> entries = row_.entries();
    for (std::size_t at = 0; at < entries.size(); ++at) {
      const auto x = static_cast<float>(row_.anchored(entries[at]) * map_.scale);
      const Floats* column = &map_.columns[entries[at].column * groups];
      const Floats* ahead =
          &map_.columns[entries[std::min(at + 4, entries.size() - 1)].column * groups];
      for (Index group = 0; group < groups; ++group) {
        __builtin_prefetch(ahead + group);
        const Floats w = column[group];
        if constexpr (kMetric == Metric::kEuclidean) scores[group] = scores[group] + w * (-2 * x);
        if constexpr (kMetric == Metric::kManhattan) {
          scores[group] = scores[group] + (abs(w - x) - abs(w));
        }
        if constexpr (kMetric == Metric::kChebyshev) scores[group] = max(scores[group], abs(w - x));
      }
    }
  }

  const ExactSparseRow& row_;
  const SparseMap& map_;
  int units_;
  Buffer<Floats> scores_;
  Buffer<Floats> uppers_;
  std::vector<float> least_;
  std::vector<int> listed_units_;
};

}  // namespace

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
  const bool chebyshev = space.metric == Metric::kChebyshev;
  const bool squared = !chebyshev && space.metric != Metric::kManhattan;
  for (Index f = 0; f < features && !is_angular(space.metric); ++f) {
    anchor[f] = space.origin[f];
    anchored_columns += static_cast<int>(anchor[f] != 0);
  }
  if (chebyshev) largest.resize(units * kLargest);
  pool.split(units, 16.0 * static_cast<double>(space.width), [&](Index begin, Index end) {
    for (Index unit = begin; unit < end; ++unit) {
      Doubles total = splat(0.0);
      for (Index f = 0; f < space.width; f += kStep) {
        const Doubles w =
            (load(targets.unit(unit) + f) - load(&anchor[f])) * load(&space.factors[f]);
        total = total + (squared ? w * w : abs(w));
      }
      zero_keys[unit] = targets.has_zero_norm(unit) ? kRightAngle - 1 : sum(total);
      if (chebyshev)
        list_largest(targets.unit(unit), anchor.data(), space, &largest[unit * kLargest]);
    }
  });
  if (!std::isfinite(std::reduce(zero_keys.begin(), zero_keys.end()))) refuse_overflow();
  const double most = std::ranges::max(zero_keys);
  if (std::isnormal(most)) scale = std::ldexp(1.0, -std::ilogb(squared ? std::sqrt(most) : most));
  for (Index unit = 0; unit < units && !chebyshev; ++unit) {
    starts[unit / kGroup].set(static_cast<int>(unit % kGroup),
                              static_cast<float>(zero_keys[unit] * scale * (squared ? scale : 1)));
  }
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

ExactSparseRow::ExactSparseRow(const CpuRows& rows, const CpuCodebook& codebook, ThreadPool& pool)
    : SparseRow(rows.view, rows.padded),
      targets_(codebook.targets(pool)),
      map_(codebook.sparse.get([&] { return std::make_shared<SparseMap>(codebook, pool); })),
      dense_(rows.view, rows.padded, targets_),
      stored_by_(rows.padded.metric == Metric::kChebyshev ? rows.view.features : 0, -1) {}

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

double ExactSparseRow::key(Index unit) {
  if (targets_.has_zero_norm(unit)) return kRightAngle;
  const double* weights = targets_.unit(unit);
  const Metric metric = space().metric;
  const double start = metric == Metric::kChebyshev ? largest_outside(unit) : map_.zero_keys[unit];
  double key = start - static_cast<double>(space().live) * offset() * offset();
  for (const Entry& entry : entries()) {
    const double factor = space().factors[entry.column];
    const double w = (weights[entry.column] - map_.anchor[entry.column]) * factor;
    const double t = (entry.value - weights[entry.column]) * factor;
    if (metric == Metric::kChebyshev) {
      key = std::max(key, std::abs(t));
    } else {
      key += metric == Metric::kManhattan ? std::abs(t) - std::abs(w) : t * t - w * w;
    }
  }
  // Where the row all but equals the unit the amendments cancel, and only a full walk is right.
  if (start >= 0 && key >= 1e-7 * start) return key;
  if (std::exchange(dense_row_, row_) != row_) dense_.read(row_);
  return dense_.key(unit);
}

std::vector<std::int32_t> search_sparse(const CpuRows& rows, std::span<const std::int32_t> which,
                                        const CpuCodebook& codebook, const Results& results,
                                        ThreadPool& pool) {
  ExactSparseRow exact(rows, codebook, pool);
  SparseScorer filter(exact, codebook.grid.units(), results.k);
  Reranker reranker(results);
  std::vector<std::int32_t> others;
  for (const std::int32_t row : which) {
    pool.check();
    if (!exact.read(row)) {
      others.push_back(row);
      continue;
    }
    const std::vector<int>& candidates = filter.find_candidates();
    if (candidates.size() == 1 && results.distances == nullptr) {
      results.put_unit(row, 0, candidates[0]);
    } else {
      reranker.rerank(exact, row, std::ssize(candidates), candidates.data());
    }
  }
  return others;
}

FLASHSOM_END_TARGET
