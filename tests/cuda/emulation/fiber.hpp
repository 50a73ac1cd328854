// Stacks that take turns on one host thread, in a way that the sanitizers can follow.
#pragma once

namespace emulation {

class Fiber {
 public:
  // The stack of whichever host thread switches away from it.
  Fiber() = default;
  // A stack of its own, on which `entry` starts at the first switch to it and never returns.
  explicit Fiber(void (*entry)());

  // Comes back when some fiber switches to this one. It orders no memory for ThreadSanitizer.
  void switch_to(Fiber& next);

 private:
  static void begin();
  void arrive();
  void resume();

  void (*entry_)() = nullptr;
  bool started_ = true;
  void* registers_[5] = {};
  const void* stack_ = nullptr;
  unsigned long stack_bytes_ = 0;
  void* sanitizer_state_ = nullptr;
};

// What a fiber did before `release` happens before what another does after `acquire`.
void release(void* token);
void acquire(void* token);

}  // namespace emulation
