// The distance from every row to every unit, in float64.
#include <optional>

#include "cpu/device/operations.hpp"
#include "cpu/search/sparse/exact_sparse_row.hpp"
#include "cpu/simd/products.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Direct differences of six rows from kStep units at a time, for the metrics that sum squares.
class SquareDistances {
 public:
  SquareDistances(const CpuCodebook& codebook, ThreadPool& pool)
      : space_(codebook.padded),
        units_(codebook.grid.units()),
        scaled_(std::ranges::any_of(codebook.space->factors,
                                    [](double factor) { return factor != 0 && factor != 1; })),
        panels_(codebook.panels(pool)) {}

  // `rows` has room for a whole number of blocks, and each of `lines` gets one row's distances.
  void measure(const double* rows, std::span<double* const> lines) const {
    const Index width = space_.width;
    for (Index first = 0; first < units_; first += kStep) {
      const Doubles* panel = &panels_[first / kStep * space_.features];
      for (Index row = 0; row < std::ssize(lines); row += kBlock) {
        Block<double> keys;
        (scaled_ ? block<true>(panel, rows + row * width) : block<false>(panel, rows + row * width))
            .write(keys.sums);
        for (int i = 0; i < kBlock && row + i < std::ssize(lines); ++i) {
          const Doubles distances = is_angular(space_.metric) ? keys[i] * 0.5 : sqrt(keys[i]);
          double* out = lines[row + i] + first;
          if (first + kStep <= units_) {
            store(out, distances);
          } else {
            for (int lane = 0; first + lane < units_; ++lane) out[lane] = distances[lane];
          }
        }
      }
    }
  }

 private:
  template <bool kScaled>
  FLASHSOM_INLINE Block<double> block(const Doubles* panel, const double* rows) const {
    Block<double> keys = zero_block<double>();
    for (Index f = 0, width = space_.width; f < space_.features; ++f) {
      FLASHSOM_UNROLL
      for (int i = 0; i < kBlock; ++i) {
        Doubles t = splat(rows[i * width + f]) - panel[f];
        if constexpr (kScaled) t = t * space_.factors[f];
        keys[i] = Euclidean::add(keys[i], t);
      }
    }
    return keys;
  }

  const PaddedSpace& space_;
  Index units_;
  bool scaled_;
  const Buffer<Doubles>& panels_;
};

}  // namespace

void all_distances(const CpuRows& rows, const CpuCodebook& codebook, double* out,
                   ThreadPool& pool) {
  constexpr Index kBatch = Index{4} * kBlock;
  const PaddedSpace& space = rows.padded;
  const Targets& targets = codebook.targets(pool);
  const Index units = codebook.grid.units();
  std::optional<SquareDistances> squares;
  if (sums_squares(space.metric) && !rows.view.sparse() &&
      std::ranges::count(targets.zero_norm, true) == 0) {
    squares.emplace(codebook, pool);
  }
  const double cost = 4.0 * kBatch * static_cast<double>(units) * (values_per_row(rows.view) + 16);
  pool.split(divide_up(rows.view.count, kBatch), cost, [&](Index begin, Index end) {
    ExactRow dense(rows.view, space, targets);
    std::optional<ExactSparseRow> sparse;
    if (rows.view.sparse()) sparse.emplace(rows, codebook, pool);
    Buffer<double> batch = Buffer<double>::zeros(squares ? kBatch * space.width : 0);
    std::vector<double*> lines;
    const auto measure_alone = [&](auto& row, double* line) {
      for (Index unit = 0; unit < units; ++unit) line[unit] = row.distance(row.key(unit));
      pool.check();
    };
    for (Index first = begin * kBatch; first < end * kBatch; first += kBatch) {
      for (Index row = first; row < std::min(first + kBatch, rows.view.count); ++row) {
        double* line = out + row * units;
        if (sparse && sparse->read(row)) {
          measure_alone(*sparse, line);
        } else if (!dense.read(row)) {
          std::fill_n(line, units, NAN);
        } else if (squares && dense.complete()) {
          std::copy_n(dense.values(), space.width, &batch[std::ssize(lines) * space.width]);
          lines.push_back(line);
        } else {
          measure_alone(dense, line);
        }
      }
      if (!lines.empty()) squares->measure(batch.data(), lines);
      lines.clear();
    }
  });
}

FLASHSOM_END_TARGET
