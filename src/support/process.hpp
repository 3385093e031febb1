#pragma once

#include "src/support/system.hpp"

#include <sys/types.h>

#include <string>
#include <vector>

namespace kiln {

struct Invocation {
  std::vector<std::string> arguments{};   ///< The first is the executable's path: no shell, no search.
  std::vector<std::string> environment{}; ///< All of it, as NAME=VALUE.
  std::string directory{};                ///< Empty: this process's.
  bool own_group = false;                 ///< Out of reach of the terminal's signals, and killed as one.
  std::chrono::milliseconds time_limit{}; ///< After which `run` kills it. 0: none.

  /// Puts NAME=VALUE into the environment, in place of any earlier value.
  void set(const std::string& variable);
};

/// A spawned process, with default signal handling. Killed and reaped when this object goes.
class Child {
public:
  /// `descriptors` become its 0, 1, 2..., with -1 for /dev/null; it gets no others. Throws UnavailableError.
  Child(const Invocation& command, const std::vector<int>& descriptors);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] bool has_ended() const noexcept;
  void kill() const noexcept;
  /// Reaps it, and gives its wait status; nothing if the application ignores SIGCHLD or has reaped it.
  std::optional<int> wait() noexcept;

private:
  pid_t pid_ = 0;
  bool own_group_;
  std::optional<int> status_;
};

struct Finished {
  int status = 0;       ///< A wait status.
  std::string output{}; ///< Standard output and error together.
};

[[nodiscard]] Finished run(const Invocation& command);

/// "exit code 1", "signal 11 (Segmentation fault)".
[[nodiscard]] std::string describe_status(int status);

/// All of this process's variables, as NAME=VALUE.
[[nodiscard]] std::vector<std::string> whole_environment();
/// The few variables that a compiler may see. None of them adds a flag or a header folder.
[[nodiscard]] std::vector<std::string> compiler_environment();

} // namespace kiln
