// What a device does unless it keeps rows in a memory of its own.
#include "device/device.hpp"

#include <cstring>

namespace flashsom {
namespace {

// The rows are declared last, so that they go before the arrays that they point into.
struct CopiedRows {
  std::vector<char> values;
  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> columns;
  std::shared_ptr<Rows> rows;
};

}  // namespace

std::shared_ptr<Rows> Device::hold_again(Rows& rows, const double* weights,
                                         std::shared_ptr<const Space> space) {
  return hold(rows.view.weighted(weights), std::move(space));
}

std::shared_ptr<Rows> Device::hold_some(Rows& rows, std::span<const Index> which,
                                        const double* weights) {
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
  RowView view = all.compact(copy->values.data(), std::ssize(which)).weighted(weights);
  if (all.sparse()) {
    view.starts = copy->starts.data();
    view.columns = copy->columns.data();
  }
  copy->rows = hold(view, rows.space);
  return {copy, copy->rows.get()};
}

}  // namespace flashsom
