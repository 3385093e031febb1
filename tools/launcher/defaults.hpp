#pragma once

#include "tools/launcher/launcher.hpp"
#include "tools/launcher/probe_compiles.hpp"

namespace kiln::launcher {

/// The defaults file of a build. Its functions throw InputError.
class Defaults {
public:
  Defaults(const Request& request, std::vector<std::string> selectors);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const std::string& text() const { return params::sources_of(program_).text; }
  /// For each of a source's targets. If it has none, for each GPU that the application may be built for, of which the
  /// first is enough unless `reads` has a value that depends on the target.
  [[nodiscard]] std::vector<Settings> for_targets(const std::vector<Target>& targets,
                                                  const std::vector<std::string>& reads = {}) const;
  /// The GPUs on which a recorded source would run with other values than their defaults.
  [[nodiscard]] std::vector<Target> targets_not_served(const Record& record, bool has_targets) const;
  /// Writes the headers for a source into a folder below `parent`, and gives its path.
  [[nodiscard]] std::string write_headers(const std::filesystem::path& parent, const Targets& targets,
                                          const std::string& source) const;

private:
  [[nodiscard]] bool depends_on_the_target(const std::vector<std::string>& keys) const;
  /// Those of the known GPUs that a selector matches, and on which the defaults are legal.
  [[nodiscard]] std::vector<Settings> for_known_gpus(const std::vector<std::string>& selectors, std::size_t most) const;

  Program program_;
  std::vector<std::string> selectors_;
  std::string copy_for_editors_;
};

} // namespace kiln::launcher
