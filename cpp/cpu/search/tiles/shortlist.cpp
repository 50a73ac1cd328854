#include "cpu/search/tiles/shortlist.hpp"

FLASHSOM_BEGIN_TARGET

// Room for every block is reserved, but only a collapsed map makes use of it. Patches at the map's
// edges are not full, so a tree has up to twice as many leaves as there are full blocks.
Shortlist::Shortlist(const SearchJob& job, const ScoredMap& map)
    : map_(map),
      k_(job.results.k),
      units_(job.units()),
      angular_(is_angular(job.metric())),
      kth_length_(map.kth_length(k_)),
      best_(k_),
      kept_(divide_up(units_, kBlock / 2) + 3),
      members_(kept_.size()),
      near_(kept_.size()),
      listed_units_(kept_.size() * kBlock) {}

// Returns how many candidates each lane has. A lane with one has it in `sole`.
FLASHSOM_INLINE Ints Shortlist::close(Ints& sole) {
  const Floats limit = this->limit();
  Index near = 0;
  for (Index at = 0; at < count_; ++at) {
    near_[near] = static_cast<int>(at);
    near += static_cast<int>(any(kept_[at].least <= limit));
  }
  count_ = near;
  Ints found = splat(0);
  Ints total = splat(0);
  for (Index i = 0; i < near; ++i) {
    const Block<float>& scores = kept_[near_[i]].scores;
    const int* members = members_[near_[i]];
    FLASHSOM_UNROLL
    for (int slot = 0; slot < kBlock; ++slot) {
      const Ints passes = scores[slot] <= limit;
      found = found - passes;
      total = max(total, passes & members[slot]);
    }
  }
  sole = total;
  return found;
}

Ints Shortlist::count_candidates() {
  Ints sole;
  return close(sole);
}

// After close(), writes the candidates of these lanes one lane after another.
void Shortlist::list_candidates(LaneBits wanted, const Ints& counts) {
  const Floats limit = this->limit();
  Listed* units = listed_units_.data();
  Index listed = 0;
  for (Index i = 0; i < count_; ++i) {
    const Block<float>& scores = kept_[near_[i]].scores;
    const int* members = members_[near_[i]];
    for (int slot = 0; slot < kBlock; ++slot) {
      const LaneBits lanes = bits(scores[slot] <= limit) & wanted;
      units[listed] = {members[slot], lanes};
      listed += static_cast<int>(lanes != 0);
    }
  }
  std::array<Index, kTileRows> ends;
  Index total = 0;
  for (LaneBits lanes = wanted; lanes != 0; lanes &= lanes - 1) {
    ends[std::countr_zero(lanes)] = total;
    total += counts[std::countr_zero(lanes)];
  }
  if (candidates_.size() < total) candidates_ = Buffer<int>(2 * total);
  int* out = candidates_.data();
  // Each round takes one lane off every unit, so that no branch depends on how many it has.
  while (listed > 0) {
    for (Index at = 0, end = std::exchange(listed, 0); at < end; ++at) {
      const auto [unit, lanes] = units[at];
      out[ends[std::countr_zero(lanes)]++] = unit;
      units[listed] = {unit, lanes & (lanes - 1)};
      listed += static_cast<int>((lanes & (lanes - 1)) != 0);
    }
  }
}

Index Shortlist::deliver(const TileRows& rows, Reranker& reranker, int most,
                         std::vector<std::int32_t>& left) {
  Ints sole;
  const Ints counts = close(sole);
  const LaneBits open = bits(counts > 1);
  const Results& results = reranker.results();
  LaneBits lanes = kAllLanes & ~idle_;
  if (idle_ == 0 && results.k == 1 && results.distances == nullptr) {
    // The open lanes get one of their candidates for now.
    results.put_units(rows, sole);
    lanes = open;
  }
  const LaneBits wanted = open & bits(counts <= most);
  if (wanted != 0) list_candidates(wanted, counts);
  Index reranked = 0;
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const int unit = sole[lane];
    if (counts[lane] > most) {
      left.push_back(rows[lane]);
    } else if ((open >> lane & 1) == 0) {
      reranker.rerank(rows[lane], std::span(&unit, 1));
    } else {
      reranker.rerank(rows[lane], std::span(&candidates_[reranked], counts[lane]));
      reranked += counts[lane];
    }
  }
  return reranked - Index{k_} * std::popcount(wanted);
}

FLASHSOM_END_TARGET
