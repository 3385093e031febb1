#pragma once

#include "tools/launcher/launcher.hpp"
#include "tools/launcher/questions.hpp"

namespace kiln::launcher {

/// The defaults file of a build. Its functions throw InputError.
class Defaults {
public:
  explicit Defaults(const Request& request);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const std::string& text() const { return params::sources_of(program_).text; }
  /// For each of a source's targets. If it has none, for each GPU that the application may be built for, of which the
  /// first is enough unless `reads` has a value that depends on the target.
  [[nodiscard]] std::vector<Settings> for_targets(const std::vector<Target>& targets,
                                                  const std::vector<std::string>& reads = {}) const;
  /// Writes the headers for a source into a folder below `parent`, and gives its path.
  [[nodiscard]] std::string write_headers(const std::filesystem::path& parent, const Targets& targets,
                                          const std::string& source) const;

private:
  /// Those of the known GPUs that a selector matches, and on which the defaults are legal.
  [[nodiscard]] std::vector<Settings> for_known_gpus(const std::vector<std::string>& selectors, std::size_t most) const;

  Program program_;
  std::vector<std::string> selectors_;
};

} // namespace kiln::launcher
