// Rows with the same bytes have the same winners, so one of them is searched for all. Many copies
// of a row also draw many units onto it, which no filter can tell apart.
#pragma once

#include <utility>
#include <vector>

#include "cpu/search/results.hpp"
#include "device/row_view.hpp"

FLASHSOM_BEGIN_TARGET

class Repeats {
 public:
  // Whether at least half of a sample of the rows are repeats.
  static bool are_common(const RowView& view);

  // Takes most of the repeats out of a list of dense rows.
  void take_out(const RowView& view, std::vector<std::int32_t>& rows);
  // Once the rest of the list has its results.
  void copy_results(const Results& results) const;

  Index count() const { return std::ssize(repeats_); }

 private:
  std::vector<std::pair<std::int32_t, std::int32_t>> repeats_;  // each with the row that it repeats
};

FLASHSOM_END_TARGET
