#include "cpu/bracketed_medians.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "cpu/threads/thread_pool.hpp"

namespace flashsom {
namespace {

// Each thread has its own counts, so very many cells get fewer threads.
constexpr Index kMostShardedCells = Index{1} << 20;
// In the pool's multiply-adds, for one value and for one that is kept.
constexpr double kSiftCost = 32;
constexpr double kSelectCost = 256;
constexpr Index kNotedAtOnce = 2048;

// Counts one row, and marks its values that are inside. It has no branch, and so is vectorized.
template <class T>
void count_row(const T* row, const T* low, const T* high, Index columns,
               std::uint32_t* __restrict observed, std::uint32_t* __restrict below_low,
               std::uint32_t* __restrict up_to_low, std::uint32_t* __restrict up_to_high,
               std::uint32_t* __restrict marks) {
  for (Index j = 0; j < columns; ++j) {
    const T value = row[j];
    observed[j] += value <= std::numeric_limits<T>::infinity();
    below_low[j] += value < low[j];
    up_to_low[j] += value <= low[j];
    up_to_high[j] += value <= high[j];
    marks[j] = (value > low[j]) & (value < high[j]);
  }
}

}  // namespace

template <class T>
BracketedMedians<T>::BracketedMedians(const T* low, const T* high, Index bins, Index columns,
                                      int threads)
    : low_(low), high_(high), bins_(bins), columns_(columns) {
  options_.threads = threads;
  const Index cells = bins * columns;
  const std::vector<std::uint32_t> zeros(cells);
  shards_.assign(std::clamp<Index>(kMostShardedCells / cells, 1, threads),
                 {zeros, zeros, zeros, zeros, std::vector<std::vector<T>>(cells)});
}

template <class T>
void BracketedMedians<T>::add(const T* rows, const std::int32_t* bins, Index count) {
  rows_ += count;
  if (rows_ > std::numeric_limits<std::uint32_t>::max()) {
    throw std::invalid_argument("Medians are limited to 4,294,967,295 rows.");
  }
  ThreadPool pool(options_);
  const double cost = kSiftCost * static_cast<double>(count * columns_);
  const int threads = std::min(pool.threads_for(cost), static_cast<int>(shards_.size()));
  pool.run(threads, threads, [&](Index shard) {
    const Index begin = count * shard / threads, end = count * (shard + 1) / threads;
    sift(rows + begin * columns_, bins + begin, end - begin, shards_[shard]);
  });
}

// Whether a value is inside cannot be predicted. So every value is noted without a branch, and the
// next one overwrites it unless it is inside.
template <class T>
void BracketedMedians<T>::sift(const T* rows, const std::int32_t* bins, Index count,
                               Shard& shard) const {
  const Index columns = columns_;
  std::vector<std::uint32_t> marks(columns);
  std::vector<T> values(kNotedAtOnce + columns);
  std::vector<Index> cells(values.size());
  for (Index at = 0; at < count;) {
    Index noted = 0;
    for (; at < count && noted < kNotedAtOnce; ++at) {
      if (bins[at] == -1) continue;
      if (bins[at] < 0 || bins[at] >= bins_) throw std::invalid_argument("A bin does not exist.");
      const T* row = rows + at * columns;
      const Index first = bins[at] * columns;
      count_row(row, low_ + first, high_ + first, columns, &shard.observed[first],
                &shard.below_low[first], &shard.up_to_low[first], &shard.up_to_high[first],
                marks.data());
      for (Index j = 0; j < columns; ++j) {
        values[noted] = row[j];
        cells[noted] = first + j;
        noted += marks[j];
      }
    }
    for (Index i = 0; i < noted; ++i) shard.inside[cells[i]].push_back(values[i]);
  }
}

template <class T>
void BracketedMedians<T>::finish(T* middles, bool* missed) const {
  const Index cells = bins_ * columns_;
  size_t kept = 0;
  for (const Shard& shard : shards_) {
    for (const std::vector<T>& values : shard.inside) kept += values.size();
  }
  std::fill_n(middles, 2 * cells, std::numeric_limits<T>::quiet_NaN());
  const double cost = kSelectCost * (1 + static_cast<double>(kept) / static_cast<double>(cells));
  ThreadPool(options_).split(cells, cost, [&](Index begin, Index end) {
    std::vector<T> inside;
    for (Index cell = begin; cell < end; ++cell) {
      missed[cell] = !select(cell, inside, middles[cell], middles[cells + cell]);
    }
  });
}

// In rising order a cell has values below low, equal to low, inside, equal to high, and above it.
template <class T>
bool BracketedMedians<T>::select(Index cell, std::vector<T>& inside, T& lower, T& upper) const {
  Index observed = 0, below_low = 0, up_to_low = 0, up_to_high = 0;
  inside.clear();
  for (const Shard& shard : shards_) {
    observed += shard.observed[cell];
    below_low += shard.below_low[cell];
    up_to_low += shard.up_to_low[cell];
    up_to_high += shard.up_to_high[cell];
    inside.insert(inside.end(), shard.inside[cell].begin(), shard.inside[cell].end());
  }
  if (observed == 0) return true;
  if ((observed - 1) / 2 < below_low || observed / 2 >= up_to_high) return false;

  const Index first = (observed - 1) / 2 - up_to_low, second = observed / 2 - up_to_low;
  const Index size = std::ssize(inside);
  lower = first < 0 ? low_[cell] : high_[cell];
  upper = second < 0 ? low_[cell] : high_[cell];
  if (first >= 0 && first < size) {
    std::nth_element(inside.begin(), inside.begin() + first, inside.end());
    lower = inside[first];
  }
  if (second >= 0 && second < size) {
    upper = *std::min_element(inside.begin() + second, inside.end());
  }
  return true;
}

template class BracketedMedians<float>;
template class BracketedMedians<double>;

}  // namespace flashsom
