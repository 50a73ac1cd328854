#include "cuda_device.hpp"

#include "batch/smooth.hpp"
#include "batch/statistics.hpp"
#include "online/online.hpp"
#include "rows/prepared.hpp"
#include "search/known_answers.hpp"
#include "search/search.hpp"

namespace flashsom {
namespace gpu {
namespace {

class CudaDevice : public Device {
 public:
  CudaDevice(Gpu& on, DeviceOptions options, const CudaLimits& limits)
      : gpu(on), options_(std::move(options)), limits_(limits) {
    name = "cuda:" + std::to_string(gpu.ordinal);
  }

  std::shared_ptr<Rows> hold(const RowView& view, std::shared_ptr<const Space> space) override {
    return std::make_shared<GpuRows>(job(), view, std::move(space));
  }
  std::shared_ptr<Rows> hold_again(Rows& rows, const double* weights,
                                   std::shared_ptr<const Space> space) override {
    return own<GpuRows>(rows).again(job(), weights, std::move(space));
  }
  std::shared_ptr<Rows> hold_some(Rows& rows, std::span<const Index> which) override {
    GpuRows& all = own<GpuRows>(rows);
    // A copy on the host is uploaded a chunk at a time, like any other rows.
    if (!all.can_copy(job(), std::ssize(which))) return Device::hold_some(rows, which);
    return all.some(job(), which);
  }
  std::shared_ptr<Codebook> upload(const Grid& grid, std::shared_ptr<const Space> space,
                                   const double* weights) override {
    return upload_codebook(job().gpu, grid, space, weights);
  }
  std::shared_ptr<Sums> upload_sums(Index units, Index features, const double* totals,
                                    const double* mass, bool mass_per_feature) override {
    return gpu::upload_sums(job().gpu, units, features, totals, mass, mass_per_feature);
  }

  Summary summarize(Rows& rows) override { return gpu::summarize(job(), own<GpuRows>(rows)); }
  void gather(Rows& rows, std::span<const Index> which, double* out) override {
    gpu::gather(job(), own<GpuRows>(rows), which, out);
  }
  void squared_reach(Rows& rows, const double* fill, const double* point, double* out) override {
    gpu::squared_reach(job(), own<GpuRows>(rows), fill, point, out);
  }
  void scatter_times(Rows& rows, const double* mean, const double* vectors, Index count,
                     double* out) override {
    gpu::scatter_times(job(), own<GpuRows>(rows), mean, vectors, count, out);
  }

  void search(Rows& rows, const Codebook& codebook, int k, std::int64_t* units,
              double* distances) override {
    gpu::search(job(), own<GpuRows>(rows), own<const GpuCodebook>(codebook), k, units, distances);
  }
  void distances(Rows& rows, const Codebook& codebook, double* out) override {
    gpu::distances(job(), own<GpuRows>(rows), own<const GpuCodebook>(codebook), out);
  }

  std::shared_ptr<Sums> sum_by_winner(Rows& rows, const Codebook& codebook) override {
    return gpu::sum_by_winner(job(), own<GpuRows>(rows), own<const GpuCodebook>(codebook));
  }
  std::shared_ptr<Codebook> smooth(const Sums& sums, const Codebook& previous,
                                   Neighborhood neighborhood, double sigma) override {
    return gpu::smooth(job(), own<const GpuSums>(sums), own<const GpuCodebook>(previous),
                       neighborhood, sigma);
  }
  OnlineResult train_online(Rows& rows, const Codebook& start, const OnlinePlan& plan) override {
    return gpu::train_online(job(), *this, own<GpuRows>(rows), own<const GpuCodebook>(start), plan);
  }

  Gpu& gpu;

 private:
  // It lasts to the end of the statement that asks for it.
  Job job() const { return {gpu, options_, limits_}; }

  template <class Own, class Any>
  Own& own(Any& handle) const {
    Own& mine = handle_as<Own>(handle);
    if (&mine.gpu != &gpu) throw std::invalid_argument("This handle belongs to another GPU.");
    return mine;
  }

  DeviceOptions options_;
  CudaLimits limits_;
};

std::string describe_gpu(int ordinal) {
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, ordinal), "asking about the GPU");
  const std::string failed = failed_filters(ordinal);
  return "cuda:" + std::to_string(ordinal) + " " + gpu.name + ", compute capability " +
         std::to_string(gpu.major) + "." + std::to_string(gpu.minor) + ", " +
         std::to_string(gpu.totalGlobalMem >> 20) + " MB" +
         (failed.empty() ? "" : "; search kernels that failed their check: " + failed);
}

}  // namespace
}  // namespace gpu

std::string cuda_build() { return FLASHSOM_CUDA_BUILD; }

std::vector<std::string> cuda_devices() {
  std::vector<std::string> lines(gpu::count_gpus());
  for (int ordinal = 0; std::string& line : lines) line = gpu::describe_gpu(ordinal++);
  return lines;
}

std::uintptr_t cuda_stream(int ordinal) {
  return reinterpret_cast<std::uintptr_t>(gpu::Gpu::open(ordinal).stream);
}

std::shared_ptr<Device> make_cuda_device(int ordinal, const DeviceOptions& options,
                                         const CudaLimits& limits) {
  gpu::Gpu& gpu = gpu::Gpu::open(ordinal);
  gpu::trusted_filters(gpu);
  return std::make_shared<gpu::CudaDevice>(gpu, options, limits);
}

int cuda_ordinal(const Device& device) {
  const auto* own = dynamic_cast<const gpu::CudaDevice*>(&device);
  return own != nullptr ? own->gpu.ordinal : -1;
}

}  // namespace flashsom
