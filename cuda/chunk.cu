#include <algorithm>
#include <cstring>

#include "chunk.hpp"
#include "distance.cuh"

namespace flashsom::gpu {
namespace {

// Both start with every bit set.
struct Findings {
  unsigned long long first_infinity;  // row * features + feature
  unsigned complete;
};

// A team to each row. `findings` may be null.
__global__ void inspect_rows(Matrix rows, RowTraits* traits, Findings* findings) {
  const Index row = Team::item();
  if (row >= rows.count) return;
  RowTraits own;
  bool infinite = false;
  for (int f = Team::lane(); f < rows.features; f += Team::kLanes) {
    const double value = rows.cell(row, f);
    own.observed += std::isnan(value) ? 0 : 1;
    if (std::isinf(value) && !infinite && findings != nullptr) {
      atomicMin(&findings->first_infinity,
                static_cast<unsigned long long>(row * rows.features + f));
      infinite = true;
    }
  }
  own.observed = Team::sum(own.observed);
  if (is_angular(rows.metric) && own.observed > 0) {
    own.direction = direction_of(rows, own.observed, [&](int f) { return rows.scaled(row, f); });
    if (own.direction.gain == 0) own.observed = 0;
  }
  if (Team::lane() != 0) return;
  traits[row] = own;
  if (own.observed > 0 && own.observed < rows.live && findings != nullptr) {
    atomicMin(&findings->complete, 0U);
  }
}

// A team to each row, which is zero beforehand.
template <class T>
__global__ void densify(const T* values, const std::int32_t* columns, const Index* starts,
                        Index count, Index features, T* dense) {
  const Index row = Team::item();
  if (row >= count) return;
  for (Index at = starts[row] + Team::lane(); at < starts[row + 1]; at += Team::kLanes) {
    dense[row * features + columns[at]] = values[at];
  }
}

template <class T>
void copy_sparse(Card& card, const RowView& view, RowChoice choice, const Buffer<char>& dense) {
  const auto* all = static_cast<const T*>(view.values);
  std::vector<T> values;
  std::vector<std::int32_t> columns;
  std::vector<Index> starts{0};
  for (Index at = 0; at < choice.count; ++at) {
    const Index begin = view.starts[choice[at]];
    const Index end = view.starts[choice[at] + 1];
    values.insert(values.end(), all + begin, all + end);
    columns.insert(columns.end(), view.columns + begin, view.columns + end);
    starts.push_back(starts.back() + end - begin);
  }
  dense.set_bytes(0);
  launch(card, teams_for(choice.count), densify<T>, Buffer<T>(card, values).data(),
         Buffer<std::int32_t>(card, columns).data(), Buffer<Index>(card, starts).data(),
         choice.count, view.features, reinterpret_cast<T*>(dense.data()));
}

void copy_dense(const Job& job, const RowView& view, RowChoice choice, Index row_bytes,
                Index stride_bytes, const Buffer<char>& dense) {
  // Compact rows in their own order are copied as one long row.
  const bool compact = choice.numbers == nullptr && stride_bytes == row_bytes;
  const std::size_t run = compact ? dense.bytes() : row_bytes;
  const auto read = [&](char* out, std::size_t offset, std::size_t bytes) {
    for (const std::size_t end = offset + bytes; offset < end;) {
      const char* row = static_cast<const char*>(view.values) + choice[offset / run] * stride_bytes;
      const std::size_t size = std::min(run - offset % run, end - offset);
      std::memcpy(out, row + offset % run, size);
      out += size;
      offset += size;
    }
  };
  job.card.upload(dense.data(), dense.bytes(), read, job.options.threads);
}

Buffer<RowTraits> inspect(Card& card, Matrix& matrix, Findings* findings, Source source) {
  Buffer<RowTraits> traits(card, matrix.count, source);
  launch(card, teams_for(matrix.count), inspect_rows, matrix, traits.data(), findings);
  matrix.traits = traits.data();
  return traits;
}

}  // namespace

CardSpace::CardSpace(Card& card, const Space& space)
    : metric(space.metric),
      features(static_cast<int>(space.features())),
      live(static_cast<int>(space.live)),
      factors(card, space.factors),
      origin(card, space.origin) {}

Matrix CardSpace::matrix(Index count, Precision precision) const {
  const bool wide = precision == Precision::kFloat64;
  return {.row_bytes = Index{features} * (wide ? 8 : 4),
          .wide = wide,
          .count = static_cast<int>(count),
          .features = features,
          .live = live,
          .metric = metric,
          .factors = factors.data()};
}

Chunk load_chunk(const Job& job, const RowView& view, const CardSpace& space, RowChoice choice) {
  Card& card = job.card;
  const Source source = choice.first == 0 ? Source::kPool : Source::kDriver;
  Chunk chunk;
  Matrix& matrix = chunk.matrix = space.matrix(choice.count, view.precision);
  const Index stride_bytes = view.stride * (matrix.wide ? 8 : 4);
  if (view.on_device) {
    matrix.row_bytes = stride_bytes;
    matrix.values = static_cast<const char*>(view.values) + choice.first * stride_bytes;
  } else {
    chunk.values = Buffer<char>(card, choice.count * matrix.row_bytes, source);
    matrix.values = chunk.values.data();
    if (view.sparse()) {
      (matrix.wide ? copy_sparse<double> : copy_sparse<float>)(card, view, choice, chunk.values);
    } else {
      copy_dense(job, view, choice, matrix.row_bytes, stride_bytes, chunk.values);
    }
  }
  if (view.weights != nullptr) {
    std::vector<double> weights(choice.count);
    for (Index at = 0; at < choice.count; ++at) weights[at] = view.weights[choice[at]];
    chunk.weights = Buffer<double>(card, weights.data(), choice.count, source);
    matrix.weights = chunk.weights.data();
  }

  const Buffer<Findings> findings(card, 1);
  findings.set_bytes(0xff);
  chunk.traits = inspect(card, matrix, findings.data(), source);
  const Findings found = findings.download()[0];
  if (const auto cell = static_cast<Index>(found.first_infinity); cell >= 0) {
    refuse_infinity(view, choice[cell / view.features], cell % view.features);
  }
  chunk.gaps = found.complete == 0;
  return chunk;
}

Buffer<RowTraits> describe_rows(Card& card, Matrix& matrix) {
  return inspect(card, matrix, nullptr, Source::kPool);
}

}  // namespace flashsom::gpu
