#include "search/search.hpp"

#include <algorithm>

#include "search/known_answers.hpp"

namespace flashsom::gpu {
namespace {

// Multiply-adds in one sweep, which a T4 does in 0.1 to 0.3 s.
constexpr Index kTensorWork = Index{1} << 41;
constexpr Index kFloatWork = Index{1} << 38;

Nominator float_nominator(Metric metric, bool gaps) {
  if (metric == Metric::kManhattan) return Nominator::kAbsolute;
  if (metric == Metric::kChebyshev) return Nominator::kLargest;
  return is_angular(metric) && gaps ? Nominator::kAngles : Nominator::kSquares;
}

Nominator choose_nominator(const Job& job, const Matrix& units, bool gaps, int k, bool tensor) {
  const Trusted trusted = trusted_nominators(job.card);
  const auto serves = [&](Nominator nominator) {
    return trusted[static_cast<int>(nominator)] && k <= most_winners(nominator);
  };
  const Nominator plain = float_nominator(units.metric, gaps);
  if (tensor && plain == Nominator::kSquares && !gaps && units.count > kTile &&
      serves(Nominator::kTensor)) {
    return Nominator::kTensor;
  }
  return serves(plain) && units.count > 2 * k ? plain : Nominator::kEveryUnit;
}

// A large batch is a whole number of the rows that fill the card, so that none of it stands idle
// while the last blocks run.
Index rows_per_batch(const Job& job, const Matrix& units, Nominator nominator, int k) {
  const Index work = nominator == Nominator::kTensor ? kTensorWork : kFloatWork;
  const Index most = std::min(work / (Index{units.count} * std::max(units.features, kHalfStep)),
                              job.limits.batch_bytes / scratch_per_row(units, k));
  const Index filling = Index{job.card.multiprocessors} * kBusyWarps * kTile;
  const Index step = most >= filling ? filling : kTile;
  return std::max(step, most / step * step);
}

// With more nominees than this, scoring again in float32 is quicker than settling. A nominee costs
// twice the card's float64 ratio in scorings, or 16 where memory sets the pace. The tally also
// counts a few for each list that are out of date.
Index crowd_size(const Card& card, const Matrix& rows, const Matrix& units,
                 const NomineeLists& lists, int k) {
  const int cost = std::max(16, 2 * card.float64_ratio);
  return rows.count * (Index{8} * lists.stretches + 8 * k + units.count / cost);
}

// False, with nothing written, if the tensor cores nominated a crowd.
bool search_batch(const Job& job, const Matrix& rows, const CardCodebook& codebook,
                  Nominator nominator, const Nearest& out) {
  const Matrix& units = codebook.matrix;
  const Index per_pause = kExactWorkPerPause / std::max(units.features, kHalfStep);
  const Nominations nominated = nominate(job.card, nominator, rows, codebook, out.k);
  const NomineeLists& lists = nominated.lists;
  if (nominator != Nominator::kEveryUnit) {
    const Index crowd = nominator == Nominator::kTensor
                            ? crowd_size(job.card, rows, units, lists, out.k)
                            : INT64_MAX;
    // Nearly always there are few, so the card goes on without waiting to hear how many.
    const Index few = std::min(crowd, per_pause);
    settle(job.card, rows, units, lists, out, few);
    const auto tally = static_cast<Index>(nominated.tally.download()[0]);
    job.poll();
    if (tally <= few) return true;
    if (tally > crowd) return false;
  }
  // Any row may have every unit as a nominee, as on a collapsed map.
  const Index slice = std::max<Index>(1, per_pause / units.count);
  for (Index done = 0; done < rows.count; done += slice) {
    settle(job.card, rows.slice(done, std::min(slice, rows.count - done)), units,
           lists.from_row(done), out.from_row(done));
    job.pause();
  }
  return true;
}

// Visits the rows in slices of at most `most`, and at least one.
void each_slice(const Job& job, CardRows& rows, Index most,
                const std::function<void(const Matrix&, bool gaps, Index first)>& visit) {
  const Index size = std::max<Index>(1, most);
  rows.each_chunk(job, [&](const Chunk& chunk, Index first) {
    for (Index done = 0; done < chunk.matrix.count; done += size) {
      visit(chunk.matrix.slice(done, std::min(size, chunk.matrix.count - done)), chunk.gaps,
            first + done);
      job.poll();
    }
  });
}

}  // namespace

Winners find_winners(const Job& job, const Matrix& rows, bool gaps, const CardCodebook& codebook,
                     int k, bool with_distances) {
  Winners winners(job.card, rows.count, k, with_distances);
  bool tensor = job.options.prune;
  for (Index done = 0; done < rows.count;) {
    const Nominator nominator = choose_nominator(job, codebook.matrix, gaps, k, tensor);
    const Index size =
        std::min(rows.count - done, rows_per_batch(job, codebook.matrix, nominator, k));
    if (search_batch(job, rows.slice(done, size), codebook, nominator,
                     winners.nearest.from_row(done))) {
      done += size;
    } else {
      tensor = false;
    }
  }
  return winners;
}

void search(const Job& job, CardRows& rows, const CardCodebook& codebook, int k,
            std::int64_t* units, double* distances) {
  const int threads = job.options.threads;
  each_slice(job, rows, job.limits.batch_bytes / (Index{16} * k),
             [&](const Matrix& slice, bool gaps, Index first) {
               const Winners winners =
                   find_winners(job, slice, gaps, codebook, k, distances != nullptr);
               winners.units.download(units + first * k, threads);
               if (distances != nullptr) winners.distances.download(distances + first * k, threads);
             });
}

void distances(const Job& job, CardRows& rows, const CardCodebook& codebook, double* out) {
  const Matrix& units = codebook.matrix;
  const Index pairs = std::min(job.limits.batch_bytes / 8, kExactWorkPerPause / units.features);
  each_slice(job, rows, pairs / units.count, [&](const Matrix& slice, bool /*gaps*/, Index first) {
    all_distances(job.card, slice, units).download(out + first * units.count, job.options.threads);
  });
}

}  // namespace flashsom::gpu
