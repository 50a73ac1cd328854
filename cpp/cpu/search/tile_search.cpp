#include "cpu/search/tile_search.hpp"

#include <bit>
#include <numeric>

FLASHSOM_BEGIN_TARGET

namespace {

// The tile that starts at `first`. The last row fills the lanes that are left over.
TileRows tile_at(std::span<const std::int32_t> rows, Index first) {
  TileRows tile{};
  const Index last = std::ssize(rows) - 1;
  if (first + kTileRows <= last) {
    std::memcpy(tile.data(), &rows[first], sizeof(tile));
    return tile;
  }
  for (int lane = 0; lane < kTileRows; ++lane) tile[lane] = rows[std::min(first + lane, last)];
  return tile;
}

LaneBits lanes_past(Index count) { return count >= kTileRows ? 0 : kAllLanes >> count << count; }

// Patches at the map's edges are not full, so there are up to twice as many leaves as full blocks.
Index most_blocks(const Grid& grid) { return divide_up(grid.units(), kBlock / 2) + 2; }

}  // namespace

TileSearch::TileSearch(const CpuRows& rows, const CpuCodebook& codebook, const Results& results,
                       ThreadPool& pool)
    : shortlist_(results.k, most_blocks(codebook.grid)),
      tile_(rows.view, rows.padded, scored_map(codebook, pool), rows.gains.data()),
      rows_(rows),
      codebook_(codebook),
      results_(results),
      pool_(pool),
      map_(scored_map(codebook, pool)),
      kth_length_(map_.kth_length(results.k)),
      // Past an eighth of the map, settling costs more than a second scan.
      most_to_settle_(rows.padded.metric == Metric::kEuclidean
                          ? codebook.grid.units() / 8 + 4 * results.k
                          : codebook.grid.units()),
      exact_(rows.view, rows.padded, codebook.targets(pool)),
      reranker_(results) {}

void TileSearch::prepare_to_prune() {
  const BallTree& tree =
      codebook_.tree.get([&] { return std::make_shared<BallTree>(codebook_, pool_); });
  BallWalk& walk = walk_.emplace(tree, map_, results_.k);
  if (tree.subspace) {
    sieve_.emplace(walk, map_, codebook_.targets(pool_), results_.k);
    tile_.keep_points();
  } else {
    pruner_.emplace(walk, shortlist_, results_.k);
  }
}

Index TileSearch::plain_cost() const {
  return divide_up(codebook_.grid.units(), kBlock) * block_cost(map_.features);
}

// A row's k-th winner is within ‖x‖ + kth_length of it, so only units up to 2‖x‖ + kth_length long
// matter, however far an outlier has dragged others. Two scores can each be off by the error.
FLASHSOM_INLINE void TileSearch::start(Score score, LaneBits idle) {
  const Index features = map_.features;
  const Floats length = sqrt(tile_.squares()) + 1e-6F;
  if (score == Score::kSquare || score == Score::kGapSquare) {
    const Floats unit = min(length * 2.0F + kth_length_, splat(map_.longest)) + 1e-6F;
    const float error = rounding(score == Score::kSquare ? features : 2 * features);
    shortlist_.start(unit * (length * 2.0F + unit) * (2 * error), idle);
  } else {
    const float terms = score == Score::kAbsolute ? static_cast<float>(features) : 1;
    const float error = rounding(score == Score::kGreatest ? 1 : features) * std::sqrt(terms);
    shortlist_.start((length + kth_length_) * (2 * error), idle);
  }
  if ((work_since_check_ += plain_cost()) > 1'000'000) {
    work_since_check_ = 0;
    pool_.check();
  }
}

void TileSearch::search_packed(Score score, const TileRows& rows, LaneBits idle) {
  start(score, idle);
  const Panel*& panel = panels_[static_cast<int>(score)];
  if (panel == nullptr) panel = &whole_panel(codebook_, score, pool_);
  if (score == Score::kDistance) {
    shortlist_.scan<Score::kDistance>(*panel, tile_.cells(), panel->blocks(), Every());
  } else if (score == Score::kAbsolute) {
    shortlist_.scan<Score::kAbsolute>(*panel, tile_.cells(), panel->blocks(), Every());
  } else if (score == Score::kGreatest) {
    shortlist_.scan<Score::kGreatest>(*panel, tile_.cells(), panel->blocks(), Every());
  } else {
    shortlist_.scan<Score::kSquare>(*panel, tile_.cells(), panel->blocks(), Every());
  }
  finish(score, rows, idle);
}

FLASHSOM_INLINE void TileSearch::deliver(Index row, std::span<const int> candidates) {
  if (candidates.size() == 1 && results_.distances == nullptr) {
    results_.put_unit(row, 0, candidates[0]);
  } else {
    exact_.read(row);
    reranker_.rerank(exact_, row, std::ssize(candidates), candidates.data());
  }
}

