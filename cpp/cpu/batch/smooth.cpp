// Turns a batch epoch's sums into weights. The Gaussian takes one pass along the rows and one down
// the columns; the bounded neighbourhoods are a stencil.
#include "cpu/batch/pull_table.hpp"
#include "cpu/device/operations.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// The units along one direction of the map, each pulled by those up to `reached` away.
struct Axis {
  int count;
  int reached;
  bool wraps;

  // The first and the number of those that pull any of `span` units; the run may pass the seam.
  std::pair<int, int> sources(int first, int span) const {
    const int length = span + 2 * reached;
    if (wraps && length >= count) return {0, count};
    if (wraps) return {(first - reached + count) % count, length};
    const int begin = std::max(0, first - reached);
    return {begin, std::min(count, first + span + reached) - begin};
  }
};

// For the six units first + i · spacing: block[i] += Σ taps[source - unit] · values[source ·
// stride]
FLASHSOM_INLINE void add_line(Block<double>& block, const Axis& axis, int first, int spacing,
                              const double* taps, const double* values, Index stride) {
  auto [source, left] = axis.sources(first, (kBlock - 1) * spacing + 1);
  for (; left > 0; source = 0) {
    const int end = std::min(axis.count, source + left);
    left -= end - source;
    for (; source < end; ++source) {
      // Hides that the taps overlap, or GCC passes them on through memory instead of loading them.
      const double* six = taps + source - first;
      asm("" : "+r"(six));
      block.add(six, -spacing, load(values + source * stride));
    }
  }
}

// The Gaussian's factor for each offset along an axis.
class Taps {
 public:
  template <class Squared>
  Taps(int count, double sigma, const Squared& squared)
      : middle_(Index{count} + Index{2} * kBlock), values_(2 * middle_) {
    for (int offset = 1 - count; offset < count; ++offset) {
      values_[middle_ + offset] = gaussian_factor(squared(offset), sigma);
    }
  }
  const double* middle() const { return &values_[middle_]; }

 private:
  Index middle_;
  std::vector<double> values_;
};

// Σ h · values for each unit, over tables of up to `most_width` features.
class Smoother {
 public:
  Smoother(const Grid& grid, Neighborhood kind, double sigma, Index most_width, ThreadPool& pool)
      : grid_(grid), parities_(grid.hexagonal() ? 2 : 1), stencil_(grid), pool_(pool) {
    int rows_reached = 0;
    int cols_reached = 0;
    if (kind == Neighborhood::kGaussian) {
      const double radius = std::min<double>(reach(kind, sigma, 1e-100), grid.rows + grid.cols);
      rows_reached = static_cast<int>(radius / grid.row_height()) + 1;
      cols_reached = static_cast<int>(radius) + 1;
      taps_.emplace_back(grid.rows, sigma, [&](int down) { return grid.squared_down(down); });
      for (const double shift : {-0.5, 0.0, 0.5}) {
        taps_.emplace_back(grid.cols, sigma, [&](int c) { return grid.squared_across(c + shift); });
      }
      along_rows_ = Buffer<double>(most_width * parities_ * grid.units());
    } else {
      stencil_.fill(kind, sigma, 1, 1);
      rows_reached = stencil_.rows_reached();
      cols_reached = stencil_.cols_reached();
    }
    down_ = {grid.rows, rows_reached, grid.rows_wrap()};
    across_ = {grid.cols, cols_reached, grid.columns_wrap()};
  }

  // Calls sink(unit, f, sums) for f = 0, kStep, … below `width`.
  template <class Sink>
  void apply(const double* values, Index stride, Index width, const Sink& sink) {
    const double line = 2.0 * across_.sources(0, kBlock).second * static_cast<double>(width);
    const double lines = down_.sources(0, 1).second;
    const auto each = [&](int count, double cost, const auto& task) {
      pool_.split(count, cost, [&](Index begin, Index end) {
        for (Index at = begin; at < end; ++at) task(static_cast<int>(at));
      });
    };
    if (taps_.empty()) {
      each(grid_.rows, line * lines * grid_.cols,
           [&](int row) { stencil_row(row, values, stride, width, sink); });
      return;
    }
    each(grid_.rows, 2 * line * grid_.cols,
         [&](int row) { along_row(row, values, stride, width); });
    each(grid_.cols, 4 * lines * grid_.rows * static_cast<double>(width),
         [&](int col) { down_column(col, width, sink); });
  }

 private:
  template <class Sink>
  void stencil_row(int row, const double* values, Index stride, Index width, const Sink& sink) {
    const auto [top, count] = down_.sources(row, 1);
    for (int first = 0; first < grid_.cols; first += kBlock) {
      for (Index f = 0; f < width; f += kStep) {
        Block<double> block = zero_block<double>();
        for (int at = top; at < top + count; ++at) {
          const int source = at < grid_.rows ? at : at - grid_.rows;
          add_line(block, across_, first, 1, stencil_.line(row, source),
                   values + stride * source * grid_.cols + f, stride);
        }
        emit(block, std::min(kBlock, grid_.cols - first), row * grid_.cols + first, 1, f, sink);
      }
      if (first % 96 == 0) pool_.check();
    }
  }

