#include "rtc/cache/libraries.hpp"

#include "src/source/system_headers.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc::cache {
namespace {

Snapshot files_named(const std::string& name, const std::vector<std::string>& folders) {
  std::vector<std::string> paths;
  std::error_code ignored;
  for (const std::string& folder : folders)
    if (std::string path = folder + '/' + name; std::filesystem::is_regular_file(path, ignored))
      paths.push_back(std::move(path));
  return Snapshot::of_files(paths);
}

} // namespace

LibraryReads::LibraryReads(const SourceSet& source, bool compiler_lists_them, bool has_computed_includes)
    : folders_(source.system_dirs) {
  if (folders_.empty() || compiler_lists_them) return;
  source::SystemHeaders headers(folders_);
  headers.read_text(macros_in(source.codegen.options), true);
  for (const SourceFile& file : source.headers) headers.read_text(file.text, true);
  headers.read_text(source.text, true);
  if (has_computed_includes || headers.may_miss_some()) reached_ = Snapshot::of_folders(folders_).paths();

  const auto is_stray = [&](const std::string& path) {
    return std::ranges::none_of(folders_, [&](const std::string& folder) {
      return path.starts_with(folder + '/') && !has(path.substr(folder.size()) + '/', "/../");
    });
  };
  for (const auto& [path, was_asked_about] : headers.found()) {
    reached_.push_back(path);
    if (is_stray(path)) strays_.headers.push_back(path);
  }
  std::ranges::copy_if(headers.absent(), std::back_inserter(strays_.absent), is_stray);
}

std::optional<std::string> LibraryReads::stat_signature_of_strays() const {
  if (strays_.headers.empty() && strays_.absent.empty()) return "";
  const Snapshot found = Snapshot::of_files(strays_.headers);
  if (!found.settled()) return std::nullopt;
  return found.stat_signature().hex();
}

std::vector<source::LibraryHeader> LibraryReads::complete(Inputs& inputs) const {
  std::ranges::copy(strays_.headers, std::back_inserter(inputs.headers));
  std::ranges::copy(strays_.absent, std::back_inserter(inputs.absent));
  std::set<std::string> names;
  for (const std::vector<std::string>* paths : {&reached_, &std::as_const(inputs.headers)})
    for (const std::string& path : *paths)
      for (const std::string& folder : folders_)
        if (path.starts_with(folder + '/')) names.insert(path.substr(folder.size() + 1));

  std::vector<source::LibraryHeader> headers;
  for (const std::string& name : names) {
    std::string digest = library_digest(name, folders_);
    // There is no telling which version the compiler read, so no version is to match.
    if (files_named(name, folders_).changed_after(start_)) digest = "changed";
    if (!digest.empty()) headers.push_back({name, std::move(digest)});
  }
  return headers;
}

std::string library_digest(const std::string& name, const std::vector<std::string>& folders) {
  const Snapshot files = files_named(name, folders);
  return files.paths().empty() ? "" : files.hash_content().hex();
}

} // namespace kiln::rtc::cache
