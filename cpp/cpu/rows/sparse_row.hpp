// A sparse row, read in time proportional to its stored values.
#pragma once

#include <span>
#include <vector>

#include "cpu/rows/row_reader.hpp"

FLASHSOM_BEGIN_TARGET

// In scaled space the prepared row is scaled[i] at columns[i] and zero elsewhere, less `offset` in
// every feature that takes part. Only correlation has an offset.
class SparseRow {
 public:
  SparseRow(const RowView& view, const PaddedSpace& space) : view_(view), space_(space) {}

  // False where RowReader has to read the row: it is not sparse, has gaps or takes no part.
  bool read(Index row) {
    if (!view_.sparse()) return false;
    const Index begin = view_.starts[row];
    const Index end = view_.starts[row + 1];
    if (4 * (end - begin) + 32 > space_.live) return false;
    entries_.clear();
    double total = 0;
    double squares = 0;
    for (Index at = begin; at < end; ++at) {
      const int column = view_.columns[at];
      if (space_.factors[column] == 0) continue;
      const double value = stored_value(view_, at);
      const double scaled = value * space_.factors[column];
      entries_.push_back({value, scaled, column});
      total += scaled;
      squares += scaled * scaled;
    }
    if (!std::isfinite(squares)) return false;
    if (!is_angular(space_.metric)) return true;
    if (squares == 0) return false;
    const double mean = is_centred(space_.metric) ? total / static_cast<double>(space_.live) : 0;
    const double gain = 1 / std::sqrt(squares - mean * total);
    offset_ = mean * gain;
    for (Entry& entry : entries_) entry = {entry.value * gain, entry.scaled * gain, entry.column};
    return true;
  }

  struct Entry {
    double value;  // in the data's units
    double scaled;
    int column;
  };
  std::span<const Entry> entries() const { return entries_; }
  double offset() const { return offset_; }
  const PaddedSpace& space() const { return space_; }

 private:
  const RowView& view_;
  const PaddedSpace& space_;
  std::vector<Entry> entries_;
  double offset_ = 0;
};

FLASHSOM_END_TARGET
