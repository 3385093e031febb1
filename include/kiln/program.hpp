#pragma once

#include <kiln/error.hpp>
#include <kiln/target.hpp>

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

namespace detail {
struct ProgramData;

/// What `kiln_add_program` writes into an application. Entries with one `identity` are one file.
struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
  int identity;
};
} // namespace detail

/// A defaults file and the sources that it names. Immutable, cheap to copy, usable from any thread.
class KILN_API Program {
public:
  /// Sources are read when they are compiled, so an edit shows in the next compile. Throws InputError.
  [[nodiscard]] static Program from_file(const std::filesystem::path& defaults);
  /// As if `json` were stored at `path`, which names it in errors and anchors its relative paths.
  [[nodiscard]] static Program from_text(std::string_view json, const std::filesystem::path& path);

  /// The same, with sources and headers in memory, by their paths relative to the defaults. They hide those on disk.
  [[nodiscard]] static Program from_memory(std::string_view json, const std::map<std::string, std::string>& files,
                                           const std::filesystem::path& path = "defaults.json");

  [[nodiscard]] const std::string& name() const noexcept;
  /// In the order of the file.
  [[nodiscard]] std::vector<std::string> kernels() const;
  /// The file's `selftest.targets`.
  [[nodiscard]] std::vector<Target> selftest_targets() const;

private:
  friend struct detail::Access;
  explicit Program(std::shared_ptr<const detail::ProgramData> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const detail::ProgramData> impl_;
};

namespace detail {
/// The views must outlive the program. `defaults_path` only names the file in messages. `uses` has the folders and
/// macros of CMake targets, and `folder` anchors relative `system_include_dirs`.
[[nodiscard]] KILN_API Program embedded_program(std::string_view defaults_path, std::string_view defaults,
                                                std::span<const EmbeddedFile> files, std::string_view bundle,
                                                std::string_view uses = {}, std::string_view folder = {});
} // namespace detail

} // namespace kiln
