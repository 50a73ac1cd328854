#include "search/gpu_codebook.hpp"

namespace flashsom::gpu {

GpuCodebook::GpuCodebook(Gpu& owner, const Grid& on, std::shared_ptr<const Space> in,
                         Buffer<double> values)
    : Codebook(on, std::move(in)),
      gpu(owner),
      on_gpu(GpuSpace::of(gpu, space)),
      weights(std::move(values)),
      matrix(on_gpu->matrix(on.units(), Precision::kFloat64)) {
  matrix.values = reinterpret_cast<const char*>(weights.data());
  traits_ = describe_units(gpu, matrix);
}

void GpuCodebook::download(double* out) const {
  const Selection selection(gpu.ordinal);
  weights.download(out);
  for (Index f = 0; f < matrix.features; ++f) {
    if (space->factors[f] != 0) continue;
    for (Index unit = 0; unit < matrix.count; ++unit) out[unit * matrix.features + f] = NAN;
  }
}

const PackedUnits& GpuCodebook::packed(Packing packing) const {
  const std::lock_guard lock(packing_);
  std::optional<PackedUnits>& made = packed_[static_cast<int>(packing)];
  if (!made) made = pack_units(gpu, matrix, packing);
  return *made;
}

std::shared_ptr<GpuCodebook> upload_codebook(Gpu& gpu, const Grid& grid,
                                             const std::shared_ptr<const Space>& space,
                                             const double* weights) {
  return std::make_shared<GpuCodebook>(
      gpu, grid, space, Buffer<double>(gpu, weights, grid.units() * space->features()));
}

}  // namespace flashsom::gpu
