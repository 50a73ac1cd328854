// One call's use of a card.
#pragma once

#include "card.hpp"
#include "cuda_device.hpp"

namespace flashsom::gpu {

class Job {
 public:
  Job(Card& on, const DeviceOptions& with, const CudaLimits& within)
      : card(on), options(with), limits(within), selection_(on.ordinal) {}
  // Even an abandoned call leaves nothing running that reads or writes the caller's arrays.
  ~Job() { forgive(cudaStreamSynchronize(card.stream)); }

  // Work is queued in pieces of well under a second, with this between them for Ctrl-C.
  void pause() const {
    card.wait();
    if (options.poll) options.poll();
  }

  Card& card;
  const DeviceOptions& options;
  const CudaLimits& limits;

 private:
  Selection selection_;
};

// Steps of float64 arithmetic between two pauses: about 0.1 s on the slowest supported cards.
inline constexpr Index kExactWorkPerPause = Index{1} << 32;

}  // namespace flashsom::gpu
