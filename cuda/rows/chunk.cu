#include <algorithm>

#include "rows/chunk.hpp"
#include "rows/distance.cuh"

namespace flashsom::gpu {
namespace {

// All start with every bit set.
struct Findings {
  unsigned long long first_infinity;  // row * features + feature
  unsigned no_gaps;
  unsigned all_take_part;
};

// A lane group to each row. `directions` and `findings` may be null.
__global__ void inspect_rows(Matrix rows, int* observed_counts, Direction* directions,
                             Findings* findings) {
  const Index row = Group::item();
  if (row >= rows.count) return;
  int observed = 0;
  int infinite = rows.features;
  rows.with_cells([&](const auto& stored) {
    const auto look = [&](int f) {
      const auto value = stored(row, f);
      observed += std::isnan(value) ? 0 : 1;
      if (std::isinf(value)) infinite = std::min(infinite, f);
    };
    if (rows.live == rows.features) return Group::each(rows.features, look);
    Group::each(rows.features, [&](int f) {
      if (!rows.left_out(f)) look(f);
    });
  });
  observed = Group::sum(observed);
  if (directions != nullptr) {
    Direction own;
    if (observed > 0) {
      own = direction_of<Group>(rows, observed, [&](int f) { return rows.scaled(row, f); });
    }
    if (own.gain == 0) observed = 0;
    if (Group::lane() == 0) directions[row] = own;
  }
  if (Group::lane() == 0) observed_counts[row] = observed;
  if (findings == nullptr) return;
  if (infinite < rows.features) {
    atomicMin(&findings->first_infinity,
              static_cast<unsigned long long>(row * rows.features + infinite));
  }
  if (Group::lane() == 0 && observed < rows.live) {
    atomicMin(observed > 0 ? &findings->no_gaps : &findings->all_take_part, 0U);
  }
}

RowTraits inspect(Gpu& gpu, Matrix& matrix, Findings* findings, Allocator allocator) {
  RowTraits traits{{gpu, matrix.count, allocator},
                   {gpu, is_angular(matrix.metric) ? matrix.count : 0, allocator}};
  launch(gpu, groups_for(matrix.count), inspect_rows, matrix, traits.observed_counts.data(),
         traits.directions.data(), findings);
  matrix.observed_counts = traits.observed_counts.data();
  matrix.directions = traits.directions.data();
  return traits;
}

}  // namespace

Chunk inspect_chunk(Gpu& gpu, const RowView& view, const GpuSpace& space, RowChoice choice,
                    const char* cells) {
  Chunk chunk;
  Matrix& matrix = chunk.matrix = space.matrix(choice.count, view.precision);
  matrix.values = cells;
  if (view.on_device) {
    matrix.row_bytes = view.stride * view.cell_bytes();
    matrix.values = static_cast<const char*>(view.values) + choice.first * matrix.row_bytes;
  }
  if (view.weights != nullptr) {
    std::vector<double> weights(choice.count);
    for (Index at = 0; at < choice.count; ++at) weights[at] = view.weights[choice[at]];
    chunk.weights = Buffer<double>(gpu, weights.data(), choice.count, choice.allocator());
    matrix.weights = chunk.weights.data();
  }

  const Buffer<Findings> findings(gpu, 1);
  findings.set_bytes(0xff);
  chunk.traits = inspect(gpu, matrix, findings.data(), choice.allocator());
  const Findings found = findings.download()[0];
  if (const auto cell = static_cast<Index>(found.first_infinity); cell >= 0) {
    refuse_infinity(view, choice[cell / view.features], cell % view.features);
  }
  chunk.gaps = found.no_gaps == 0;
  if (!chunk.gaps && found.all_take_part != 0) matrix.observed_counts = nullptr;
  return chunk;
}

RowTraits describe_units(Gpu& gpu, Matrix& units) {
  return is_angular(units.metric) ? inspect(gpu, units, nullptr, Allocator::kPool) : RowTraits{};
}

}  // namespace flashsom::gpu
