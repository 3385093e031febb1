#pragma once

#include "rtc/recompile/object.hpp"

#include <functional>

namespace kiln::rtc::recompile {

/// A source and its headers in a temporary folder, laid out as they were when the application was built.
class Replica {
public:
  using Texts = std::function<std::string(const Digest&)>;

  /// The record must outlive it.
  Replica(const Record& record, Texts texts, Toolchain compiler, std::chrono::milliseconds time_limit);

  enum class Purpose {
    to_run,     ///< As the application was built.
    to_compare, ///< Only its host code counts, which has as little else as possible in it.
    for_lines,  ///< Likewise, but without optimisation and with a table of lines.
  };

  /// With these values on both sides, and device code for `target`. Throws Failure.
  [[nodiscard]] Object compile(const Settings& values, const std::string& target, Purpose purpose) const;
  /// One more, for another thread.
  [[nodiscard]] Replica twin() const { return {record_, texts_, compiler_, time_limit_}; }
  /// What objdump says of an object; empty if there is no objdump.
  [[nodiscard]] std::string disassemble(const Object& object) const;
  /// As it would be had the compiler run in the application's own folders.
  [[nodiscard]] std::string as_built(const std::string& text) const;

  [[nodiscard]] const Record& record() const { return record_; }
  [[nodiscard]] std::string text_of(const Record::File& file) const { return texts_(file.text); }
  [[nodiscard]] const Toolchain& compiler() const { return compiler_; }

private:
  /// Throws Error for a path that would lead out of the folder.
  [[nodiscard]] std::filesystem::path place_of(const std::string& path) const;
  [[nodiscard]] std::string with_quoted_paths_moved(std::string text) const;
  [[nodiscard]] std::string with_paths_moved(const std::string& flag) const;
  [[nodiscard]] Finished run(Arguments arguments) const;

  const Record& record_;
  Texts texts_;
  Toolchain compiler_;
  std::chrono::milliseconds time_limit_;
  TemporaryDirectory folder_;
  std::string root_;
  std::set<std::string, std::less<>> paths_; ///< Of the files and the include folders, in normal form.
};

} // namespace kiln::rtc::recompile
