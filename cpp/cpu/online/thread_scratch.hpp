// What each member of a gang has to itself while it takes a block of online steps.
#pragma once

#include "cpu/online/pull_field.hpp"

FLASHSOM_BEGIN_TARGET

template <class T>
struct alignas(128) Desk {
  Desk(const OnlineJob& job, Index value_count, Index note_count, Index block)
      : reader(job),
        field(job),
        values(Buffer<T>::zeros(value_count)),
        notes(note_count),
        rows(block),
        numbers(block) {}

  FramedRows<T> reader;
  PullField<T> field;
  Buffer<T> values;  // the block's rows
  // The rest is for each form to use in its own way.
  Buffer<T> notes;
  Buffer<const T*> rows;
  Buffer<Index> numbers;
};

template <class T>
std::vector<Desk<T>> desks_for(const Gang& gang, const OnlineJob& job, Index value_count,
                               Index note_count, Index block) {
  std::vector<Desk<T>> desks;
  desks.reserve(gang.shards());
  while (std::ssize(desks) < gang.shards()) desks.emplace_back(job, value_count, note_count, block);
  return desks;
}

FLASHSOM_END_TARGET
