#pragma once

#include "rtc/application/application.hpp"
#include "src/params/document.hpp"
#include "src/support/digest.hpp"

namespace kiln::rtc::application {

/// The files that give an application its values: overrides, and at most one defaults file, which names the
/// application.
class Configuration {
public:
  /// Takes the bytes of one that has been read, since it may be a pipe. Throws InputError.
  void add(const std::filesystem::path& file, std::string_view bytes);

  /// Takes the defaults file that the application was built with. Throws InputError if `add` was given another.
  void hold(const std::filesystem::path& file, std::string_view bytes);

  /// What the defaults file names; empty if there is none.
  [[nodiscard]] std::filesystem::path application() const;
  /// Of the files' names and content.
  [[nodiscard]] const Digest& digest() const { return digest_; }
  /// Each word in their keys and strings. No other kernel can matter to them.
  [[nodiscard]] std::set<std::string> words() const;
  /// The kernels that they give values, and the first place that does, but for the entries of defaults that are held.
  [[nodiscard]] std::map<std::string, Location> kernels() const;

  // Both throw InputError.
  [[nodiscard]] Program program(std::shared_ptr<const Files> files) const;
  [[nodiscard]] Settings settings(const Program& program, const Target& target) const;

private:
  struct File {
    std::filesystem::path path;
    params::Document document;
  };

  std::optional<File> defaults_;
  bool is_held_ = false;
  std::vector<File> overrides_;
  Digest digest_;
};

} // namespace kiln::rtc::application
