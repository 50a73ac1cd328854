#include "cpu/device/handles.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Copies rows to another stride. What is left of a longer row is cleared.
void restride(const double* from, Index from_stride, double* to, Index to_stride, Index count) {
  const Index shared = std::min(from_stride, to_stride);
  for (Index row = 0; row < count; ++row) {
    std::copy_n(from + row * from_stride, shared, to + row * to_stride);
    std::fill_n(to + row * to_stride + shared, to_stride - shared, 0.0);
  }
}

}  // namespace

void CpuCodebook::assign(const double* dense, ThreadPool& pool) {
  const Index width = padded.width;
  pool.split(grid.units(), 16.0 * static_cast<double>(width), [&](Index begin, Index end) {
    for (Index unit = begin; unit < end; ++unit) {
      double* row = &weights[unit * width];
      restride(dense + unit * padded.features, padded.features, row, width, 1);
      for (Index f = 0; f < width; ++f) row[f] = padded.factors[f] > 0 ? row[f] : 0;
    }
  });
}

void CpuCodebook::download(double* dense) const {
  for (Index unit = 0; unit < grid.units(); ++unit) {
    const double* from = &weights[unit * padded.width];
    double* to = dense + unit * padded.features;
    for (Index f = 0; f < padded.features; ++f) to[f] = padded.factors[f] > 0 ? from[f] : NAN;
  }
}

const Targets& CpuCodebook::targets(ThreadPool& pool) const {
  return lazy_targets.get([&] {
    auto targets = std::make_shared<Targets>();
    const Index width = targets->width = padded.width;
    targets->values = targets->weights = weights.data();
    if (!is_angular(padded.metric)) return targets;
    targets->directions = Buffer<double>(weights.size());
    targets->values = targets->directions.data();
    std::vector<char> zero_norm(grid.units());
    const RowView view = dense_view(weights.data(), grid.units(), width, width);
    pool.split(view.count, 32.0 * static_cast<double>(width), [&](Index begin, Index end) {
      RowReader reader(view, padded);
      for (Index unit = begin; unit < end; ++unit) {
        zero_norm[unit] = static_cast<char>(!reader.read(unit));
        double* direction = &targets->directions[unit * width];
        for (Index f = 0; f < width; ++f)
          direction[f] = zero_norm[unit] != 0 ? 0 : reader.values()[f];
      }
    });
    targets->zero_norm.assign(zero_norm.begin(), zero_norm.end());
    return targets;
  });
}

const Buffer<Doubles>& CpuCodebook::panels(ThreadPool& pool) const {
  return lazy_panels.get([&] {
    const Targets& all = targets(pool);
    const Index units = grid.units();
    const Index features = padded.features;
    auto panels = std::make_shared<Buffer<Doubles>>(divide_up(units, kStep) * features);
    pool.split(divide_up(units, kStep), 256.0 * static_cast<double>(features),
               [&](Index begin, Index end) {
                 for (Index unit = begin * kStep; unit < end * kStep; ++unit) {
                   const double* values = all.unit(std::min(unit, units - 1));
                   Doubles* panel = panels->data() + unit / kStep * features;
                   for (Index f = 0; f < features; ++f)
                     panel[f].set(static_cast<int>(unit % kStep), values[f]);
                 }
               });
    return panels;
  });
}

CpuSums::CpuSums(Index unit_count, Index feature_count)
    : width(round_up(feature_count, kStep)), totals(unit_count * width) {
  units = unit_count;
  features = feature_count;
}

void CpuSums::assign(const double* dense_totals, const double* dense_mass, bool per_feature) {
  mass_per_feature = per_feature;
  mass = Buffer<double>(per_feature ? totals.size() : units);
  restride(dense_totals, features, totals.data(), width, units);
  restride(dense_mass, per_feature ? features : 1, mass.data(), per_feature ? width : 1, units);
}

void CpuSums::download(double* dense_totals, double* dense_mass) const {
  restride(totals.data(), width, dense_totals, features, units);
  restride(mass.data(), mass_per_feature ? width : 1, dense_mass, mass_per_feature ? features : 1,
           units);
}

FLASHSOM_END_TARGET
