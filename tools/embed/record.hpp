#pragma once

#include "src/support/system.hpp"

#include <set>
#include <vector>

namespace kiln::embedding {

/// The paths that an embedded program was made from, and how `stat` saw them. Make and Ninja ask only whether a file is
/// newer than their output, which one from `cp -p`, `rsync -t` or an archive is not. So each build asks this record.
class Record {
public:
  /// Made before anything is read.
  Record(std::filesystem::path file, std::string arguments);

  /// Whether the stored record is of these arguments, and every path in it is as it was.
  [[nodiscard]] bool is_current() const;
  /// A path that need not exist.
  void add(const std::filesystem::path& path) { inputs_.insert(path); }
  void store(const std::vector<std::string>& outputs) const;

private:
  [[nodiscard]] std::string stat_signature_of(const std::vector<std::string>& paths) const;

  std::filesystem::path file_;
  std::string arguments_;
  std::set<std::string> inputs_;
  FileTime start_ = std::chrono::system_clock::now();
};

} // namespace kiln::embedding
