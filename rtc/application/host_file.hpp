#pragma once

#include "rtc/application/module.hpp"

#include <filesystem>

// An executable, a shared library or an object.
namespace kiln::rtc::application {

struct Embedded {
  std::vector<Module> modules{};
  std::vector<std::string> unread{}; ///< For each part in a form that kiln does not know, why, and the remedy.
};

/// Views into the file's bytes. Throws Error if they are no ELF file.
[[nodiscard]] Embedded modules_in(std::string_view file);

/// Says that a module is in a form that kiln does not know.
[[nodiscard]] std::string unknown_form(Backend backend, const Error& cause);

/// Whether the loader binds a symbol of this name in the file, or one whose name ends so.
[[nodiscard]] bool has_dynamic_symbol(const std::filesystem::path& file, const std::string& symbol);
/// Whether it was linked with kiln::attach.
[[nodiscard]] bool is_attached(const std::filesystem::path& file);
/// Whether it calls a shared runtime, as `kiln run` needs.
[[nodiscard]] bool has_shared_runtime(const std::filesystem::path& file);

struct Libraries {
  std::vector<std::filesystem::path> attached{};
  std::vector<std::string> missing{};
};

/// Those that a file needs, as the loader would find them here.
[[nodiscard]] Libraries libraries_of(const std::filesystem::path& file);

} // namespace kiln::rtc::application
