#pragma once

#include <kiln/target.hpp>

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

namespace kiln::cli::init {

using Words = std::vector<std::string>;

/// What matters to device code among the flags of nvcc, hipcc or clang. Paths are as `shown_path` gives them.
struct BuildFlags {
  Words include_dirs{};
  Words system_dirs{};
  Words preprocessor{};               ///< `-D`, `-U`, `-iquote` and `-include`, for every back end.
  std::map<Backend, Words> options{}; ///< For both compilers of a vendor.
  Words nvcc_options{};               ///< Those that NVRTC lacks.
  std::string standard{};             ///< "c++17"
  Words targets{};                    ///< They may be older than any that kiln knows.
  bool relocatable = false;
  bool limits_registers = false;
  Words unknown{};

  /// `directory` is where the compiler ran. Throws InputError.
  void add(const Words& words, const std::filesystem::path& directory);
};

struct Source {
  std::string path{};
  BuildFlags flags{};
  std::optional<Backend> vendor{}; ///< If its build shows that.
};

/// Relative to the working directory, unless it was given in full and lies outside.
[[nodiscard]] std::string shown_path(const std::filesystem::path& path, const std::filesystem::path& directory = {});
/// As a shell would cut it. Throws InputError, naming `file`.
[[nodiscard]] Words shell_words(const std::string& line, const std::string& file);

} // namespace kiln::cli::init
