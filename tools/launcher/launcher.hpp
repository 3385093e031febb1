#pragma once

#include <string>
#include <vector>

namespace kiln::launcher {

struct Request {
  std::string defaults{};
  /// Selectors for the GPUs that the application is built for. A source with no device code cannot tell.
  std::vector<std::string> targets{};
  std::vector<std::string> command{};
  std::vector<std::string> link_flags{}; ///< Those of kiln::attach, for a command that links.
  /// A folder that gets the headers too. The command names it with -I, so that editors find it, but no compile reads
  /// it.
  std::string copy_for_editors{};
};

/// Runs a compiler's command so that its sources get the defaults, and their objects hold what it takes to compile them
/// again. Gives its exit code. Throws InputError.
[[nodiscard]] int launch(const Request& request);

} // namespace kiln::launcher
