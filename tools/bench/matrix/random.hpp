#pragma once

#include <cstdint>

namespace kiln::bench {

/// SplitMix64. Every row seeds its own, which <random>'s engines are too slow for, and its distributions
/// differ between standard libraries.
class Random {
public:
  Random(std::uint64_t purpose, std::uint64_t index) : state_(purpose << 32U | index) { state_ = bits(); }

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30U) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27U) * 0x94d049bb133111eb;
    return z ^ z >> 31U;
  }
  /// In [0, 1).
  double fraction() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  /// Of either sign and between 1/2 and 3/2 in size, so that a lost or doubled term always shows.
  double value() {
    const double spread = 2 * fraction() - 1;
    return spread + (spread < 0 ? -0.5 : 0.5);
  }

private:
  std::uint64_t state_;
};

} // namespace kiln::bench
