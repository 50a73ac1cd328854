// All that the core asks of the processor and the operating system beyond standard C++.
#pragma once

#include <cstddef>

namespace flashsom {

// The instructions that the processor has, and whose registers the system saves.
struct Processor {
  bool avx2 = false;    // with FMA
  bool avx512 = false;  // F, DQ, VL and BW
  bool avx512_vnni = false;
};
const Processor& processor();

// A hint, which only Linux takes.
void prefer_huge_pages(void* memory, std::size_t bytes);

}  // namespace flashsom
