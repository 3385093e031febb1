#pragma once

#include <kiln/error.hpp>

#include <string_view>
#include <utility>

namespace kiln::source {

/// A kernel's compiler options. kiln follows those that name files itself, so that the key covers the files.
struct Options {
  /// Throws InputError, at `where`, for one that would take the compiler past the key or off the target.
  Options(const std::vector<std::string>& options, const Location& where);

  std::vector<std::string> include_dirs; ///< In the order in which a compiler searches them.
  std::size_t quote_dirs = 0;            ///< How many of the first are from `-iquote`.
  std::vector<std::string> pre_includes;
  std::vector<std::pair<std::string, std::string>> macros; ///< From `-D`, which is in `passed` too.
  std::vector<std::string> passed;
  bool relocatable = false; ///< One of them asks for separate compilation.
  bool has_lines = false;   ///< The binary is to have line tables, or more.
};

/// `-rdc=true`, `-fgpu-rdc` and their like.
[[nodiscard]] bool asks_for_linking(std::string_view option);

/// Whether it is an option of g++ or clang that `"math": "strict"` rules out.
[[nodiscard]] bool relaxes_math(std::string_view option);

} // namespace kiln::source
