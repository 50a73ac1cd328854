#include <cmath>

#include "device/device.hpp"

namespace flashsom {

Summary empty_summary(Index features) {
  const std::vector<double> unknown(features, NAN);
  return {std::vector<double>(features), unknown, unknown, unknown, unknown};
}

ColumnSummary Summary::column(std::size_t f) const {
  return {weight[f], mean[f], variance[f], minimum[f], maximum[f]};
}

void Summary::set_column(std::size_t f, const ColumnSummary& column) {
  weight[f] = column.weight;
  mean[f] = column.mean;
  variance[f] = column.variance;
  minimum[f] = column.minimum;
  maximum[f] = column.maximum;
}

void Summary::merge(const Summary& other) {
  total_weight += other.total_weight;
  for (std::size_t f = 0; f < weight.size(); ++f) {
    ColumnSummary both = column(f);
    both.merge(other.column(f));
    set_column(f, both);
  }
}

}  // namespace flashsom
