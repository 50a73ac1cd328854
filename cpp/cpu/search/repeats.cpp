#include "cpu/search/repeats.hpp"

#include <array>

#include "device/random.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

constexpr Index kSampleRows = 32;
constexpr int kSlotBits = 10;

std::uint32_t slot_of(const char* row, Index bytes) {
  std::uint32_t total = 0;
  std::uint32_t factor = 0x9E3779B1;
  for (Index at = 0; at < bytes; at += 4, factor += 0x3C6EF372) {
    std::uint32_t word = 0;
    std::memcpy(&word, row + at, 4);
    total += (word ^ word >> 15) * factor;
  }
  return total >> (32 - kSlotBits);
}

}  // namespace

bool Repeats::are_common(const RowView& view) {
  if (view.sparse() || view.count < 32 * kSampleRows) return false;
  std::vector<std::int32_t> sample(kSampleRows);
  Random random(0);
  for (Index i = 0; i < kSampleRows; ++i) {
    sample[i] =
        static_cast<std::int32_t>((i * view.count + random.below(view.count)) / kSampleRows);
  }
  Repeats repeats;
  repeats.take_out(view, sample);
  return 2 * repeats.count() >= kSampleRows;
}

void Repeats::take_out(const RowView& view, std::vector<std::int32_t>& rows) {
  const Index item = view.cell_bytes();
  const Index bytes = view.features * item;
  const auto address = [&](Index row) {
    return static_cast<const char*>(view.values) + row * view.stride * item;
  };
  std::array<std::int32_t, 1 << kSlotBits> latest{};  // the last row that was kept, by its hash
  latest.fill(-1);
  repeats_.reserve(rows.size());
  std::size_t kept = 0;
  for (const std::int32_t row : rows) {
    std::int32_t& earlier = latest[slot_of(address(row), bytes)];
    if (earlier >= 0 && std::memcmp(address(earlier), address(row), bytes) == 0) {
      repeats_.emplace_back(row, earlier);
    } else {
      earlier = rows[kept++] = row;
    }
  }
  rows.resize(kept);
}

void Repeats::copy_results(const Results& results) const {
  for (const auto& [row, earlier] : repeats_) results.copy(earlier, row);
}

FLASHSOM_END_TARGET
