// A space with its arrays on a GPU.
#pragma once

#include <memory>

#include "device/row_view.hpp"
#include "rows/matrix.hpp"
#include "runtime/buffer.hpp"

namespace flashsom::gpu {

struct GpuSpace {
  // The rows and codebooks of one space share one copy, so that a search uploads none.
  static std::shared_ptr<const GpuSpace> of(Gpu& gpu, const std::shared_ptr<const Space>& space);

  // Complete but for its values and what an inspection finds.
  Matrix matrix(Index count, Precision precision) const;

  std::shared_ptr<const Space> space;
  Buffer<double> factors;
  Buffer<double> origin;
};

}  // namespace flashsom::gpu