void TileSearch::finish(Score score, const TileRows& rows, LaneBits idle) {
  Ints sole;
  const Ints counts = shortlist_.close(sole);
  const LaneBits open = bits(counts > 1);
  if ((open | idle) == 0 && results_.distances == nullptr) {
    results_.put_units(rows, sole);
    return;
  }
  for (int lane = 0; lane < kTileRows; ++lane) {
    if ((idle >> lane & 1) != 0) continue;
    if (counts[lane] > most_to_settle_ && score != Score::kDistance) {
      crowded_.push_back(rows[lane]);
      continue;
    }
    const int unit = sole[lane];
    deliver(rows[lane],
            (open >> lane & 1) != 0 ? shortlist_.candidates(lane) : std::span(&unit, 1));
  }
}

void TileSearch::finish_sieved(const TileRows& rows, LaneBits idle) {
  for (int lane = 0; lane < kTileRows; ++lane) {
    if ((idle >> lane & 1) == 0) deliver(rows[lane], sieve_->candidates(lane));
  }
}

FLASHSOM_INLINE Index TileSearch::nominate_pruned(const TileRows* hints, LaneBits idle) {
  start(Score::kSquare, idle);
  return sieve_ ? sieve_->find_candidates(tile_, hints, idle)
                : pruner_->find_candidates(tile_, *hints);
}

Ints TileSearch::nearest_landmarks(const TileRows& rows) {
  tile_.pack(rows);
  walk_->enter(tile_);
  return walk_->nearest_landmarks();
}

void TileSearch::search_alone(Index row) {
  if (is_angular(rows_.padded.metric) && exact_.read(row)) {
    if (!angles_) angles_.emplace(codebook_, results_.k, pool_);
    const std::span<const int> candidates = angles_->find_candidates(exact_);
    reranker_.rerank(exact_, row, std::ssize(candidates), candidates.data());
  } else {
    reranker_.rerank_all(exact_, row, codebook_.grid.units());
  }
  pool_.check();
}

// For a packed tile under any metric, with or without gaps.
void TileSearch::search_masked(const TileRows& rows, LaneBits idle) {
  const Metric metric = rows_.padded.metric;
  const Score score = metric == Metric::kManhattan   ? Score::kAbsolute
                      : metric == Metric::kChebyshev ? Score::kGreatest
                                                     : Score::kGapSquare;
  const LaneBits beyond = is_angular(metric) ? kAllLanes : tile_.mask_gaps(score);
  for (LaneBits lanes = beyond & ~idle; lanes != 0; lanes &= lanes - 1) {
    search_alone(rows[std::countr_zero(lanes)]);
  }
  if ((idle | beyond) != kAllLanes) search_packed(score, rows, idle | beyond);
}

// Packs up to `count` rows, deals with those that the square score cannot serve, and returns the
// lanes that need nothing more.
LaneBits TileSearch::pack(const TileRows& rows, Index count) {
  const LaneBits unused = lanes_past(count);
  const LaneBits unfit = tile_.pack(rows) & ~unused;
  const Metric metric = rows_.padded.metric;
  if (metric == Metric::kManhattan || metric == Metric::kChebyshev ||
      (metric == Metric::kEuclidean && std::popcount(unfit) > kTileRows / 2)) {
    search_masked(rows, unused);
    return kAllLanes;
  }
  for (LaneBits lanes = unfit; lanes != 0; lanes &= lanes - 1) {
    put_aside_.push_back(rows[std::countr_zero(lanes)]);
  }
  return unused | unfit;
}

void TileSearch::search_put_aside() {
  for (Index first = 0; first < std::ssize(put_aside_); first += kTileRows) {
    const TileRows rows = tile_at(put_aside_, first);
    tile_.pack(rows);
    search_masked(rows, lanes_past(std::ssize(put_aside_) - first));
  }
  put_aside_.clear();
  for (Index first = 0; first < std::ssize(crowded_); first += kTileRows) {
    const TileRows rows = tile_at(crowded_, first);
    tile_.pack(rows);
    tile_.mask_gaps(Score::kDistance);
    search_packed(Score::kDistance, rows, lanes_past(std::ssize(crowded_) - first));
  }
  crowded_.clear();
}

void TileSearch::search_plainly(std::span<const std::int32_t> rows) {
  for (Index first = 0; first < std::ssize(rows); first += kTileRows) {
    const TileRows tile = tile_at(rows, first);
    const LaneBits idle = pack(tile, std::ssize(rows) - first);
    if (idle != kAllLanes) search_packed(Score::kSquare, tile, idle);
  }
  search_put_aside();
}

