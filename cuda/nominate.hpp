// The cheap half of a search: which units could be among a row's k nearest.
#pragma once

#include "card_codebook.hpp"

namespace flashsom::gpu {

enum class Nominator : std::uint8_t {
  kTensor,    // float16 on the tensor cores: Euclidean or angular, complete rows
  kSquares,   // float32: Euclidean with or without gaps, or angular without
  kAbsolute,  // float32: Manhattan
  kLargest,   // float32: Chebyshev
  kAngles,    // float32: angular with gaps
  kEveryUnit,
};
inline constexpr int kNominators = 5;

// The most winners that a nominator serves. The kth least score is bounded by the kth least of the
// least scores of groups of units, and there are 8 groups on the tensor cores and 64 otherwise.
constexpr int most_winners(Nominator nominator) { return nominator == Nominator::kTensor ? 4 : 64; }

// Word [tile][row] has bit u set if unit tile * kTile + u is nominated, with the rows counted up to
// whole tiles. Bits past the last unit mean nothing. Empty for kEveryUnit.
using Nominations = Buffer<unsigned long long>;

Nominations nominate(Card& card, Nominator nominator, const Matrix& rows,
                     const CardCodebook& codebook, int k);

}  // namespace flashsom::gpu
