#include "cpu/search/integers/integer_scan.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Below this, rounding the map costs more than it can save.
constexpr Index kLeastRows = 1024;
// The other filters' costs are rough, so integers must win by a margin.
constexpr double kMargin = 1.125;

}  // namespace

BytePanel::BytePanel(int units, Index unit_bytes, Index group_size)
    : group(group_size),
      groups(divide_up(unit_bytes, group)),
      ids(scattered_members(units)),
      bytes(Buffer<std::uint8_t>::zeros(std::ssize(ids) * groups * group)),
      starts(ids.size(), kInfinity<float>),
      gains(ids.size()) {}

void BytePanel::set(Index slot, const std::uint8_t* unit) {
  std::uint8_t* out = &bytes[(slot / kBlock * groups * kBlock + slot % kBlock) * group];
  for (Index at = 0; at < groups; ++at) {
    for (Index part = 0; part < group; part += 4) {
      std::memcpy(out + at * kBlock * group + part, unit + at * group + part, 4);
    }
  }
}

// Returns the lanes that cannot be scored.
LaneBits IntegerScan::pack(const TileRows& rows, Tile& tile, Gaps& gaps) const {
  const LaneBits unfit = tile.pack(rows);
  const bool euclidean = sums_squares(job_.metric()) && !is_angular(job_.metric());
  return euclidean ? gaps.fill(tile, unfit) : unfit;
}

double IntegerScan::scan_cost(Index of_gaps) const {
  const auto features = static_cast<double>(job_.rows.view.features);
  return job_.units() * (costs_.cell * features + costs_.unit + static_cast<double>(of_gaps)) +
         costs_.feature * features + costs_.row + (job_.results.k - 1) * rerank_cost();
}

double IntegerScan::rerank_cost() const {
  return 24.0 * static_cast<double>(job_.rows.padded.width + 48);
}

// Past this, a row is better passed on.
int IntegerScan::most_candidates() const {
  if (job_.forced) return job_.units();
  return static_cast<int>(to_beat_ / rerank_cost()) + job_.results.k;
}

// Tries a tile of rows, to count their candidates.
double IntegerScan::cost(double to_beat) {
  const Index count = job_.rows.view.count;
  if (count < kLeastRows || kMargin * scan_cost() >= to_beat) return kInfinity<double>;
  to_beat_ = to_beat / kMargin;
  const ScoredMap& map = scored_map(job_.codebook, job_.pool);
  Tile tile(job_.rows.view, job_.rows.padded, map, job_.rows.gains.data());
  TileRows rows{};
  for (Index lane = 0; lane < kTileRows; ++lane) {
    rows[lane] = static_cast<std::int32_t>((2 * lane + 1) * count / kTileRows / 2);
  }
  Gaps gaps(job_, map);
  const LaneBits idle = pack(rows, tile, gaps);
  const double scanning = scan_cost(gaps.cost());
  const double passed_on = to_beat_ * std::popcount(idle) / kTileRows;
  if (scanning + passed_on >= to_beat_) return kInfinity<double>;
  Shortlist shortlist(job_, map);
  make_scorer()->scan(tile, gaps, idle, shortlist);
  const Ints counts = min(shortlist.count_candidates(), splat(most_candidates()));
  const int candidates = sum(max(counts - job_.results.k, splat(0)));
  return kMargin * (scanning + passed_on + rerank_cost() * candidates / kTileRows);
}

void IntegerScan::find_candidates(RowList rows, FilterOutput& out) const {
  const ScoredMap& map = scored_map(job_.codebook, job_.pool);
  Tile tile(job_.rows.view, job_.rows.padded, map, job_.rows.gains.data());
  Gaps gaps(job_, map);
  Shortlist shortlist(job_, map);
  const std::unique_ptr<IntegerScorer> scorer = make_scorer();
  // What integers have saved so far. Rows that find it used up are passed on, and so earn some
  // back.
  double credit = 4 * kTileRows * to_beat_;
  for (TileCursor at(job_, rows); at.next();) {
    if (credit <= 0 && !job_.forced) {
      at.append(kAllLanes, out.passed_on);
      credit += kTileRows * to_beat_ / 128;
      continue;
    }
    const LaneBits idle = pack(at.rows, tile, gaps) | at.unused;
    tile.lookahead().aim(at.ahead());
    at.append(idle, out.passed_on);
    if (idle == kAllLanes) continue;
    scorer->scan(tile, gaps, idle, shortlist);
    const Index passed_before = std::ssize(out.passed_on);
    const Index spare = shortlist.deliver(at.rows, out.reranker, most_candidates(), out.passed_on);
    const Index finished =
        kTileRows - std::popcount(idle) - (std::ssize(out.passed_on) - passed_before);
    credit += static_cast<double>(finished) * to_beat_ - kTileRows * scan_cost(gaps.cost()) -
              static_cast<double>(spare) * rerank_cost();
  }
}

FLASHSOM_END_TARGET
