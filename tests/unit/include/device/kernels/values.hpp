#pragma once

#if defined(__CUDACC__) || defined(__HIP__)
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

namespace operations {

/// The most results that a thread records.
constexpr int slots = 12;

/// Irregular, with both signs.
ANYWHERE constexpr int input(int thread) { return ((thread * 7919) + 13) % 1009 - 400; }

/// x -> scale * x + shift. Composing these is associative and not commutative, so a wrong order shows.
struct Affine {
  unsigned scale = 1;
  unsigned shift = 0;
};

ANYWHERE constexpr Affine affine(int thread) { return {(2U * thread) + 3, static_cast<unsigned>(input(thread))}; }
ANYWHERE constexpr long long packed(Affine map) { return (static_cast<long long>(map.scale >> 1U) << 32U) + map.shift; }

struct Compose {
  ANYWHERE constexpr Affine operator()(Affine first, Affine second) const {
    return {first.scale * second.scale, (second.scale * first.shift) + second.shift};
  }
};

} // namespace operations
