#include "search/known_answers.hpp"

#include <algorithm>
#include <map>

#include "device/random.hpp"
#include "search/rerank.hpp"

namespace flashsom::gpu {
namespace {

// Two tiles of units. Rows fill every place in a tile.
constexpr int kCheckUnits = 70, kCheckRows = 64, kCheckWinners = 2;

struct Trial {
  Filter filter;
  Metric metric;
  bool gaps;
  int features = 19;  // a whole step and a half step
};

constexpr std::array<const char*, kFilterCount> kFilterNames{"tensor-core", "difference",
                                                             "angular"};

// One for each kind of kernel: the tensor cores on narrow and on wide rows, and every metric.
std::vector<Trial> trials() {
  std::vector<Trial> all{{Filter::kTensor, Metric::kEuclidean, false},
                         {Filter::kTensor, Metric::kEuclidean, false, 67}};
  for (std::size_t number = 0; number < kMetricCount; ++number) {
    const auto metric = static_cast<Metric>(number);
    all.push_back({is_angular(metric) ? Filter::kAngles : Filter::kDifferences, metric, true});
  }
  return all;
}

// Each row lies between two units, so near the middle that float16 cannot tell which is nearer. The
// answer is known by construction under any metric: `first`, then `second`.
int first(int row) { return (row * 11 + 3) % kCheckUnits; }
int second(int row) { return first(row) ^ 1; }

struct Question {
  explicit Question(const Trial& trial) {
    Random random(1);
    for (int cell = 0; cell < kCheckUnits * trial.features; ++cell) {
      const bool twin = cell / trial.features % 2 == 1;
      units.push_back(twin ? units[cell - trial.features] + 0.1 * (random.uniform() - 0.5)
                           : random.uniform());
    }
    // An angle is halved only roughly by the middle of a chord.
    const double share = is_angular(trial.metric) ? 0.3 : 0.4999;
    for (int row = 0; row < kCheckRows; ++row) {
      for (int f = 0; f < trial.features; ++f) {
        const double value = std::lerp(units[first(row) * trial.features + f],
                                       units[second(row) * trial.features + f], share);
        rows.push_back(trial.gaps && (row + f) % 7 == 0 ? NAN : value);
      }
    }
  }

  std::vector<double> units;
  std::vector<double> rows;
};

// Asks for one winner, which tests the margin, and for two, which tests the groups. A filter
// must also narrow the field: one that marks everything would be right, but only by accident.
bool answers_rightly(const Job& job, const Trial& trial, Filter filter) {
  const Question question(trial);
  const auto space =
      std::make_shared<Space>(make_space(trial.metric, std::vector<double>(trial.features, 1)));
  const auto codebook = upload_codebook(job.gpu, {1, kCheckUnits}, space, question.units.data());
  const RowView view{.values = question.rows.data(),
                     .precision = Precision::kFloat64,
                     .count = kCheckRows,
                     .features = trial.features,
                     .stride = trial.features};
  const Buffer<char> cells = upload_cells(job, view, {0, kCheckRows});
  const Chunk chunk =
      inspect_chunk(job.gpu, view, *codebook->on_gpu, {0, kCheckRows}, cells.data());
  for (int k = 1; k <= kCheckWinners; ++k) {
    const Winners winners(job.gpu, kCheckRows, k, true);
    const Candidates found = find_candidates(job.gpu, filter, chunk.matrix, *codebook, k);
    rerank(job.gpu, chunk.matrix, codebook->matrix, found.lists, winners.results);
    if (filter != Filter::kEveryUnit && found.tally.download()[0] > kCheckRows * kCheckUnits / 8) {
      return false;
    }
    const std::vector<std::int64_t> units = winners.units.download();
    for (int at = 0; at < kCheckRows * k; ++at) {
      if (units[at] != (at % k == 0 ? first(at / k) : second(at / k))) return false;
    }
  }
  return true;
}

Trusted run_trials(Gpu& gpu) {
  const DeviceOptions options;
  const CudaLimits limits;
  const Job job(gpu, options, limits);
  Trusted trusted;
  trusted.set();
  for (const Trial& trial : trials()) {
    // A pass vouches for the float64 kernel too, since that has the last word.
    if (answers_rightly(job, trial, trial.filter)) continue;
    trusted.reset(static_cast<int>(trial.filter));
    if (!answers_rightly(job, trial, Filter::kEveryUnit)) {
      throw std::runtime_error("cuda:" + std::to_string(gpu.ordinal) +
                               " gave wrong answers to a known search, so it is not used. Check "
                               "the GPU and its driver, or use device='cpu'.");
    }
  }
  return trusted;
}

std::mutex checking;
std::map<int, Trusted> verdicts;

}  // namespace

Trusted trusted_filters(Gpu& gpu) {
  const std::lock_guard lock(checking);
  if (!verdicts.contains(gpu.ordinal)) verdicts.emplace(gpu.ordinal, run_trials(gpu));
  return verdicts[gpu.ordinal];
}

std::string failed_filters(int ordinal) {
  const std::lock_guard lock(checking);
  std::string names;
  for (int filter = 0; filter < kFilterCount && verdicts.contains(ordinal); ++filter) {
    if (verdicts[ordinal][filter]) continue;
    names += std::string(names.empty() ? "" : ", ") + kFilterNames[filter];
  }
  return names;
}

}  // namespace flashsom::gpu
