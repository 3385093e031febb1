#pragma once

#include <cstdio>
#include <cstring>
#include <map>
#include <string>

/// A launch on the executing stand-in. The application computes it on the host.
struct StandInLaunch {
  std::string name; ///< Without what kiln adds for a variant.
  bool is_variant;  ///< Or a candidate.
  bool is_replay;   ///< It came through the driver.
  std::string code; ///< The kernel's real machine code, for sm_90.
  unsigned threads;
  void** arguments;
  const std::map<std::string, std::string>* variables;

  template <class T> [[nodiscard]] const T& argument(int index) const { return *static_cast<T*>(arguments[index]); }
  template <class T> [[nodiscard]] T& variable(const char* symbol) const {
    return *reinterpret_cast<T*>(const_cast<char*>(variables->at(symbol).data()));
  }
  template <class T> [[nodiscard]] bool has_constant(T value) const {
    return code.find(reinterpret_cast<const char*>(&value), 0, sizeof value) != std::string::npos;
  }
  /// Whether it has the instruction for a reciprocal.
  [[nodiscard]] bool divides() const {
    for (std::size_t at = 0; at < code.size(); at += 16)
      if (code[at] == 0x08 && (code[at + 1] & 0x0f) == 0x03) return true;
    return false;
  }
  /// Whether it has a product that is rounded towards zero.
  [[nodiscard]] bool rounds_down() const {
    for (std::size_t at = 0; at < code.size(); at += 16)
      if (code[at] == 0x20 && (code[at + 1] & 0x0f) == 0x02 && (code[at + 9] & 0xc0) == 0xc0) return true;
    return false;
  }
};

/// Whether it is the first to ask, among all processes in this folder.
inline bool is_first_to(const char* deed) {
  std::FILE* mark = std::fopen(deed, "wx");
  return mark != nullptr && std::fclose(mark) == 0;
}

/// Gives the milliseconds that it is to have taken.
extern "C" double stand_in_execute(const StandInLaunch& launch);
