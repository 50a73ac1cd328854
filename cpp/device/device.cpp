// What a device does unless it keeps rows in a memory of its own.
#include "device/device.hpp"

namespace flashsom {

struct CopiedRows {
  std::vector<char> values;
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
  const auto* values = static_cast<const char*>(all.values);
  // Each epoch's sample is a little larger than the last, and fresh pages cost more than the copy.
  if (rows.last_copy.use_count() != 1) rows.last_copy = std::make_shared<CopiedRows>();
  const std::shared_ptr<CopiedRows> copy = rows.last_copy;
  copy->values.clear();
  copy->columns.clear();
  copy->starts.assign(1, 0);
  const std::size_t bytes = all.sparse() ? 0 : which.size() * all.features * all.cell_bytes();
  if (bytes > copy->values.capacity()) copy->values.reserve(2 * bytes);
  for (const Index row : which) {
    const Index begin = all.sparse() ? all.starts[row] : row * all.stride;
    const Index end = all.sparse() ? all.starts[row + 1] : begin + all.features;
    copy->values.insert(copy->values.end(), values + begin * all.cell_bytes(),
                        values + end * all.cell_bytes());
    if (!all.sparse()) continue;
    copy->columns.insert(copy->columns.end(), all.columns + begin, all.columns + end);
    copy->starts.push_back(std::ssize(copy->columns));
  }
  RowView view = all.compact(copy->values.data(), std::ssize(which));
  if (all.sparse()) {
    view.starts = copy->starts.data();
    view.columns = copy->columns.data();
  }
  auto some = hold(view, rows.space);
  some->storage = copy;
  return some;
}

}  // namespace flashsom
