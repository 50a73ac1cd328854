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
      listed_units_(kept_.size() * kBlock),
      candidates_(kept_.size() * kBlock) {}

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
  listed_ = -1;
  return found;
}

void Shortlist::list_units() {
  const Floats limit = this->limit();
  Index listed = 0;
  for (Index i = 0; i < count_; ++i) {
    for (int slot = 0; slot < kBlock; ++slot) {
      const LaneBits lanes = bits(kept_[near_[i]].scores[slot] <= limit);
      listed_units_[listed] = {members_[near_[i]][slot], lanes};
      listed += static_cast<int>(lanes != 0);
    }
  }
  listed_ = listed;
}

// One lane's candidates, after close().
std::span<const int> Shortlist::candidates(int lane) {
  if (listed_ < 0) list_units();
  int* out = candidates_.data();
  Index count = 0;
  for (Index at = 0; at < listed_; ++at) {
    out[count] = listed_units_[at].unit;
    count += listed_units_[at].lanes >> lane & 1;
  }
  return {out, static_cast<std::size_t>(count)};
}

void Shortlist::deliver(const TileRows& rows, FilterOutput& out) {
  Ints sole;
  const Ints counts = close(sole);
  const LaneBits open = bits(counts > 1);
  const Results& results = out.reranker.results();
  if ((open | idle_) == 0 && results.distances == nullptr) {
    results.put_units(rows, sole);
    return;
  }
  for (int lane = 0; lane < kTileRows; ++lane) {
    if ((idle_ >> lane & 1) != 0) continue;
    if (counts[lane] > most_to_rerank_) {
      out.crowded.push_back(rows[lane]);
      continue;
    }
    const int unit = sole[lane];
    out.reranker.rerank(rows[lane],
                        (open >> lane & 1) != 0 ? candidates(lane) : std::span(&unit, 1));
  }
}

FLASHSOM_END_TARGET
