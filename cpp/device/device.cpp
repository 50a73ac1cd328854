// What a device does unless it keeps rows in a memory of its own.
#include "device/device.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/simd/buffer.hpp"

namespace flashsom {

struct CopiedRows {
  // Each epoch's sample is a little larger than the last, and fresh pages cost more than the copy.
  void reserve(Index bytes) {
    if (bytes < values.size()) return;
    values = {};
    values = Buffer<char>(4 * bytes + 1);
  }

  Buffer<char> values;
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> columns;
};

std::shared_ptr<Rows> Device::hold_again(Rows& rows, const double* weights,
                                         std::shared_ptr<const Space> space) {
  auto again = hold(rows.view.weighted(weights), std::move(space));
  again->storage = rows.storage;
  return again;
}

std::shared_ptr<Rows> Device::hold_some(Rows& rows, std::span<const Index> which) {
  const RowView& all = rows.view;
  const Index count = std::ssize(which);
  if (rows.last_copy.use_count() != 1) rows.last_copy = std::make_shared<CopiedRows>();
  const std::shared_ptr<CopiedRows> copy = rows.last_copy;
  copy->columns.clear();
  copy->starts.assign(1, 0);
  for (const Index row : which.first(all.sparse() ? count : 0)) {
    copy->columns.insert(copy->columns.end(), all.columns + all.starts[row],
                         all.columns + all.starts[row + 1]);
    copy->starts.push_back(std::ssize(copy->columns));
  }
  const auto place = [&](Index at) {
    return (all.sparse() ? copy->starts[at] : at * all.features) * all.cell_bytes();
  };
  const auto source = [&](Index at) {
    const Index first = all.sparse() ? all.starts[which[at]] : which[at] * all.stride;
    return static_cast<const char*>(all.values) + first * all.cell_bytes();
  };
  copy->reserve(place(count));
  const Index row_cost = 1024 + 8 * place(count) / std::max<Index>(1, count);
  split(count, static_cast<double>(row_cost), [&](Index begin, Index end) {
    for (Index at = begin; at < end; ++at) {
      const char* later = source(std::min(at + 16, end - 1));
      __builtin_prefetch(later);
      __builtin_prefetch(later + 64);
      std::memcpy(&copy->values[place(at)], source(at), place(at + 1) - place(at));
    }
  });
  RowView view = all.compact(copy->values.data(), count);
  if (all.sparse()) {
    view.starts = copy->starts.data();
    view.columns = copy->columns.data();
  }
  auto some = hold(view, rows.space);
  some->storage = copy;
  return some;
}

}  // namespace flashsom
