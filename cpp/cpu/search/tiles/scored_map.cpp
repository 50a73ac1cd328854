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

// The mean of a sample of units, taken again without those far from it: a unit that an outlier has
// dragged away must not take the centre along.
void find_centre(const Targets& targets, int units, const PaddedSpace& space, double* centre) {
  std::vector<std::pair<double, const double*>> sample;
  Random random(0);
  for (int i = 0; i < std::min(units, 32); ++i) {
    sample.emplace_back(0, targets.unit(units <= 32 ? i : random.below(units)));
  }
  for (int round = 0; round < 2; ++round) {
    const double* first = sample[0].second;
    const double share = 1 / static_cast<double>(sample.size());
    for (Index f = 0; f < space.width; f += kStep) {
      Doubles total = splat(0.0);
      for (const auto& unit : sample) total = total + (load(unit.second + f) - load(first + f));
      store(centre + f, load(first + f) + total * share);
    }
    for (auto& unit : sample) {
      unit.first = squared_distance(unit.second, centre, space);
      if (!std::isfinite(unit.first)) refuse_overflow();
    }
    std::ranges::sort(sample);
    const double limit = 16 * sample[sample.size() / 2].first;
    while (sample.back().first > limit) sample.pop_back();
  }
}

}  // namespace

ScoredMap::ScoredMap(const CpuCodebook& codebook, ThreadPool& pool)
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
  find_centre(targets, units, space, centre.data());

  std::vector<double> squared_lengths(units);
  pool.split(units, unit_cost, [&](Index begin, Index end) {
    for (Index unit = begin; unit < end; ++unit) {
      squared_lengths[unit] = squared_distance(targets.unit(unit), centre.data(), space);
    }
  });
  if (!std::isfinite(std::reduce(squared_lengths.begin(), squared_lengths.end())))
    refuse_overflow();
  const double extent = is_angular(space.metric) ? 1 : std::sqrt(std::ranges::max(squared_lengths));
  const double scale = std::isnormal(extent) ? std::ldexp(1.0, 16 - std::ilogb(extent)) : 1.0;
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

const ScoredMap& scored_map(const CpuCodebook& codebook, ThreadPool& pool) {
  return codebook.scored.get([&] { return std::make_shared<ScoredMap>(codebook, pool); });
}

const Panel& whole_panel(const CpuCodebook& codebook, Score score, ThreadPool& pool) {
  const ScoredMap& map = scored_map(codebook, pool);
  return codebook.whole_panels[static_cast<int>(score)].get([&] {
    // Blocks come in a scattered order. In the map's order each would beat the one before for
    // some row, and so be kept for the final look.
    const int units = codebook.grid.units();
    const Index blocks = divide_up(units, kBlock);
    auto step = static_cast<Index>(0.618 * static_cast<double>(blocks));
    while (std::gcd(step, blocks) != 1) ++step;
    std::vector<int> members(blocks * kBlock);
    for (Index slot = 0; slot < blocks * kBlock; ++slot) {
      const Index unit = slot / kBlock * step % blocks * kBlock + slot % kBlock;
      members[slot] = unit < units ? static_cast<int>(unit) : -1;
    }
    return std::make_shared<Panel>(score, map.points.data(), map.width, map.features,
                                   map.squares.data(), std::move(members), pool);
  });
}

FLASHSOM_END_TARGET
