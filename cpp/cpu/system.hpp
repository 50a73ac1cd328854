// All that the core asks of the processor and the operating system beyond standard C++.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace flashsom {

// The instructions that the processor has, and whose registers the system saves.
struct Processor {
  bool avx2 = false;    // with FMA
  bool avx512 = false;  // F, DQ, VL and BW
  bool avx512_vnni = false;
};
const Processor& processor();

// Memory that starts on a cache line and is not cleared. An epoch makes and drops several large
// arrays, so these avoid the fault that every fresh page would cost.
void* allocate(std::size_t bytes);
void deallocate(void* memory, std::size_t bytes);

// Runs a task on another thread, and waits for it when destroyed. Throws std::system_error if the
// system refuses a thread.
class Thread {
 public:
  explicit Thread(std::function<void()> task);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace flashsom
