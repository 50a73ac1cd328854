// The filter for rows with gaps under an angular metric. A gap changes the unit's direction as
// well as the row's, so each pair needs the unit's length, and mean, over the observed features.
#pragma once

#include <span>

#include "cpu/device/handles.hpp"

FLASHSOM_BEGIN_TARGET

class AngleScan {
 public:
  AngleScan(const CpuCodebook& codebook, int k, ThreadPool& pool);

  // For the row that was read last.
  std::span<const int> find_candidates(const RowReader& row);

 private:
  const Buffer<Doubles>& panels_;
  const int units_;
  Buffer<double> scores_;
  std::vector<double> least_;
  std::vector<int> listed_units_;
};

FLASHSOM_END_TARGET