  // The first pass is kept for each parity of the row that it will pull on, column by column.
  double* between(int parity, Index f, int col) {
    const Index plane = f / kStep * parities_ + parity;
    return &along_rows_[(plane * grid_.cols + col) * grid_.rows * kStep];
  }

  void along_row(int row, const double* values, Index stride, Index width) {
    for (Index f = 0; f < width; f += kStep) {
      // The next strip's sums are far apart in memory, so the hardware does not foresee them.
      for (Index col = 0; stride > width && col < grid_.cols; ++col) {
        __builtin_prefetch(values + stride * (row * Index{grid_.cols} + col) + f + width, 0, 2);
      }
      for (int parity = 0; parity < parities_; ++parity) {
        const double* taps = taps_[2 + row % parities_ - parity].middle();
        double* out = between(parity, f, 0) + Index{row} * kStep;
        const Index out_stride = Index{grid_.rows} * kStep;
        for (int first = 0; first < grid_.cols; first += kBlock) {
          Block<double> block = zero_block<double>();
          add_line(block, across_, first, 1, taps, values + stride * row * grid_.cols + f, stride);
          emit(block, std::min(kBlock, grid_.cols - first), first, 1, f,
               [&](Index col, Index, const Doubles& sums) { store(out + col * out_stride, sums); });
          if (first % 768 == 762) pool_.check();
        }
      }
    }
  }

  template <class Sink>
  void down_column(int col, Index width, const Sink& sink) {
    for (int parity = 0; parity < parities_; ++parity) {
      for (int first = parity; first < grid_.rows; first += kBlock * parities_) {
        const int count = std::min<int>(kBlock, divide_up(grid_.rows - first, parities_));
        for (Index f = 0; f < width; f += kStep) {
          Block<double> block = zero_block<double>();
          add_line(block, down_, first, parities_, taps_[0].middle(), between(parity, f, col),
                   kStep);
          emit(block, count, first * grid_.cols + col, parities_ * grid_.cols, f, sink);
        }
        if (first % 768 == 756) pool_.check();
      }
    }
  }

  template <class Sink>
  FLASHSOM_INLINE static void emit(const Block<double>& block, int count, Index first, Index step,
                                   Index f, const Sink& sink) {
    Block<double> spilled;
    block.write(spilled.sums);
    for (int i = 0; i < count; ++i) sink(first + i * step, f, spilled[i]);
  }

  Grid grid_;
  int parities_;
  Axis down_{};
  Axis across_{};
  std::vector<Taps> taps_;  // down; then across, to a row shifted left, not at all, and right
  Buffer<double> along_rows_;
  PullTable<double> stencil_;
  ThreadPool& pool_;
};

struct Keeper {
  double* table;
  Index stride;

  FLASHSOM_INLINE void operator()(Index unit, Index f, const Doubles& sums) const {
    store(table + unit * stride + f, sums);
  }
};

}  // namespace

std::shared_ptr<CpuCodebook> smooth(const CpuSums& sums, const CpuCodebook& previous,
                                    Neighborhood neighborhood, double sigma, ThreadPool& pool) {
  auto next = std::make_shared<CpuCodebook>(previous.grid, previous.space);
  const PaddedSpace& space = next->padded;
  const Index units = sums.units;
  const Index width = space.width;
  // Features go through in strips, so that the second pass finds the first in cache. With many
  // strips each thread takes its own; with few, they share the lines of each.
  const Index strip = std::min(width, round_up(divide_up(1 << 14, units), kStep));
  const Index strips = divide_up(width, strip);
  const int threads = pool.threads_for(64.0 * static_cast<double>(units * width));
  const Index parts = strips >= Index{4} * threads ? threads : 1;

  Buffer<double> unit_masses(sums.mass_per_feature ? 0 : units * kStep);
  if (!sums.mass_per_feature) {
    Buffer<double> mass(units * kStep);
    for (Index unit = 0; unit < units; ++unit) store(&mass[unit * kStep], splat(sums.mass[unit]));
    Smoother(previous.grid, neighborhood, sigma, kStep, pool)
        .apply(mass.data(), kStep, kStep, Keeper{unit_masses.data(), kStep});
  }
  pool.run(parts, threads, [&](Index part) {
    Smoother smoother(previous.grid, neighborhood, sigma, strip, pool);
    Buffer<double> feature_masses(sums.mass_per_feature ? units * strip : 0);
    for (Index at = part * strips / parts; at < (part + 1) * strips / parts; ++at) {
      const Index first = at * strip;
      const Index count = std::min(strip, width - first);
      if (sums.mass_per_feature) {
        smoother.apply(&sums.mass[first], width, count, Keeper{feature_masses.data(), strip});
      }
      const auto divide = [&](Index unit, Index f, const Doubles& total) {
        const Doubles mass = load(sums.mass_per_feature ? &feature_masses[unit * strip + f]
                                                        : &unit_masses[unit * kStep]);
        const Index cell = unit * width + first + f;
        Doubles weights = load(&space.origin[first + f]) + total / mass;
        if (any(mass <= 0.0)) weights = select(mass > 0.0, weights, load(&previous.weights[cell]));
        store(&next->weights[cell], keep(load(&space.factors[first + f]) > 0.0, weights));
      };
      smoother.apply(&sums.totals[first], width, count, divide);
    }
  });
  return next;
}

FLASHSOM_END_TARGET
