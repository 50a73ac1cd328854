#include <algorithm>
#include <cstring>

#include "rows/cells.hpp"
#include "runtime/launch.cuh"

namespace flashsom::gpu {
namespace {

// A lane group to each row, which is zero beforehand.
template <class T>
__global__ void densify(const T* values, const std::int32_t* columns, const Index* starts,
                        Index count, Index features, T* dense) {
  const Index row = Group::item();
  if (row >= count) return;
  for (Index at = starts[row] + Group::lane(); at < starts[row + 1]; at += Group::kLanes) {
    dense[row * features + columns[at]] = values[at];
  }
}

// A lane group to each chosen row.
__global__ void copy_rows(Matrix rows, const Index* numbers, Index first, Index count, char* out) {
  const Index at = Group::item();
  if (at >= count) return;
  const Index row = numbers[at] - first;
  if (row < 0 || row >= rows.count) return;
  rows.with_cells([&](const auto& stored) {
    auto* cells = reinterpret_cast<decltype(stored(0, 0))*>(out) + at * rows.features;
    Group::each(rows.features, [&](int f) { cells[f] = stored(row, f); });
  });
}

template <class T>
void copy_sparse(Gpu& gpu, const RowView& view, RowChoice choice, const Buffer<char>& dense) {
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
  launch(gpu, groups_for(choice.count), densify<T>, Buffer<T>(gpu, values).data(),
         Buffer<std::int32_t>(gpu, columns).data(), Buffer<Index>(gpu, starts).data(), choice.count,
         view.features, reinterpret_cast<T*>(dense.data()));
}

void copy_dense(Transfer& transfer, int threads, const RowView& view, RowChoice choice,
                const Buffer<char>& dense) {
  // Compact rows in their own order are copied as one long row.
  const bool compact = choice.numbers == nullptr && view.stride == view.features;
  const std::size_t run = compact ? dense.bytes() : view.features * view.cell_bytes();
  const Index stride_bytes = view.stride * view.cell_bytes();
  const auto read = [&](char* out, std::size_t offset, std::size_t bytes) {
    for (const std::size_t end = offset + bytes; offset < end;) {
      const char* row = static_cast<const char*>(view.values) + choice[offset / run] * stride_bytes;
      const std::size_t size = std::min(run - offset % run, end - offset);
      std::memcpy(out, row + offset % run, size);
      out += size;
      offset += size;
    }
  };
  transfer.upload(dense.data(), dense.bytes(), read, threads);
}

Buffer<char> room_for(Gpu& gpu, const RowView& view, RowChoice choice) {
  return {gpu, choice.count * view.features * view.cell_bytes(), choice.allocator()};
}

}  // namespace

Buffer<char> upload_cells(const Job& job, const RowView& view, RowChoice choice) {
  Buffer<char> cells = room_for(job.gpu, view, choice);
  if (!view.sparse()) {
    copy_dense(job.gpu.transfer, job.options.threads, view, choice, cells);
  } else if (view.precision == Precision::kFloat64) {
    copy_sparse<double>(job.gpu, view, choice, cells);
  } else {
    copy_sparse<float>(job.gpu, view, choice, cells);
  }
  return cells;
}

Buffer<char> prefetch_cells(const Job& job, const RowView& view, RowChoice choice) {
  const Selection selection(job.gpu.ordinal);
  Buffer<char> cells = room_for(job.gpu, view, choice);
  copy_dense(job.gpu.prefetch, job.options.threads, view, choice, cells);
  job.gpu.prefetch.wait();
  return cells;
}

void copy_cells(Gpu& gpu, const Matrix& rows, const Index* numbers, Index first, Index count,
                char* out) {
  launch(gpu, groups_for(count), copy_rows, rows, numbers, first, count, out);
}

}  // namespace flashsom::gpu
