#include "cpu/search/tiles/scored_map.hpp"

#include <numeric>

#include "cpu/search/exact_row.hpp"
#include "device/random.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Smaller coordinates become zero, so that no product is denormal. The tolerance covers this.
constexpr double kNegligible = 1e-15;

double squared_distance(const double* a, const double* b, const PaddedSpace& space) {
  return key_between<Euclidean>(a, b, space.factors.data(), space.width);
}

constexpr int kSampleSize = 32;
// A squared distance this many times the median one is far.
constexpr double kFar = 16;

// Points, each with room for its squared distance from a centre.
using Sample = std::vector<std::pair<double, const double*>>;

// Writes the mean, taken again without the points far from it, so that an outlier does not take the
// centre along. Returns the median squared distance from it, or infinity on overflow.
double find_centre(Sample sample, const PaddedSpace& space, double* centre) {
  double median = 0;
  for (int round = 0; round < 2; ++round) {
    const double* first = sample[0].second;
    const double share = 1 / static_cast<double>(sample.size());
    for (Index f = 0; f < space.width; f += kStep) {
      Doubles total = splat(0.0);
      for (const auto& point : sample) total = total + (load(point.second + f) - load(first + f));
      store(centre + f, load(first + f) + total * share);
    }
    for (auto& point : sample) {
      point.first = squared_distance(point.second, centre, space);
      if (!std::isfinite(point.first)) return kInfinity<double>;
    }
    std::ranges::sort(sample);
    median = sample[sample.size() / 2].first;
    while (sample.back().first > kFar * median) sample.pop_back();
  }
  return median;
}

void centre_on_units(const Targets& targets, int units, const PaddedSpace& space, double* centre) {
  Sample sample;
  Random random(0);
  for (int i = 0; i < std::min(units, kSampleSize); ++i) {
    sample.emplace_back(0, targets.unit(units <= kSampleSize ? i : random.below(units)));
  }
  if (std::isinf(find_centre(std::move(sample), space, centre))) refuse_overflow();
}

// Outliers can drag most of the units away from most of the rows, whose rounding errors grow with
// their distance from the centre. It then moves to the unit that is nearest to them.
void keep_near_rows(const CpuRows& rows, const Targets& targets, int units, double* centre) {
  const PaddedSpace& space = rows.padded;
  RowReader reader(rows.view, space);
  Buffer<double> values(kSampleSize * space.width);
  Sample sample;
  Random random(0);
  for (Index i = 0; i < kSampleSize; ++i) {
    if (!reader.read(random.below(rows.view.count))) continue;
    double* row = &values[i * space.width];
    for (Index f = 0; f < space.width; f += kStep) {
      store(row + f,
            select(load(reader.factors() + f) > 0.0, load(reader.values() + f), load(centre + f)));
    }
    sample.emplace_back(0, row);
  }
  if (sample.empty()) return;
  Buffer<double> middle(space.width);
  const double spread = find_centre(std::move(sample), space, middle.data());
  double least = squared_distance(centre, middle.data(), space);
  if (!(least > kFar * spread)) return;
  for (int unit = 0; unit < units; ++unit) {
    const double squared = squared_distance(targets.unit(unit), middle.data(), space);
    if (squared >= least) continue;
    least = squared;
    std::copy_n(targets.unit(unit), space.width, centre);
  }
}

}  // namespace

ScoredMap::ScoredMap(const CpuCodebook& codebook, ThreadPool& pool, const CpuRows* rows)
    : features(codebook.padded.features),
      width(codebook.padded.width),
      centre(width),
      multipliers(width),
      centre32(width),
      multipliers32(width),
      points(codebook.weights.size()),
      squares(codebook.grid.units()) {
  const PaddedSpace& space = codebook.padded;
  const Targets& targets = codebook.targets(pool);
  const int units = codebook.grid.units();
  const double unit_cost = 16.0 * static_cast<double>(width);
  centre_on_units(targets, units, space, centre.data());
  if (rows != nullptr) keep_near_rows(*rows, targets, units, centre.data());

  std::vector<double> squared_lengths(units);
  pool.split(units, unit_cost, [&](Index begin, Index end) {
    for (Index unit = begin; unit < end; ++unit) {
      squared_lengths[unit] = squared_distance(targets.unit(unit), centre.data(), space);
    }
  });
  if (!std::isfinite(std::reduce(squared_lengths.begin(), squared_lengths.end())))
    refuse_overflow();
  const double extent = is_angular(space.metric) ? 1 : std::sqrt(std::ranges::max(squared_lengths));
  const double scale =
      std::isnormal(extent) ? std::ldexp(double{kUnitLength}, -std::ilogb(extent)) : 1.0;
  zero_norm_penalty = static_cast<float>(std::min((kRightAngle - 1) * scale * scale, 1e30));
  for (Index f = 0; f < width; ++f) {
    multipliers[f] = space.factors[f] * scale;
    if (std::abs(centre[f]) * multipliers[f] < kNegligible) centre[f] = 0;
    const bool in_range = std::abs(centre[f]) < 1e37 && multipliers[f] < 1e37;
    centre32[f] = in_range ? static_cast<float>(centre[f]) : 0;
    multipliers32[f] = in_range ? static_cast<float>(multipliers[f]) : 0;
    // The centre may move to a float32 value as long as it stays about as near as the units.
    const bool fits = in_range && std::abs(centre32[f] - centre[f]) * multipliers[f] <= 0x1p16 &&
                      (multipliers[f] == 0 || multipliers[f] > 1e-37);
    if (fits) centre[f] = centre32[f];
    fits_float32 &= fits;
  }

  pool.split(units, unit_cost, [&](Index begin, Index end) {
    for (Index unit = begin; unit < end; ++unit) {
      Doubles total = splat(0.0);
      for (Index f = 0; f < width; f += kStep) {
        const Doubles t = (load(targets.unit(unit) + f) - load(&centre[f])) * load(&multipliers[f]);
        store_doubles(&points[unit * width + f], keep(abs(t) > kNegligible, t));
        total = total + t * t;
      }
      squares[unit] =
          static_cast<float>(sum(total)) + (targets.has_zero_norm(unit) ? zero_norm_penalty : 0);
    }
  });
  shortest = std::sqrt(std::ranges::min(squares));
  longest = std::sqrt(std::ranges::max(squares));
}

