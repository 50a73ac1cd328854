// A map's weights on a GPU.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "rows/chunk.hpp"
#include "search/pack.hpp"

namespace flashsom::gpu {

class GpuCodebook : public Codebook {
 public:
  // `values` is units × features. What it holds for a feature that is left out is never used.
  GpuCodebook(Gpu& owner, const Grid& on, std::shared_ptr<const Space> in, Buffer<double> values);

  void download(double* out) const override;
  // Made on first use.
  const PackedUnits& packed(Packing packing) const;

  Gpu& gpu;
  const std::shared_ptr<const GpuSpace> on_gpu;
  const Buffer<double> weights;
  Matrix matrix;

 private:
  RowTraits traits_;
  mutable std::mutex packing_;
  mutable std::array<std::optional<PackedUnits>, kPackings> packed_;
};

std::shared_ptr<GpuCodebook> upload_codebook(Gpu& gpu, const Grid& grid,
                                             const std::shared_ptr<const Space>& space,
                                             const double* weights);

}  // namespace flashsom::gpu
