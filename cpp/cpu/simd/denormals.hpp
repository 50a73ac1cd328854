// While one of these lives, this thread rounds results too small for a normal number to zero.
// Weights that decay towards zero would otherwise slow some processors a hundredfold.
#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace flashsom {

class FlushDenormals {
 public:
  FlushDenormals() : before_(read()) { write(before_ | kFlag); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { write(before_); }

 private:
#ifdef __x86_64__
  static constexpr std::uint32_t kFlag = _MM_FLUSH_ZERO_ON;
  static std::uint32_t read() { return _mm_getcsr(); }
  static void write(std::uint32_t state) { _mm_setcsr(state); }
#else
  // Arm's cores take denormals at full speed.
  static constexpr std::uint32_t kFlag = 0;
  static std::uint32_t read() { return 0; }
  static void write(std::uint32_t /*state*/) {}
#endif

  std::uint32_t before_;
};

}  // namespace flashsom
