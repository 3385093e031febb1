#pragma once

#include "rtc/backend/job.hpp"

#include <chrono>

// What a compiler read from outside the job, for the cache's key.
namespace kiln::rtc {

/// Without it g++ lists a system header by its real path, and a link that is pointed elsewhere would go unseen.
constexpr const char* keep_links_flag = "-fno-canonical-system-headers";

/// What g++ and clang print under `-v`, and the rest of their log.
struct VerboseLog {
  explicit VerboseLog(std::string_view log);

  std::string diagnostics{};
  std::vector<std::string> folders{};         ///< Absolute, in the order of the search.
  std::vector<std::string> missing_folders{}; ///< They would be searched if they existed.
  std::vector<std::string> command{};         ///< Of the compiler proper: cc1plus, or `clang -cc1`.
};

/// Made just before the compiler runs.
class Inputs {
public:
  explicit Inputs(const Job& job) : job_(job) {}

  /// Fills `dependencies`, `absent` and `asked` from the Makefile rule that `-MD` wrote, which a failed compile may
  /// lack. Only the headers below `askers` may be served from the program's folders.
  void note(const VerboseLog& log, const std::optional<std::string>& rule, const std::vector<std::string>& askers,
            Output& output) const;

private:
  const Job& job_;
  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
};

/// Fills `dependencies`, `absent` and `library` from all that the job may read in these folders, for a compiler that
/// cannot say what it read.
void note_outside(const Job& job, std::vector<std::string> folders, Output& output);

/// `Output::asked` for such a compiler.
[[nodiscard]] std::string asked_in(const Job& job, std::vector<std::string> folders);

} // namespace kiln::rtc
