// The CPU's rows, codebook and sums. Tables of units are float64, `padded.width` apart.
#pragma once

#include <array>
#include <vector>

#include "cpu/rows/row_reader.hpp"
#include "cpu/threads/lazy.hpp"
#include "cpu/threads/thread_pool.hpp"
#include "device/device.hpp"

FLASHSOM_BEGIN_TARGET

struct CpuRows : Rows {
  CpuRows(const RowView& rows, std::shared_ptr<const Space> in)
      : Rows(rows, std::move(in)), padded(*space) {}

  const PaddedSpace padded;
  // The winners of the last batch epoch, on a map of `winners_among` units (0 before the first).
  Buffer<std::int32_t> winners;
  int winners_among = 0;
  // In batch training of dense rows under the cosine: 1 / length, or NaN for a row that has gaps or
  // no direction. Otherwise empty.
  Buffer<double> gains;
};

// The units as rows are compared with them: under an angular metric, prepared like rows.
struct Targets {
  const double* values = nullptr;
  const double* weights = nullptr;  // as they were given
  Index width = 0;
  Buffer<double> directions;
  std::vector<bool>
      zero_norm;  // a unit with no direction is zero, and at a right angle to all rows

  const double* unit(Index at) const { return values + at * width; }
  bool has_zero_norm(Index at) const { return !zero_norm.empty() && zero_norm[at]; }
};

struct ScoredMap;
struct Panel;
struct Box;
struct ByteProductPanel;
struct ByteDifferencePanel;
struct Int16ProductPanel;
struct BallTree;
struct SparseMap;

struct CpuCodebook : Codebook {
  CpuCodebook(const Grid& on, std::shared_ptr<const Space> in)
      : Codebook(on, std::move(in)), padded(*space), weights(grid.units() * padded.width) {}

  void assign(const double* dense, ThreadPool& pool);
  void download(double* dense) const override;
  const Targets& targets(ThreadPool& pool) const;
  // The targets in lanes: for each kStep units, one Doubles a feature. The last unit fills up.
  const Buffer<Doubles>& panels(ThreadPool& pool) const;

  const PaddedSpace padded;
  Buffer<double> weights;  // zero in the features that are left out

  // What the searches derive from the weights.
  Lazy<Targets> lazy_targets;
  Lazy<Buffer<Doubles>> lazy_panels;
  Lazy<ScoredMap> scored;
  std::array<Lazy<Panel>, 3> whole_panels;  // by Score
  Lazy<Box> box;
  Lazy<ByteProductPanel> byte_products;
  Lazy<ByteDifferencePanel> byte_differences;
  Lazy<Int16ProductPanel> int16_products;
  Lazy<BallTree> tree;
  Lazy<SparseMap> sparse;
};

struct CpuSums : Sums {
  CpuSums(Index unit_count, Index feature_count);

  void assign(const double* dense_totals, const double* dense_mass, bool per_feature);
  void download(double* dense_totals, double* dense_mass) const override;

  Index width;
  Buffer<double> totals;
  Buffer<double> mass;  // one for each unit, or laid out like the totals
};

FLASHSOM_END_TARGET
