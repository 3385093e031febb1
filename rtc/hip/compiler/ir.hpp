#pragma once

#include "rtc/backend/job.hpp"

namespace kiln::rtc::hip {

/// The text of the LLVM module that clang's front end made of a source, before any optimisation.
class Ir {
public:
  /// The front end gives a kernel with no bound the largest. With this flag it gives one that no source would.
  static constexpr const char* marking_flag = "--gpu-max-threads-per-block=1021";

  explicit Ir(std::string text) : text_(std::move(text)) {}

  [[nodiscard]] std::string take() &&;

  /// The symbols whose addresses a variable holds.
  [[nodiscard]] std::vector<std::string> table(const std::string& name) const;
  /// A kernel's `max_threads` and `waves_per_simd`; 0 where it has no bound.
  [[nodiscard]] Resources bounds(const std::string& symbol) const;
  /// Does nothing to a kernel that has a bound.
  void add_bounds(const std::string& symbol, int threads, int waves_per_simd);

  /// Lets the host reach the `static` variables, which the optimiser would replace with their initial values.
  /// `suffix` keeps their names apart from those of other sources.
  void export_variables(const std::string& suffix, const std::vector<std::string>& not_const);
  /// hiprtc 7 calls every `static __constant__` const. These are their symbols.
  [[nodiscard]] std::vector<std::string> perhaps_const() const;
  /// Those that the host can reach, without their sizes.
  [[nodiscard]] std::vector<OutputVariable> variables() const;
  /// As `Output::state`.
  [[nodiscard]] std::vector<std::string> state() const;

private:
  /// The place of the number in a kernel's `#N`, and its length; npos if there is no such kernel.
  [[nodiscard]] std::pair<std::size_t, std::size_t> attribute_number(const std::string& symbol) const;
  /// What stands between the braces of that group.
  [[nodiscard]] std::string attributes(const std::string& symbol) const;

  std::string text_;
};

} // namespace kiln::rtc::hip
