#pragma once

#include "rtc/application/configuration.hpp"
#include "rtc/recompile/record.hpp"

namespace kiln::rtc::recompile {

/// An application's files, with the defaults and the sources that `kiln compile` has put into them, if any.
class Sources final : public application::Files {
public:
  struct Defaults {
    std::string name{};
    std::string text{};
  };

  /// `known` are the defaults of the files that the process has loaded earlier. Throws InputError.
  Sources(const std::vector<std::filesystem::path>& paths, Defaults known);
  explicit Sources(const std::vector<std::filesystem::path>& paths) : Sources(paths, {}) {}

  /// The text is empty if it holds none.
  [[nodiscard]] const Defaults& defaults() const { return defaults_; }
  /// Whether `kiln compile` has built any of these files' own sources.
  [[nodiscard]] bool has_records() const { return !held_.empty(); }

  [[nodiscard]] Target compiled_for(const Target& gpu) const override;
  [[nodiscard]] std::vector<ChangedSource> changed_sources(const Settings& settings) const override;

private:
  struct Held {
    Record record;
    std::size_t file;
  };
  /// By the file, and the digest of their IR.
  using Units = std::map<std::pair<std::size_t, Digest>, std::vector<ChangedSource::Unit>>;

  void add_records(const std::filesystem::path& path, std::size_t index);
  [[nodiscard]] const Units& units_for(const Target& gpu) const;
  /// The one whose device code the GPU runs; null if there is none.
  [[nodiscard]] const Record::Version* version_for(const Held& held, const Target& gpu) const;
  [[nodiscard]] ChangedSource changed(const Held& held, const Record::Version& version, const Settings& settings,
                                      const std::vector<std::string>& values) const;

  Defaults defaults_;
  Pieces pieces_;
  std::vector<Held> held_;
  mutable std::mutex units_mutex_;
  mutable std::map<std::string, Units> units_; ///< By target.
};

} // namespace kiln::rtc::recompile
