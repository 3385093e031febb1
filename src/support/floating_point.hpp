#pragma once

#include <cfenv>

namespace kiln {

/// Until the end of its scope, this thread rounds to nearest, keeps denormals and traps nothing, whatever mode the
/// application has set. Threads that start meanwhile keep that mode.
class FloatingPointScope {
public:
  explicit FloatingPointScope(const std::fenv_t* mode = FE_DFL_ENV) {
    std::fegetenv(&outer_);
    std::fesetenv(mode);
  }
  FloatingPointScope(const FloatingPointScope&) = delete;
  FloatingPointScope& operator=(const FloatingPointScope&) = delete;
  ~FloatingPointScope() { std::fesetenv(&outer_); }

  /// For going back to the application's mode for a while.
  [[nodiscard]] const std::fenv_t* outer() const { return &outer_; }

private:
  std::fenv_t outer_{};
};

} // namespace kiln