float ScoredMap::kth_length(int k) const {
  if (k == 1) return shortest;
  std::vector<float> least(k);
  std::ranges::partial_sort_copy(squares, least);
  return std::sqrt(least.back());
}

Box::Box(const ScoredMap& map) : middle(map.width), half(map.width) {
  std::vector<float> low(map.point(0), map.point(0) + map.width);
  std::vector<float> high = low;
  for (Index unit = 1; unit < std::ssize(map.squares); ++unit) {
    for (Index f = 0; f < map.width; f += kPerVector<float>) {
      store_vector(&low[f], lesser(load_vector(&low[f]), load_vector(map.point(unit) + f)));
      store_vector(&high[f], greater(load_vector(&high[f]), load_vector(map.point(unit) + f)));
    }
  }
  for (Index f = 0; f < map.width; ++f) {
    middle[f] = (low[f] + high[f]) / 2;
    half[f] = std::max(high[f] - middle[f], middle[f] - low[f]) * (1 + 0x1p-22F);
  }
}

Panel::Panel(Score score, const float* points, Index stride, Index features, const float* squares,
             std::vector<int> members, ThreadPool& pool)
    : depth(score == Score::kGapProduct ? 2 * features : features),
      ids(std::move(members)),
      values(std::ssize(ids) * (depth + 1)) {
  const float factor = score == Score::kDifference ? 1 : -2;
  pool.split(blocks(), 24.0 * kBlock * static_cast<double>(depth), [&](Index begin, Index end) {
    for (Index slot = begin * kBlock; slot < end * kBlock; ++slot) {
      float* out = &values[slot / kBlock * (depth + 1) * kBlock + slot % kBlock];
      const int id = ids[slot];
      const float* point = points + std::max(id, 0) * stride;
      out[0] = id < 0 ? kInfinity<float> : score == Score::kProduct ? squares[id] : 0;
      out += kBlock;
      for (Index f = 0; f < features; ++f) out[f * kBlock] = factor * point[f];
      for (Index f = features; f < depth; ++f) {
        out[f * kBlock] = point[f - features] * point[f - features];
      }
    }
  });
}

const ScoredMap& scored_map(const CpuCodebook& codebook, ThreadPool& pool, const CpuRows* rows) {
  return codebook.scored.get([&] { return std::make_shared<ScoredMap>(codebook, pool, rows); });
}

const Box& box(const CpuCodebook& codebook, ThreadPool& pool) {
  const ScoredMap& map = scored_map(codebook, pool);
  return codebook.box.get([&] { return std::make_shared<Box>(map); });
}

std::vector<int> scattered_members(int units) {
  // Blocks come in a scattered order. In the map's order each would beat the one before for
  // some row, and so be kept for the final look.
  const Index blocks = divide_up(units, kBlock);
  auto step = static_cast<Index>(0.618 * static_cast<double>(blocks));
  while (std::gcd(step, blocks) != 1) ++step;
  std::vector<int> members(blocks * kBlock);
  for (Index slot = 0; slot < blocks * kBlock; ++slot) {
    const Index unit = slot / kBlock * step % blocks * kBlock + slot % kBlock;
    members[slot] = unit < units ? static_cast<int>(unit) : -1;
  }
  return members;
}

const Panel& whole_panel(const CpuCodebook& codebook, Score score, ThreadPool& pool) {
  const ScoredMap& map = scored_map(codebook, pool);
  return codebook.whole_panels[static_cast<int>(score)].get([&] {
    return std::make_shared<Panel>(score, map.points.data(), map.width, map.features,
                                   map.squares.data(), scattered_members(codebook.grid.units()),
                                   pool);
  });
}

FLASHSOM_END_TARGET
