// One epoch's sums by winner.
#pragma once

#include "rows/gpu_rows.hpp"
#include "search/gpu_codebook.hpp"

namespace flashsom::gpu {

struct alignas(16) WeightedSum {
  double total = 0;
  double mass = 0;

  __device__ void add(double share, const WeightedSum& other) {
    total = fma(share, other.total, total);
    mass = fma(share, other.mass, mass);
  }
};

class GpuSums : public Sums {
 public:
  GpuSums(Gpu& owner, Index unit_count, Index feature_count, Buffer<WeightedSum> values);

  void download(double* totals, double* mass) const override;

  Gpu& gpu;
  // Units × features. Each feature has its own mass, whether or not there were gaps.
  const Buffer<WeightedSum> by_unit;
};

std::shared_ptr<GpuSums> upload_sums(Gpu& gpu, Index units, Index features, const double* totals,
                                     const double* mass, bool mass_per_feature);
std::shared_ptr<GpuSums> sum_by_winner(const Job& job, GpuRows& rows, const GpuCodebook& codebook);

}  // namespace flashsom::gpu
