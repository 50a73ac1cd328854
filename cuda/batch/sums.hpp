// One epoch's sums by winner.
#pragma once

#include "rows/gpu_rows.hpp"
#include "search/gpu_codebook.hpp"

namespace flashsom::gpu {

struct alignas(16) Tally {
  double total = 0;
  double mass = 0;

  __device__ void add(double share, const Tally& other) {
    total = fma(share, other.total, total);
    mass = fma(share, other.mass, mass);
  }
};

class CardSums : public Sums {
 public:
  CardSums(Card& owner, Index unit_count, Index feature_count, Buffer<Tally> values);

  void download(double* totals, double* mass) const override;

  Card& card;
  // Units × features. Each feature has its own mass, whether or not there were gaps.
  const Buffer<Tally> tallies;
};

std::shared_ptr<CardSums> upload_sums(Card& card, Index units, Index features, const double* totals,
                                      const double* mass, bool mass_per_feature);
std::shared_ptr<CardSums> sum_by_winner(const Job& job, CardRows& rows,
                                        const CardCodebook& codebook);

}  // namespace flashsom::gpu
