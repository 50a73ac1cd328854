#include "cpu/search/bytes/byte_scan.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Below this, rounding the map costs more than it can save.
constexpr Index kLeastRows = 1024;
// The other filters' costs are rough, so bytes must win by a margin.
constexpr double kMargin = 1.125;

}  // namespace

BytePanel::BytePanel(int units, Index features, Index group_size)
    : group(group_size),
      groups(divide_up(features, group)),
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

// The last term is for rounding a row, and for reading it again when it has several candidates.
double ByteScan::scan_cost() const {
  const auto features = static_cast<double>(job_.rows.view.features);
  return job_.units() * (feature_cost_ * features + 8) + 24 * (features + 144);
}

double ByteScan::rerank_cost() const {
  return 24.0 * static_cast<double>(job_.rows.padded.width + 48);
}

// Past this, a row is better passed on.
int ByteScan::most_candidates() const {
  if (job_.forced) return job_.units();
  return static_cast<int>(to_beat_ / rerank_cost()) + job_.results.k;
}

// Tries a tile of rows, to count their candidates.
double ByteScan::cost(double to_beat) {
  const Index count = job_.rows.view.count;
  const double least = kMargin * (scan_cost() + job_.results.k * rerank_cost());
  if (count < kLeastRows || least >= to_beat) return kInfinity<double>;
  to_beat_ = to_beat / kMargin;
  const ScoredMap& map = scored_map(job_.codebook, job_.pool);
  Tile tile(job_.rows.view, job_.rows.padded, map, job_.rows.gains.data());
  TileRows rows{};
  for (Index lane = 0; lane < kTileRows; ++lane) {
    rows[lane] = static_cast<std::int32_t>((2 * lane + 1) * count / kTileRows / 2);
  }
  const LaneBits idle = tile.pack(rows);
  const double passed_on = to_beat_ * std::popcount(idle) / kTileRows;
  if (scan_cost() + passed_on >= to_beat_) return kInfinity<double>;
  Shortlist shortlist(job_, map);
  make_scorer()->scan(tile, idle, shortlist);
  const int candidates = sum(min(shortlist.count_candidates(), splat(most_candidates())));
  return kMargin * (scan_cost() + passed_on + rerank_cost() * candidates / kTileRows);
}

void ByteScan::find_candidates(RowList rows, FilterOutput& out) const {
  const ScoredMap& map = scored_map(job_.codebook, job_.pool);
  Tile tile(job_.rows.view, job_.rows.padded, map, job_.rows.gains.data());
  Shortlist shortlist(job_, map);
  const std::unique_ptr<ByteScorer> scorer = make_scorer();
  // What bytes have saved so far. Rows that find it used up are passed on, and so earn some back.
  double credit = 4 * kTileRows * to_beat_;
  for (TileCursor at(job_, rows); at.next();) {
    if (credit <= 0 && !job_.forced) {
      at.append(kAllLanes, out.passed_on);
      credit += kTileRows * to_beat_ / 128;
      continue;
    }
    const LaneBits idle = tile.pack(at.rows) | at.unused;
    tile.lookahead().aim(at.ahead());
    at.append(idle, out.passed_on);
    if (idle == kAllLanes) continue;
    scorer->scan(tile, idle, shortlist);
    const Index passed_before = std::ssize(out.passed_on);
    const Index reranked =
        shortlist.deliver(at.rows, out.reranker, most_candidates(), out.passed_on);
    const Index finished =
        kTileRows - std::popcount(idle) - (std::ssize(out.passed_on) - passed_before);
    credit += static_cast<double>(finished) * to_beat_ - kTileRows * scan_cost() -
              static_cast<double>(reranked) * rerank_cost();
  }
}

FLASHSOM_END_TARGET
