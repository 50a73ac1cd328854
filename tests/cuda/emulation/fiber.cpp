// Built without sanitizers, which it informs by hand. swapcontext makes a system call at each
// switch, so it only starts a fiber, and the compiler's own jumps do the rest.
#include "fiber.hpp"

#include <ucontext.h>

#include <cstdlib>

#ifdef EMULATION_ASAN
#include <sanitizer/common_interface_defs.h>
#endif
#ifdef EMULATION_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace emulation {
namespace {

constexpr unsigned long kStackBytes = 128 << 10;

Fiber* leaving = nullptr;
Fiber* entering = nullptr;

}  // namespace

Fiber::Fiber(void (*entry)())
    : entry_(entry), started_(false), stack_(std::malloc(kStackBytes)), stack_bytes_(kStackBytes) {
#ifdef EMULATION_TSAN
  sanitizer_state_ = __tsan_create_fiber(0);
#endif
}

void Fiber::begin() {
  entering->arrive();
  entering->entry_();
}

void Fiber::arrive() {
#ifdef EMULATION_ASAN
  __sanitizer_finish_switch_fiber(sanitizer_state_, &leaving->stack_, &leaving->stack_bytes_);
#endif
}

[[gnu::noinline]] void Fiber::resume() {
  if (started_) __builtin_longjmp(registers_, 1);
  started_ = true;
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = const_cast<void*>(stack_);
  context.uc_stack.ss_size = stack_bytes_;
  makecontext(&context, begin, 0);
  setcontext(&context);
}

[[gnu::noinline]] void Fiber::switch_to(Fiber& next) {
  leaving = this;
  entering = &next;
  if (__builtin_setjmp(registers_) != 0) return entering->arrive();
#ifdef EMULATION_ASAN
  __sanitizer_start_switch_fiber(&sanitizer_state_, next.stack_, next.stack_bytes_);
#endif
#ifdef EMULATION_TSAN
  sanitizer_state_ = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(next.sanitizer_state_, __tsan_switch_to_fiber_no_sync);
#endif
  next.resume();
}

#ifdef EMULATION_TSAN
void release(void* token) { __tsan_release(token); }
void acquire(void* token) { __tsan_acquire(token); }
#else
void release(void* /*token*/) {}
void acquire(void* /*token*/) {}
#endif

}  // namespace emulation
