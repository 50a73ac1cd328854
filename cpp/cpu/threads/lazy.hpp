// A value that is built by the first thread to ask for it.
#pragma once

#include <memory>
#include <mutex>

namespace flashsom {

template <class T>
class Lazy {
 public:
  // `build` returns a std::shared_ptr<T>. If it throws, the next call tries again.
  template <class Build>
  const T& get(const Build& build) const {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_ = build();
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::shared_ptr<T> value_;
};

}  // namespace flashsom
