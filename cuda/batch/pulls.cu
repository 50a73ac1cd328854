#include "batch/pulls.hpp"
#include "runtime/launch.cuh"

namespace flashsom::gpu {
namespace {

// A thread to each entry of each stage's table. One stage comes as an argument, without an upload.
template <class Real>
__global__ void fill_pulls(Grid grid, Neighborhood kind, PullStage first, const PullStage* later,
                           Index count, double negligible, Real* out) {
  const Index item = thread_item();
  if (item >= count) return;
  const Index number = item / pull_entries(grid);
  const PullStage stage = number == 0 ? first : later[number - 1];
  const int entry = static_cast<int>(item % pull_entries(grid));
  const double value = pull(kind, grid.squared_across(0.5 * (entry % (2 * grid.cols))),
                            grid.squared_down(entry / (2 * grid.cols)), stage.sigma);
  out[item] = static_cast<Real>(value < negligible ? 0 : stage.rate * value);
}

}  // namespace

template <class Real>
Buffer<Real> tabulate_pulls(Gpu& gpu, const Grid& grid, Neighborhood kind,
                            const std::vector<PullStage>& stages, double negligible) {
  const Index count = static_cast<Index>(stages.size()) * pull_entries(grid);
  Buffer<Real> out(gpu, count);
  const Buffer<PullStage> later(gpu, stages.data() + 1, std::ssize(stages) - 1);
  launch(gpu, threads_for(count), fill_pulls<Real>, grid, kind, stages[0], later.data(), count,
         negligible, out.data());
  return out;
}

template Buffer<float> tabulate_pulls(Gpu&, const Grid&, Neighborhood,
                                      const std::vector<PullStage>&, double);
template Buffer<double> tabulate_pulls(Gpu&, const Grid&, Neighborhood,
                                       const std::vector<PullStage>&, double);

}  // namespace flashsom::gpu
