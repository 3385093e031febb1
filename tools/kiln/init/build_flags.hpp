#pragma once

#include "src/support/command_line.hpp"

#include <kiln/target.hpp>

#include <filesystem>
#include <map>
#include <optional>
#include <set>

namespace kiln::cli::init {

using Words = std::vector<std::string>;

/// Whose flags they are, which decides what a comma means and which of them are for host code alone.
enum class Driver { unnamed, nvcc, nvcc_wrapper, clang };

/// The flags that decide a source's device code. Paths are as `shown_path` gives them.
struct CodeFlags {
  Words include_dirs{};
  Words system_dirs{};
  Words preprocessor{};               ///< `-D`, `-U`, `-iquote` and `-include`, for every back end.
  Words layout{};                     ///< clang's `-funsigned-char` and its like, which only AMD's compilers follow.
  std::map<Backend, Words> options{}; ///< For both compilers of one vendor.
  Words nvcc_options{};               ///< Those that NVRTC lacks.
  std::string standard{};             ///< "c++17"
  std::optional<bool> fuses{};        ///< A product and a sum may round once.
  std::optional<bool> flushes{};      ///< Denormal floats become zero.
  bool fast_math = false;
  bool relocatable = false;

  friend bool operator==(const CodeFlags&, const CodeFlags&) = default;
};

/// What matters among the flags of nvcc, hipcc or clang.
struct BuildFlags : CodeFlags {
  Words targets{}; ///< They may be older than any that kiln knows.
  std::string output{};
  std::set<std::string> unknown{};
  std::map<std::string, std::string> lost_macros{}; ///< Each with the flag that defines it, and that is left out.

  /// `directory` is where the compiler ran. Throws InputError.
  void add(const Words& words, const std::filesystem::path& directory, Driver driver);
};

/// One way in which a build compiles a file.
struct Source {
  std::string path{};
  BuildFlags flags{};
  std::optional<Backend> vendor{}; ///< If its build shows that.
};

/// Relative to the working directory, unless it was given in full and lies outside.
[[nodiscard]] std::string shown_path(const std::filesystem::path& path, const std::filesystem::path& directory = {});

} // namespace kiln::cli::init
