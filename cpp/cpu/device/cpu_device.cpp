// The Device interface, on this instruction set.
#include "cpu/device/operations.hpp"
#include "cpu/kernel_sets.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

CpuRows& own(Rows& rows) { return handle_as<CpuRows>(rows); }
const CpuCodebook& own(const Codebook& codebook) { return handle_as<const CpuCodebook>(codebook); }

class CpuDevice : public Device {
 public:
  explicit CpuDevice(DeviceOptions options) : options_(std::move(options)) {}

  std::shared_ptr<Rows> hold(const RowView& view, std::shared_ptr<const Space> space) override {
    if (view.on_device) throw std::invalid_argument("Rows on a GPU need device='cuda'.");
    return std::make_shared<CpuRows>(view, std::move(space));
  }

  std::shared_ptr<Codebook> upload(const Grid& grid, std::shared_ptr<const Space> space,
                                   const double* weights) override {
    ThreadPool pool(options_);
    auto codebook = std::make_shared<CpuCodebook>(grid, std::move(space));
    codebook->assign(weights, pool);
    return codebook;
  }

  std::shared_ptr<Sums> upload_sums(Index units, Index features, const double* totals,
                                    const double* mass, bool mass_per_feature) override {
    auto sums = std::make_shared<CpuSums>(units, features);
    sums->assign(totals, mass, mass_per_feature);
    return sums;
  }

  Summary summarize(Rows& rows) override {
    ThreadPool pool(options_);
    return FLASHSOM_SET::summarize(own(rows), pool);
  }

  void gather(Rows& rows, std::span<const Index> which, double* out) override {
    ThreadPool pool(options_);
    const Index features = rows.view.features;
    pool.split(std::ssize(which), 32.0 * static_cast<double>(features),
               [&](Index begin, Index end) {
                 RowReader reader(rows.view, own(rows).padded);
                 for (Index at = begin; at < end; ++at) {
                   reader.prefetch(which[std::min(at + 8, end - 1)]);
                   const bool takes_part = reader.read(which[at]);
                   for (Index f = 0; f < features; ++f) {
                     out[at * features + f] =
                         takes_part && reader.factors()[f] > 0 ? reader.values()[f] : NAN;
                   }
                 }
               });
  }

  void squared_reach(Rows& rows, const double* fill, const double* point, double* out) override {
    ThreadPool pool(options_);
    FLASHSOM_SET::squared_reach(own(rows), fill, point, out, pool);
  }

  void scatter_times(Rows& rows, const double* mean, const double* vectors, Index count,
                     double* out) override {
    ThreadPool pool(options_);
    FLASHSOM_SET::scatter_times(own(rows), mean, vectors, count, out, pool);
  }

  void search(Rows& rows, const Codebook& codebook, int k, std::int64_t* units,
              double* distances) override {
    ThreadPool pool(options_);
    FLASHSOM_SET::search(own(rows), own(codebook), {k, units, distances}, options_, pool);
  }

  void distances(Rows& rows, const Codebook& codebook, double* out) override {
    ThreadPool pool(options_);
    all_distances(own(rows), own(codebook), out, pool);
  }

  std::shared_ptr<Sums> sum_by_winner(Rows& held, const Codebook& codebook) override {
    ThreadPool pool(options_);
    CpuRows& rows = own(held);
    if (rows.winners_among != codebook.grid.units()) {
      rows.winners_among = 0;
      rows.winners = Buffer<std::int32_t>(rows.view.count);
    }
    if (rows.padded.metric == Metric::kCosine && !rows.view.sparse() && rows.gains.size() == 0) {
      rows.gains = cosine_gains(rows, pool);
    }
    const Results results{1, nullptr, nullptr, rows.winners.data()};
    FLASHSOM_SET::search(rows, own(codebook), results, options_, pool);
    rows.winners_among = codebook.grid.units();
    return sum_rows(rows, own(codebook), pool);
  }

  std::shared_ptr<Codebook> smooth(const Sums& sums, const Codebook& previous,
                                   Neighborhood neighborhood, double sigma) override {
    ThreadPool pool(options_);
    return FLASHSOM_SET::smooth(handle_as<const CpuSums>(sums), own(previous), neighborhood, sigma,
                                pool);
  }

  OnlineResult train_online(Rows& rows, const Codebook& start, const OnlinePlan& plan) override {
    ThreadPool pool(options_);
    return FLASHSOM_SET::train_online(*this, own(rows), own(start), plan, pool);
  }

 private:
  void split(Index count, double item_cost,
             const std::function<void(Index, Index)>& task) override {
    ThreadPool(options_).split(count, item_cost, task);
  }

  DeviceOptions options_;
};

}  // namespace

std::shared_ptr<Device> make_device(const DeviceOptions& options) {
  return std::make_shared<CpuDevice>(options);
}

FLASHSOM_END_TARGET
