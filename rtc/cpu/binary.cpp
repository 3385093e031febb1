#include "rtc/cpu/binary.hpp"

#include "src/target/limits.hpp"

namespace kiln::rtc::cpu {

int instruction_level() {
#ifdef __x86_64__
  __builtin_cpu_init(); // An application may call this from a static constructor.
  if (__builtin_cpu_supports("x86-64-v3")) return 3;
  return __builtin_cpu_supports("x86-64-v2") ? 2 : 1;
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
