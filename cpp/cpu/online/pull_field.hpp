// The share of the way to its row that one online step moves each unit.
#pragma once

#include "cpu/batch/pull_table.hpp"
#include "cpu/online/online_map.hpp"

FLASHSOM_BEGIN_TARGET

template <class T>
class PullField {
 public:
  explicit PullField(const OnlineJob& job)
      : job_(job),
        grid_(job.start.grid),
        weighted_(job.rows.view.weights != nullptr),
        table_(grid_),
        shares_(divide_up(grid_.units(), kLanes<T>) + 2) {}

  // Fills in the groups that the step moves, and returns them.
  FLASHSOM_INLINE GroupRange spread(int winner, const Step& step) {
    if (step.stage != stage_) enter(step.stage);
    const int cols = grid_.cols;
    const int row = winner / cols;
    const int col = winner - row * cols;
    int top = row - table_.rows_reached();
    int bottom = row + table_.rows_reached();
    const bool seam = grid_.rows_wrap() && (top < 0 || bottom >= grid_.rows);
    top = seam ? 0 : std::max(top, 0);
    bottom = seam ? grid_.rows - 1 : std::min(bottom, grid_.rows - 1);
    const int side = grid_.columns_wrap() ? cols : table_.cols_reached();
    const GroupRange groups{(top * cols + std::max(0, col - side)) / kLanes<T>,
                            divide_up(bottom * cols + std::min(cols, col + side + 1), kLanes<T>)};

    // Each row of the map is a piece of a table line. A copy may run on into the next row's place.
    T* shares = reinterpret_cast<T*>(shares_.data());
    const Index last = groups.end * kLanes<T>;
    Index at = std::max(groups.begin * kLanes<T>, Index{top} * cols);
    store(shares + groups.begin * kLanes<T>, splat<T>(0));
    for (int to = top; to <= bottom; ++to) {
      const T* line = table_.line(row, to);
      const Index shift = Index{to} * cols + col;
      const Index end = std::min(last, Index{to + 1} * cols);
      do {
        store(shares + at, line == nullptr ? splat<T>(0) : load(line + (at - shift)));
      } while ((at += kLanes<T>) < end);
      at = end;
    }
    store(shares + at, splat<T>(0));
    if (weighted_) weigh(groups, step.weight);
    return groups;
  }

  const Lanes<T>* shares() const { return shares_.data(); }

 private:
  void enter(Index stage) {
    stage_ = stage;
    const double rate = job_.plan.rates[stage];
    const double most = rate * std::max(1.0, job_.frame.heaviest);
    const double resolution = std::numeric_limits<T>::epsilon() / 2;
    table_.fill(job_.plan.neighborhood, job_.plan.sigmas[stage], rate,
                most > resolution ? std::max(resolution / most, 1e-200) : 1);
    if (!weighted_) return;
    for (T& value : table_.values()) value = value == 0 ? 0 : std::log1p(-value);
  }

  // With weights the table holds log(1 - h), and the share is 1 - (1 - h)^weight. expm1 is a series
  // at 1/128 of its argument, doubled seven times by e(2y) = e(y) · (e(y) + 2).
  void weigh(const GroupRange& groups, double weight) {
    constexpr int kTerms = sizeof(T) == 4 ? 7 : 13;
    const auto factor = static_cast<T>(std::clamp<double>(
        weight / 128, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    for (Index group = groups.begin; group < groups.end; ++group) {
      const Lanes<T> y = max(shares_[group] * factor, splat(T{-40} / 128));
      Lanes<T> e = splat<T>(1);
      FLASHSOM_UNROLL
      for (int term = kTerms; term > 1; --term) e = e * (y * (T{1} / static_cast<T>(term))) + 1;
      e = e * y;
      FLASHSOM_UNROLL
      for (int doubling = 0; doubling < 7; ++doubling) e = e * (e + 2);
      shares_[group] = e * -1;
    }
  }

  const OnlineJob& job_;
  const Grid grid_;
  const bool weighted_;
  Index stage_ = -1;
  PullTable<T> table_;
  Buffer<Lanes<T>> shares_;
};

FLASHSOM_END_TARGET
