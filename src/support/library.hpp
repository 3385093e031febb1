#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kiln {

/// A vendor's library, opened at run time. It stays mapped: these do not survive being unloaded.
class Library {
public:
  /// Throws UnavailableError with the loader's reason.
  explicit Library(const std::string& name);

  /// Null if it has no such symbol.
  template <class Function> [[nodiscard]] Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address(symbol, false));
  }
  /// Throws UnavailableError if it has no such symbol.
  template <class Function> [[nodiscard]] Function* get(const char* symbol) const {
    return reinterpret_cast<Function*>(address(symbol, true));
  }

private:
  [[nodiscard]] void* address(const char* symbol, bool required) const;

  std::string name_;
  void* handle_;
};

struct LibrarySearch {
  std::string what;                            ///< "NVRTC"
  const char* variable;                        ///< If set, it names the library, and nothing else is tried.
  std::vector<std::string> names;              ///< Preferred first.
  std::vector<std::filesystem::path> prefixes; ///< Whose lib and lib64 are searched; empty ones are skipped.
};

/// The real path of a library, without loading it: from the variable, `LD_LIBRARY_PATH`, the prefixes, then
/// the system's folders; never the working directory. Throws UnavailableError, saying where it looked.
[[nodiscard]] std::filesystem::path find_library(const LibrarySearch& search);

/// The real path of the first of `names` in the first of `folders` that has one.
[[nodiscard]] std::optional<std::filesystem::path> library_in(const std::vector<std::filesystem::path>& folders,
                                                              const std::vector<std::string>& names);

/// Those in which the loader looks last.
[[nodiscard]] std::vector<std::filesystem::path> system_library_folders();

/// The file of the running executable, and of the module that holds kiln's code.
[[nodiscard]] std::filesystem::path executable_path();
[[nodiscard]] std::filesystem::path own_module_path();

} // namespace kiln
