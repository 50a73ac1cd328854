// The one interface that the CPU and CUDA implement. Everything above it is written once.
//
// A *prepared* row is what training sees: the row itself, or under an angular metric the row
// (centred, for correlation) divided so that prepared * factors has length √(observed / live).
// Arrays are row-major float64 on the host unless a comment says otherwise. Arguments that do not
// fit each other are the caller's fault: the bindings check them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "device/column_summary.hpp"
#include "device/online_plan.hpp"
#include "device/row_view.hpp"
#include "map/grid.hpp"
#include "map/neighborhood.hpp"
#include "map/space.hpp"

namespace flashsom {

// What a device hands out stays with that kind of device, and means nothing to another.
class Handle {
 public:
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  virtual ~Handle() = default;
};

// A handle as the device that made it knows it.
template <class Own, class Any>
Own& handle_as(Any& handle) {
  auto* own = dynamic_cast<Own*>(&handle);
  if (own == nullptr) throw std::invalid_argument("This handle belongs to another device.");
  return *own;
}

struct CopiedRows;

// Rows that a device holds, with whatever it remembers of them between epochs. That memory changes
// speed, never results. One thread uses a Rows at a time.
class Rows : public Handle {
 public:
  Rows(const RowView& rows, std::shared_ptr<const Space> in) : view(rows), space(std::move(in)) {}

  const RowView view;
  const std::shared_ptr<const Space> space;
  std::shared_ptr<const void> storage;    // what the view points into, where that is a copy
  std::shared_ptr<CopiedRows> last_copy;  // of some of these rows, on the host
};

// A map's weights on a device. Immutable, so any number of threads may search it.
class Codebook : public Handle {
 public:
  Codebook(const Grid& on, std::shared_ptr<const Space> in) : grid(on), space(std::move(in)) {}
  // Writes units × features values, NaN for the features that are left out.
  virtual void download(double* weights) const = 0;

  const Grid grid;
  const std::shared_ptr<const Space> space;
};

// Σ weight · distance to the winner, and Σ weight, over the rows that take part.
struct ErrorTotal {
  double distance = 0;
  double weight = 0;
};

// One epoch's sums by winner. `totals` is units × features: Σ weight · (prepared row - origin).
// `mass` is Σ weight: units × 1, or units × features where rows had gaps.
class Sums : public Handle {
 public:
  virtual void download(double* totals, double* mass) const = 0;

  Index units = 0;
  Index features = 0;
  bool mass_per_feature = false;
  ErrorTotal error;
};

// Each column over the prepared rows that take part and have a positive weight. Where a column has
// nothing observed, or is left out, its weight is zero and the rest is NaN.
struct Summary {
  std::vector<double> weight;
  std::vector<double> mean;      // exactly the value of a constant column
  std::vector<double> variance;  // Σ weight · (x - mean)² / Σ weight
  std::vector<double> minimum;
  std::vector<double> maximum;
  double total_weight = 0;  // of those rows

  ColumnSummary column(std::size_t f) const;
  void set_column(std::size_t f, const ColumnSummary& column);
  // Becomes the summary of both sets of rows.
  void merge(const Summary& other);
};

// The summary of no rows.
Summary empty_summary(Index features);

struct OnlineResult {
  std::shared_ptr<Codebook> codebook;
  std::vector<ErrorTotal> errors;  // for each epoch begun, as met by its steps
};

struct DeviceOptions {
  int threads = 1;
  // Called often, on the calling thread alone, during long work. It throws to abandon the work.
  std::function<void()> poll;
  // False scores every unit for every row, which is the yardstick for the faster filters.
  bool prune = true;
  // For tests and measurements on the CPU. A name from cpu_filters() makes every search start with
  // that candidate filter whatever it costs, or with the next one where it does not serve.
  std::string filter{};
  // Called after a search, on the calling thread, for each filter that finished some of its rows.
  std::function<void(std::string_view filter, Index rows)> on_filtered{};
};

// Every result has the same bits on each run and for any number of threads. An infinite cell in a
// feature that takes part is refused by refuse_infinity, naming the first such row.
class Device : public Handle {
 public:
  // "cpu", or "cuda:N". Handles pass between devices of one name.
  std::string name = "cpu";

  virtual std::shared_ptr<Rows> hold(const RowView& view, std::shared_ptr<const Space> space) = 0;
  // The same rows with other sample weights, or in another space. What the device has copied of
  // them is not copied again.
  virtual std::shared_ptr<Rows> hold_again(Rows& rows, const double* weights,
                                           std::shared_ptr<const Space> space);
  // A copy of the rows with these numbers, made where they are, without sample weights.
  virtual std::shared_ptr<Rows> hold_some(Rows& rows, std::span<const Index> which);
  // The weights are finite in the features that take part.
  virtual std::shared_ptr<Codebook> upload(const Grid& grid, std::shared_ptr<const Space> space,
                                           const double* weights) = 0;
  virtual std::shared_ptr<Sums> upload_sums(Index units, Index features, const double* totals,
                                            const double* mass, bool mass_per_feature) = 0;

  virtual Summary summarize(Rows& rows) = 0;
  // The prepared rows with these numbers: NaN in missing cells and in features left out, and all
  // NaN for a row that takes no part.
  virtual void gather(Rows& rows, std::span<const Index> which, double* out) = 0;
  // For every prepared row, with its gaps taken from `fill`, Σ ((x - point) · factor)² whatever the
  // metric. -1 for a row that takes no part or has no weight.
  virtual void squared_reach(Rows& rows, const double* fill, const double* point, double* out) = 0;
  // out = Σ weight · t (t · v) for each of `count` vectors v, where t = (prepared row - mean) ·
  // factor, zero in gaps. That is the scatter matrix times the vectors.
  virtual void scatter_times(Rows& rows, const double* mean, const double* vectors, Index count,
                             double* out) = 0;

  // The k ≤ units nearest units of each row, nearest first, the lowest index on a tie; -1 and NaN
  // for a row that takes no part. Both results are rows × k, and `distances` may be null.
  virtual void search(Rows& rows, const Codebook& codebook, int k, std::int64_t* units,
                      double* distances) = 0;
  // rows × units; NaN for a row that takes no part.
  virtual void distances(Rows& rows, const Codebook& codebook, double* out) = 0;

  virtual std::shared_ptr<Sums> sum_by_winner(Rows& rows, const Codebook& codebook) = 0;
  // origin + Σ h · totals / Σ h · mass, or the previous weight where the denominator is zero.
  virtual std::shared_ptr<Codebook> smooth(const Sums& sums, const Codebook& previous,
                                           Neighborhood neighborhood, double sigma) = 0;
  virtual OnlineResult train_online(Rows& rows, const Codebook& start, const OnlinePlan& plan) = 0;

 protected:
  // Calls task(begin, end) on the host, on ranges that cover `count` items of this cost.
  virtual void split(Index count, double /*item_cost*/,
                     const std::function<void(Index, Index)>& task) {
    task(0, count);
  }
};

}  // namespace flashsom
