#include "cpu/system.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif
#ifdef __linux__
#include <sys/mman.h>
#endif

namespace flashsom {
namespace {

// __builtin_cpu_supports needs a run-time library that Clang on Windows lacks or leaves unset.
Processor ask_processor() {
  Processor found;
#if defined(FLASHSOM_PORTABLE_LANES)
  found.avx2 = found.avx512 = true;
#elif defined(__x86_64__)
  const auto all = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a = 0, b = 0, c = 0, d = 0;
  __cpuid(1, a, b, c, d);
  if (!all(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return found;
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d) == 0) return found;
  // XCR0 has a bit for each kind of register that the system saves.
  constexpr unsigned kYmm = 0x06;
  constexpr unsigned kZmmAndMasks = 0xE0;
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  found.avx2 = all(saved, kYmm) && all(b, bit_AVX2);
  found.avx512 = found.avx2 && all(saved, kZmmAndMasks) &&
                 all(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW);
  found.avx512_vnni = found.avx512 && all(c, bit_AVX512VNNI);
#endif
  return found;
}

}  // namespace

const Processor& processor() {
  static const Processor found = ask_processor();
  return found;
}

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace flashsom
