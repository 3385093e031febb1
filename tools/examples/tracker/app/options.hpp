#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace tracker {

struct Options {
  std::string target; ///< Empty: a GPU if there is one, else the CPU.
  std::vector<std::string> configs;
  std::vector<std::string> assignments;
  int hits = 0; ///< 0: a full event on a GPU, a small one on the CPU.
  std::uint64_t seed = 1;
  int repeats = 3;
  std::string cache;
  bool no_cache = false;
  int jobs = 0;
  bool json = false;

  bool tune = false;
  int tune_seconds = 40;
  std::size_t tune_budget = 0; ///< Evaluations, in place of the time.
  std::string tune_output = "tracker.tuned.json";
  std::string tune_report;
  std::string tune_journal;
};

/// The options, or the exit code once the help or a usage error has been printed.
[[nodiscard]] std::variant<Options, int> parse_options(int argc, const char* const* argv);

} // namespace tracker
