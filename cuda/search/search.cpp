#include "search/search.hpp"

#include <algorithm>

#include "search/known_answers.hpp"

namespace flashsom::gpu {
namespace {

// Multiply-adds in one sweep, an estimated 0.1 to 0.3 s on a T4.
constexpr Index kTensorWork = Index{1} << 41;
constexpr Index kFloatWork = Index{1} << 38;

Filter choose_filter(const Job& job, const Matrix& units, bool gaps, int k, bool tensor) {
  const Trusted trusted = trusted_filters(job.gpu);
  const auto serves = [&](Filter filter) {
    return trusted[static_cast<int>(filter)] && k <= most_winners(filter);
  };
  const Filter plain = is_angular(units.metric) && gaps ? Filter::kAngles : Filter::kDifferences;
  if (tensor && sums_squares(units.metric) && !gaps && units.count > kTile &&
      serves(Filter::kTensor)) {
    return Filter::kTensor;
  }
  return serves(plain) && units.count > 2 * k ? plain : Filter::kEveryUnit;
}

// A large batch is a whole number of the rows that fill the GPU, so that none of it stands idle
// while the last blocks run.
Index rows_per_batch(const Job& job, const Matrix& units, Filter filter, int k) {
  const Index work = filter == Filter::kTensor ? kTensorWork : kFloatWork;
  const Index most = std::min(work / (Index{units.count} * std::max(units.features, kHalfStep)),
                              job.limits.batch_bytes / scratch_per_row(units, k));
  const Index filling = Index{job.gpu.multiprocessors} * kBusyWarps * kTile;
  const Index step = most >= filling ? filling : kTile;
  return std::max(step, most / step * step);
}

// With more candidates than this, scoring again in float32 is quicker than reranking. A candidate
// costs twice the GPU's float64 ratio in scorings, or 16 where memory sets the pace. The tally also
// counts a few for each list that are out of date.
Index crowd_size(const Gpu& gpu, const Matrix& rows, const Matrix& units,
                 const CandidateLists& lists, int k) {
  const int cost = std::max(16, 2 * gpu.float64_ratio);
  return rows.count * (Index{8} * lists.stretches + 8 * k + units.count / cost);
}

// False, with nothing written, if the tensor cores found a crowd of candidates.
bool search_batch(const Job& job, const Matrix& rows, const GpuCodebook& codebook, Filter filter,
                  const Results& out) {
  const Matrix& units = codebook.matrix;
  const Index per_pause = kExactWorkPerPause / std::max(units.features, kHalfStep);
  const Candidates found = find_candidates(job.gpu, filter, rows, codebook, out.k);
  const CandidateLists& lists = found.lists;
  if (filter != Filter::kEveryUnit) {
    const Index crowd =
        filter == Filter::kTensor ? crowd_size(job.gpu, rows, units, lists, out.k) : INT64_MAX;
    // Nearly always there are few, so the GPU goes on without waiting to hear how many.
    const Index few = std::min(crowd, per_pause);
    rerank(job.gpu, rows, units, lists, out, few);
    const auto tally = static_cast<Index>(found.tally.download()[0]);
    job.poll();
    if (tally <= few) return true;
    if (tally > crowd) return false;
  }
  // Any row may have every unit as a candidate, as on a collapsed map.
  const Index slice = std::max<Index>(1, per_pause / units.count);
  for (Index done = 0; done < rows.count; done += slice) {
    rerank(job.gpu, rows.slice(done, std::min(slice, rows.count - done)), units,
           lists.from_row(done), out.from_row(done));
    job.pause();
  }
  return true;
}

// Visits the rows in slices of at most `most`, and at least one.
void each_slice(const Job& job, GpuRows& rows, Index most,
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

Winners find_winners(const Job& job, const Matrix& rows, bool gaps, const GpuCodebook& codebook,
                     int k, bool with_distances) {
  Winners winners(job.gpu, rows.count, k, with_distances);
  bool tensor = job.options.prune;
  for (Index done = 0; done < rows.count;) {
    const Filter filter = choose_filter(job, codebook.matrix, gaps, k, tensor);
    const Index size = std::min(rows.count - done, rows_per_batch(job, codebook.matrix, filter, k));
    if (search_batch(job, rows.slice(done, size), codebook, filter,
                     winners.results.from_row(done))) {
      done += size;
    } else {
      tensor = false;
    }
  }
  return winners;
}

void search(const Job& job, GpuRows& rows, const GpuCodebook& codebook, int k, std::int64_t* units,
            double* distances) {
  const int threads = job.options.threads;
  each_slice(job, rows, job.limits.batch_bytes / (Index{16} * k),
             [&](const Matrix& slice, bool gaps, Index first) {
               const Winners winners =
                   find_winners(job, slice, gaps, codebook, k, distances != nullptr);
               winners.units.download(units + first * k, threads);
               if (distances != nullptr) winners.distances.download(distances + first * k, threads);
             });
}

void distances(const Job& job, GpuRows& rows, const GpuCodebook& codebook, double* out) {
  const Matrix& units = codebook.matrix;
  const Index pairs = std::min(job.limits.batch_bytes / 8, kExactWorkPerPause / units.features);
  each_slice(job, rows, pairs / units.count, [&](const Matrix& slice, bool /*gaps*/, Index first) {
    all_distances(job.gpu, slice, units).download(out + first * units.count, job.options.threads);
  });
}

}  // namespace flashsom::gpu
