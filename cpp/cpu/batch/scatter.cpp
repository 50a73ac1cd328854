// The rows' scatter matrix times a few vectors, which is what finding principal axes needs.
#include "cpu/batch/slices.hpp"
#include "cpu/rows/sparse_row.hpp"
#include "cpu/simd/products.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// The scatter matrix times up to kStep vectors, one in each lane.
class ScatterProduct {
 public:
  ScatterProduct(const CpuRows& rows, const double* mean, const double* vectors, int count)
      : view_(rows.view),
        space_(rows.padded),
        depth_(round_up(space_.width, kBlock)),
        mean_(space_.pad(mean)),
        vectors_(Buffer<Doubles>::zeros(depth_)) {
    for (Index f = 0; f < space_.features; ++f) {
      if (space_.factors[f] == 0) continue;
      for (int lane = 0; lane < count; ++lane)
        vectors_[f].set(lane, vectors[lane * space_.features + f]);
      with_mean_ = with_mean_ + vectors_[f] * (mean_[f] * space_.factors[f]);
      with_ones_ = with_ones_ + vectors_[f];
    }
  }

  Buffer<Doubles> over(Index begin, Index end, ThreadPool& pool) const {
    Buffer<Doubles> product = Buffer<Doubles>::zeros(depth_);
    RowReader dense(view_, space_);
    SparseRow sparse(view_, space_);
    Batch batch;
    // What the sparse rows add in proportion to the mean, and to every feature alike.
    Doubles of_mean = splat(0.0);
    Doubles of_ones = splat(0.0);
    for (Index row = begin, mask = check_mask(space_); row < end; ++row) {
      if ((row & mask) == mask) pool.check();
      const double weight = view_.weight(row);
      if (weight == 0) continue;
      if (sparse.read(row)) {
        Doubles share = with_ones_ * -sparse.offset() - with_mean_;
        for (const auto& entry : sparse.entries())
          share = share + vectors_[entry.column] * entry.scaled;
        share = share * weight;
        for (const auto& entry : sparse.entries()) {
          product[entry.column] = product[entry.column] + share * entry.scaled;
        }
        of_mean = of_mean + share;
        of_ones = of_ones + share * sparse.offset();
      } else if (dense.read(row)) {
        take(dense, weight, batch);
        if (batch.count == kBatch) flush(batch, product);
      }
    }
    flush(batch, product);
    for (Index f = 0; view_.sparse() && f < space_.features; ++f) {
      if (space_.factors[f] > 0)
        product[f] = product[f] - of_mean * (mean_[f] * space_.factors[f]) - of_ones;
    }
    return product;
  }

 private:
  static constexpr int kBatch = 2 * kBlock;
  struct Batch {
    Buffer<double> offsets;
    std::array<const double*, kBatch> rows{};
    std::array<double, kBatch> weights{};
    int count = 0;
  };

  void take(const RowReader& row, double weight, Batch& batch) const {
    if (batch.offsets.size() == 0) batch.offsets = Buffer<double>::zeros(kBatch * depth_);
    double* out = &batch.offsets[batch.count * depth_];
    for (Index f = 0; f < space_.width; f += kStep) {
      store(out + f, (load(row.values() + f) - load(&mean_[f])) * load(row.factors() + f));
    }
    batch.rows[batch.count] = out;
    batch.weights[batch.count++] = weight;
  }

  void flush(Batch& batch, Buffer<Doubles>& product) const {
    if (batch.count == 0) return;
    Doubles shares[kBatch];  // NOLINT(modernize-avoid-c-arrays)
    dot_rows(vectors_.data(), space_.features, batch.offsets.data(), depth_, batch.count, shares);
    for (int at = 0; at < batch.count; ++at) shares[at] = shares[at] * batch.weights[at];
    blend_rows(product.data(), space_.features, splat(1.0), shares, batch.rows.data(), batch.count);
    batch.count = 0;
  }

  Doubles with_mean_{};  // each vector's product with the scaled mean
  Doubles with_ones_{};
  const RowView& view_;
  const PaddedSpace& space_;
  Index depth_;
  Buffer<double> mean_;
  Buffer<Doubles> vectors_;
};

}  // namespace

void scatter_times(const CpuRows& rows, const double* mean, const double* vectors, Index count,
                   double* out, ThreadPool& pool) {
  const Index features = rows.view.features;
  std::fill_n(out, count * features, 0.0);
  for (Index first = 0; first < count; first += kStep) {
    const int lanes = static_cast<int>(std::min<Index>(kStep, count - first));
    const ScatterProduct product(rows, mean, vectors + first * features, lanes);
    const auto parts = by_slices<Buffer<Doubles>>(
        rows.view, 48, 4 * features, pool,
        [&](Index begin, Index end) { return product.over(begin, end, pool); });
    for (const Buffer<Doubles>& part : parts) {
      for (Index f = 0; f < features; ++f) {
        for (int lane = 0; lane < lanes; ++lane)
          out[(first + lane) * features + f] += part[f][lane];
      }
    }
  }
}

FLASHSOM_END_TARGET
