#include "rtc/cpu/binary.hpp"

#include "src/target/limits.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace kiln::rtc::cpu {

int instruction_level() {
#ifdef __x86_64__
  const auto has = [](unsigned leaf, unsigned bits) {
    unsigned unused = 0;
    unsigned ecx = 0;
    return __get_cpuid(leaf, &unused, &unused, &ecx, &unused) != 0 && (ecx & bits) == bits;
  };
  constexpr unsigned extended = 0x80000001;
  static const int level = [&] {
    if (!has(1, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B)) return 1;
    // Unlike cpuid, the built-in also asks whether the system saves the wide registers.
    __builtin_cpu_init();
    const bool wide = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    return wide && has(1, bit_FMA | bit_F16C | bit_MOVBE) && has(extended, bit_LZCNT) ? 3 : 2;
  }();
  return level;
#else
  return 0;
#endif
}

std::string instruction_set(int level) {
  if (level == 0) return "";
  return level == 1 ? "x86-64" : "x86-64-v" + std::to_string(level);
}

std::string copy_name(std::string_view symbol, int copy) {
  return std::string(symbol) + (copy == 0 ? "" : "#" + std::to_string(copy));
}

std::size_t max_shared_bytes() { return static_cast<std::size_t>(limits_of(Target("cpu")).shared_per_block); }

} // namespace kiln::rtc::cpu
