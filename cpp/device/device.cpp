// What a device does unless it keeps rows in a memory of its own.
#include "device/device.hpp"

namespace flashsom {
namespace {

struct CopiedRows {
  std::vector<char> values;
  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> columns;
};

}  // namespace

std::shared_ptr<Rows> Device::hold_again(Rows& rows, const double* weights,
                                         std::shared_ptr<const Space> space) {
  auto again = hold(rows.view.weighted(weights), std::move(space));
  again->storage = rows.storage;
  return again;
}

std::shared_ptr<Rows> Device::hold_some(Rows& rows, std::span<const Index> which) {
  const RowView& all = rows.view;
  const auto* values = static_cast<const char*>(all.values);
  const auto copy = std::make_shared<CopiedRows>();
  if (!all.sparse()) copy->values.reserve(which.size() * all.features * all.cell_bytes());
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
