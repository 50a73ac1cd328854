// What each worker has to itself while it takes a block of online steps.
#pragma once

#include "cpu/online/pull_field.hpp"

FLASHSOM_BEGIN_TARGET

template <class T>
struct alignas(128) ThreadScratch {
  ThreadScratch(const OnlineJob& job, Index value_count, Index extra_count, Index block)
      : reader(job),
        field(job),
        values(Buffer<T>::zeros(value_count)),
        extras(extra_count),
        rows(block),
        numbers(block) {}

  FramedRows<T> reader;
  PullField<T> field;
  Buffer<T> values;  // the block's rows
  // The rest is for each trainer to use in its own way.
  Buffer<T> extras;
  Buffer<const T*> rows;
  Buffer<Index> numbers;
};

template <class T>
std::vector<ThreadScratch<T>> scratch_for_each(const ShardedWorkers& workers, const OnlineJob& job,
                                               Index value_count, Index extra_count, Index block) {
  std::vector<ThreadScratch<T>> scratches;
  scratches.reserve(workers.shards());
  while (std::ssize(scratches) < workers.shards())
    scratches.emplace_back(job, value_count, extra_count, block);
  return scratches;
}

FLASHSOM_END_TARGET
