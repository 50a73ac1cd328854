// Distances between a map's own units. They are few, so the baseline kernels serve every processor.
#include "cpu/cpu.hpp"
#include "cpu/search/exact_row.hpp"

namespace flashsom {

void unit_distances(const Space& space, const double* weights, Index units, const Index* a,
                    const Index* b, Index count, double* out) {
  using namespace baseline;
  const DeviceOptions options;
  ThreadPool pool(options);
  CpuCodebook codebook({1, static_cast<int>(units)}, std::make_shared<Space>(space));
  codebook.assign(weights, pool);
  const Targets& targets = codebook.targets(pool);
  const RowView view = dense_view(codebook.weights.data(), units, targets.width, targets.width);
  ExactRow row(view, codebook.padded, targets);
  bool has_direction = false;
  for (Index at = 0; at < count; ++at) {
    if (at == 0 || a[at] != a[at - 1]) has_direction = row.read(a[at]);
    out[at] = row.distance(has_direction ? row.key(b[at]) : kRightAngle);
  }
}

}  // namespace flashsom
