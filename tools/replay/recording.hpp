#pragma once

#include <kiln/value.hpp>

#include <optional>

namespace kiln::tuning {

/// What a cache file of Kernel Tuner, whole or interrupted, or a file of T4 results holds.
struct Recording {
  struct Entry {
    std::vector<Value> values{};   ///< One for each of `names`.
    std::optional<double> value{}; ///< Of the objective. Empty if the candidate failed.
    std::optional<double> milliseconds{};
    std::string failure{};
  };

  /// `file` names the text in errors. An empty `wanted` is the file's own objective. Throws InputError.
  Recording(std::string_view text, const std::string& file, const std::string& wanted);

  std::string title{}; ///< "convolution_kernel on NVIDIA A100"
  std::vector<std::string> names{};
  std::string objective{};
  bool is_maximised = false;
  std::vector<Entry> entries{}; ///< At least one has a value.
};

} // namespace kiln::tuning
