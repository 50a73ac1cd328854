#include "rows/gpu_rows.hpp"

#include <algorithm>
#include <future>
#include <numeric>

namespace flashsom::gpu {
namespace {

// Narrow rows are outweighed by their traits, winners and sort keys: about 64 bytes each.
Index rows_per_chunk(const CudaLimits& limits, const RowView& view) {
  const Index row_bytes = std::max<Index>(view.features * view.cell_bytes(), 64);
  return std::max<Index>(1, limits.chunk_bytes / row_bytes);
}

}  // namespace

GpuRows::GpuRows(const Job& job, const RowView& rows, std::shared_ptr<const Space> in)
    : Rows(rows, std::move(in)),
      gpu(job.gpu),
      on_gpu(GpuSpace::of(gpu, space)),
      chunk_rows_(rows_per_chunk(job.limits, rows)),
      kept_(divide_up(rows.count, chunk_rows_)) {}

std::shared_ptr<GpuRows> GpuRows::again(const Job& job, const double* weights,
                                        std::shared_ptr<const Space> in) const {
  auto rows = std::make_shared<GpuRows>(job, view.weighted(weights), std::move(in));
  rows->storage = storage;
  rows->chunk_rows_ = chunk_rows_;
  rows->kept_.clear();
  for (const Kept& kept : kept_) rows->kept_.push_back({kept.cells, {}});
  return rows;
}

std::shared_ptr<GpuRows> GpuRows::some(const Job& job, std::span<const Index> which) {
  const Index count = std::ssize(which);
  const auto cells =
      std::make_shared<const Buffer<char>>(gpu, count * view.features * view.cell_bytes());
  pick(job, which, [&](const Matrix& matrix, const Index* numbers, Index first) {
    copy_cells(gpu, matrix, numbers, first, count, cells->data());
  });
  job.pause();
  RowView copied = view.compact(cells->data(), count);
  copied.on_device = true;
  auto rows = std::make_shared<GpuRows>(job, copied, space);
  rows->storage = cells;
  return rows;
}

bool GpuRows::can_copy(const Job& job, Index count) const {
  const Index bytes = count * view.features * view.cell_bytes();
  return view.on_device || (all_kept() && (bytes <= job.limits.chunk_bytes || gpu.has_room(bytes)));
}

bool GpuRows::all_kept() const {
  return std::ranges::all_of(kept_, [](const Kept& kept) { return kept.cells || kept.chunk; });
}

RowChoice GpuRows::rows_of(std::size_t chunk) const {
  const Index first = static_cast<Index>(chunk) * chunk_rows_;
  return {first, std::min(chunk_rows_, view.count - first)};
}

// Asked while the chunk is on the GPU. A first one needs no more memory kept than passing through.
bool GpuRows::may_keep(const Job& job, std::size_t chunk) const {
  const RowChoice rows = rows_of(chunk);
  const Index bytes_to_here = (rows.first + rows.count) * view.features * view.cell_bytes();
  return bytes_to_here <= job.limits.kept_bytes && (chunk == 0 || gpu.has_room());
}

void GpuRows::each_chunk(const Job& job,
                         const std::function<void(const Chunk&, Index first)>& visit) {
  std::future<Buffer<char>> next;
  for (std::size_t at = 0; at < kept_.size(); ++at) {
    Kept passing;
    Kept* own = &kept_[at];
    if (needs_upload(at)) {
      passing.cells = std::make_shared<const Buffer<char>>(
          next.valid() ? next.get() : upload_cells(job, view, rows_of(at)));
      if (may_keep(job, at)) {
        own->cells = std::move(passing.cells);
      } else {
        own = &passing;
      }
    }
    if (at + 1 < kept_.size() && needs_upload(at + 1) && !view.sparse()) {
      next = std::async(std::launch::async, prefetch_cells, std::cref(job), view, rows_of(at + 1));
    }
    if (!own->chunk) {
      own->chunk =
          inspect_chunk(gpu, view, *on_gpu, rows_of(at), own->cells ? own->cells->data() : nullptr);
    }
    visit(*own->chunk, rows_of(at).first);
    job.poll();
  }
  inspected_ = true;
}

void GpuRows::pick(
    const Job& job, std::span<const Index> which,
    const std::function<void(const Matrix&, const Index* numbers, Index first)>& visit) {
  if (!inspected_) each_chunk(job, [](const Chunk& /*chunk*/, Index /*first*/) {});
  const Index count = std::ssize(which);
  if (all_kept()) {
    const Buffer<Index> numbers(gpu, which.data(), count);
    each_chunk(
        job, [&](const Chunk& chunk, Index first) { visit(chunk.matrix, numbers.data(), first); });
    return;
  }
  std::vector<Index> in_turn(count);
  std::iota(in_turn.begin(), in_turn.end(), 0);
  const RowChoice choice{0, count, which.data()};
  const Buffer<char> cells = upload_cells(job, view, choice);
  const Chunk chosen = inspect_chunk(gpu, view, *on_gpu, choice, cells.data());
  visit(chosen.matrix, Buffer<Index>(gpu, in_turn).data(), 0);
  job.poll();
}

}  // namespace flashsom::gpu
