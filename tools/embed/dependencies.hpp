#pragma once

#include <filesystem>
#include <set>

namespace kiln::embedding {

/// What a build system has to watch so that it notices every change in what a path leads to.
class Dependencies {
public:
  /// `home` is the project's folder, and `out` the one that is written.
  Dependencies(const std::filesystem::path& home, const std::filesystem::path& out);

  /// An absolute path, which need not exist.
  void add(const std::filesystem::path& path);
  /// As a Makefile has it. It may make links beside the target.
  [[nodiscard]] std::string rule_for(const std::filesystem::path& target) const;

private:
  void watch(const std::filesystem::path& real);

  std::filesystem::path home_;
  std::filesystem::path out_;
  std::set<std::filesystem::path> watched_;
};

} // namespace kiln::embedding
