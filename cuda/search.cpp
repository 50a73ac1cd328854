#include "search.hpp"

#include <algorithm>

#include "known_answers.hpp"

namespace flashsom::gpu {
namespace {

// Products in a batch: a millisecond on tensor cores, and a few tenths of a second on the slowest
// cards if a collapsed map makes every unit a nominee.
constexpr Index kNominatingWork = Index{1} << 35;
// The tensor cores are tried again after this many batches, since a map opens out as it trains.
constexpr int kTensorRest = 8;

Nominator float_nominator(Metric metric, bool gaps) {
  if (metric == Metric::kManhattan) return Nominator::kAbsolute;
  if (metric == Metric::kChebyshev) return Nominator::kLargest;
  return is_angular(metric) && gaps ? Nominator::kAngles : Nominator::kSquares;
}

Nominator choose_nominator(const Job& job, const CardRows& held, const Matrix& units, bool gaps,
                           int k) {
  const Trusted trusted = trusted_nominators(job.card);
  const auto serves = [&](Nominator nominator) {
    return trusted[static_cast<int>(nominator)] && k <= most_winners(nominator);
  };
  const Nominator plain = float_nominator(units.metric, gaps);
  if (plain == Nominator::kSquares && !gaps && job.options.prune && held.tensor_rest == 0 &&
      units.count > kTile && serves(Nominator::kTensor)) {
    return Nominator::kTensor;
  }
  return serves(plain) && units.count > 2 * k ? plain : Nominator::kEveryUnit;
}

Index rows_per_batch(const Job& job, const Matrix& units, Nominator nominator) {
  const Index work = nominator == Nominator::kEveryUnit ? kExactWorkPerPause : kNominatingWork;
  const Index width = std::max(units.features, kHalfStep);
  const Index scratch = units.count / 8 + 4 * width + 300;
  const Index most = std::min(work / (units.count * width), job.limits.batch_bytes / scratch);
  return std::max<Index>(kTile, most / kTile * kTile);
}

// Visits the rows in slices of at most `most`, and at least one.
void each_slice(const Job& job, CardRows& rows, Index most,
                const std::function<void(const Matrix&, bool gaps, Index first)>& visit) {
  const Index size = std::max<Index>(1, most);
  rows.each_chunk(job, [&](const Chunk& chunk, Index first) {
    for (Index done = 0; done < chunk.matrix.count; done += size) {
      visit(chunk.matrix.slice(done, std::min(size, chunk.matrix.count - done)), chunk.gaps,
            first + done);
      job.pause();
    }
  });
}

}  // namespace

Winners find_winners(const Job& job, CardRows& held, const Matrix& rows, bool gaps,
                     const CardCodebook& codebook, int k) {
  const Matrix& units = codebook.matrix;
  Winners winners(job.card, Index{rows.count} * k);
  for (Index done = 0; done < rows.count;) {
    const Nominator nominator = choose_nominator(job, held, units, gaps, k);
    const Matrix batch =
        rows.slice(done, std::min(rows_per_batch(job, units, nominator), rows.count - done));
    const Index nominees =
        settle(job.card, batch, units, nominate(job.card, nominator, batch, codebook, k), k,
               winners.units.data() + done * k, winners.distances.data() + done * k);
    // Settling one unit costs about what scoring thirty does in float32.
    const bool crowded = nominator == Nominator::kTensor && nominees > 4 * k + units.count / 32;
    held.tensor_rest = crowded ? kTensorRest : std::max(0, held.tensor_rest - 1);
    done += batch.count;
    job.pause();
  }
  return winners;
}

void search(const Job& job, CardRows& rows, const CardCodebook& codebook, int k,
            std::int64_t* units, double* distances) {
  each_slice(job, rows, job.limits.batch_bytes / (Index{16} * k),
             [&](const Matrix& slice, bool gaps, Index first) {
               const Winners winners = find_winners(job, rows, slice, gaps, codebook, k);
               winners.units.download(units + first * k);
               if (distances != nullptr) winners.distances.download(distances + first * k);
             });
}

void distances(const Job& job, CardRows& rows, const CardCodebook& codebook, double* out) {
  const Matrix& units = codebook.matrix;
  const Index pairs = std::min(job.limits.batch_bytes / 8, kExactWorkPerPause / units.features);
  each_slice(job, rows, pairs / units.count, [&](const Matrix& slice, bool /*gaps*/, Index first) {
    all_distances(job.card, slice, units).download(out + first * units.count);
  });
}

}  // namespace flashsom::gpu
