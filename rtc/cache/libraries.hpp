#pragma once

#include "rtc/cache/snapshot.hpp"
#include "rtc/toolchain/products.hpp"
#include "rtc/toolchain/source_set.hpp"

// What a source reads through `system_include_dirs`.
namespace kiln::rtc::cache {

/// Made just before the compiler runs.
class LibraryReads {
public:
  /// NVRTC and hiprtc cannot say what they read, so for them it follows the includes under every branch.
  LibraryReads(const SourceSet& source, bool compiler_lists_them, bool has_computed_includes);

  /// Of the files that it reaches from the folders by `..` or a full path, which no key covers. Empty if there are
  /// none; nothing if one has only just changed.
  [[nodiscard]] std::optional<std::string> stat_signature_of_strays() const;
  /// Adds those files to a product's inputs, and gives all the libraries' headers that it was made from.
  [[nodiscard]] std::vector<source::LibraryHeader> complete(Inputs& inputs) const;

private:
  std::vector<std::string> folders_;
  std::vector<std::string> reached_;
  Inputs strays_;
  FileTime start_ = std::chrono::system_clock::now();
};

/// Of the files of that name in these folders, wherever the folders lie. Empty if there is none.
[[nodiscard]] std::string library_digest(const std::string& name, const std::vector<std::string>& folders);

} // namespace kiln::rtc::cache