TileSearch::Sorted TileSearch::in_given_order(std::span<const std::int32_t> rows) {
  const std::size_t padded = rows.size() + std::size_t{2} * kTileRows;
  Sorted sorted{{rows.begin(), rows.end()}, std::vector<std::int32_t>(padded)};
  sorted.rows.resize(padded, rows.back());
  return sorted;
}

TileSearch::Sorted TileSearch::sort_by_home(std::span<const std::int32_t> rows,
                                            const std::int32_t* last_winners) {
  const Index count = std::ssize(rows);
  Buffer<std::int32_t> hints(round_up(count, kTileRows));
  if (last_winners != nullptr) {
    for (Index at = 0; at < count; ++at) hints[at] = std::max(0, last_winners[rows[at]]);
  } else {
    for (Index first = 0; first < count; first += kTileRows) {
      const Index next = std::min(count, first + kTileRows);
      if (sieve_) tile_.expect(rows.subspan(next, std::min<Index>(kTileRows, count - next)));
      store(&hints[first], nearest_landmarks(tile_at(rows, first)));
      if (first % 256 == 0) pool_.check();
    }
  }
  const BallTree& tree = walk_->tree();
  const int* slots = tree.slots.data();
  std::vector<std::int32_t> starts(tree.leaves.ids.size() + 1);
  for (Index at = 0; at < count; ++at) ++starts[slots[hints[at]] + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Sorted sorted = in_given_order(rows);
  for (Index at = 0; at < count; ++at) {
    const std::int32_t place = starts[slots[hints[at]]]++;
    sorted.rows[place] = rows[at];
    sorted.hints[place] = hints[at];
  }
  std::fill(sorted.hints.begin() + count, sorted.hints.end(), sorted.hints[count - 1]);
  return sorted;
}

void TileSearch::search_pruned(std::span<const std::int32_t> rows,
                               const std::int32_t* last_winners) {
  prepare_to_prune();
  // Where finding hints means scoring every image anyway, one pass in the rows' own order is less.
  const bool homeless = sieve_ && last_winners == nullptr &&
                        std::ssize(walk_->tree().landmarks.ids) >= codebook_.grid.units();
  const Sorted sorted = homeless ? in_given_order(rows) : sort_by_home(rows, last_winners);
  const Index count = std::ssize(rows);
  // What pruning has saved so far. Rows that use it up get the plain scan, and so earn some back.
  Index credit = 8 * plain_cost();
  for (Index first = 0; first < count; first += kTileRows) {
    TileRows tile{};
    TileRows hints{};
    std::copy_n(&sorted.rows[first], kTileRows, tile.begin());
    std::copy_n(&sorted.hints[first], kTileRows, hints.begin());
    const LaneBits idle = pack(tile, count - first);
    tile_.expect({&sorted.rows[first + kTileRows], kTileRows});
    if (idle == kAllLanes) continue;
    if (credit <= 0) {
      search_packed(Score::kSquare, tile, idle);
      credit += plain_cost() / 64;
      continue;
    }
    credit += plain_cost() - nominate_pruned(homeless ? nullptr : &hints, idle);
    if (sieve_) {
      finish_sieved(tile, idle);
    } else {
      finish(Score::kSquare, tile, idle);
    }
  }
  tile_.expect({});
  search_put_aside();
}

TileSearch::Verdict TileSearch::try_pruning(const std::int32_t* last_winners) {
  constexpr Index kTrials = 8;
  prepare_to_prune();
  Index work = 0;
  Index stale = 0;  // rows whose last winner has moved farther off than a landmark is
  for (Index trial = 0; trial < kTrials; ++trial) {
    const Index row = (2 * trial + 1) * rows_.view.count / (2 * kTrials);
    TileRows rows{};
    rows.fill(static_cast<std::int32_t>(row));
    if (tile_.pack(rows) != 0) {
      work += plain_cost();
      continue;
    }
    rows.fill(nearest_landmarks(rows)[0]);
    work += nominate_pruned(&rows, 0);
    // The sieve mends a poor hint by itself, for less than a second projection.
    if (sieve_ || last_winners == nullptr || last_winners[row] < 0) continue;
    exact_.read(row);
    stale += static_cast<int>(exact_.key(last_winners[row]) > 1.05 * exact_.key(rows[0]));
  }
  // A tile of different rows needs about half as many leaves again as one row does, and sorting and
  // gathering the rows cost it about three blocks.
  const Index pruned = work / kTrials * (sieve_ ? 9 : 12) / 8 + 2 * block_cost(map_.features) + 40;
  return {pruned < plain_cost(), last_winners != nullptr && 2 * stale < kTrials};
}

FLASHSOM_END_TARGET
