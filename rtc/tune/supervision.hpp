#pragma once

#include <kiln/tune.hpp>

// What passes between `kiln tune -- APP` and the library call inside APP: variables one way, files the other.
namespace kiln::tuning {

/// This process's, if MPI or Slurm has started it.
[[nodiscard]] std::optional<std::string> rank();

/// The command's flags, which win over the application's options.
struct SupervisorOptions {
  std::filesystem::path folder{}; ///< Private to this command. Empty: there is no supervisor.
  std::optional<std::uint64_t> evaluations{};
  std::optional<std::uint64_t> milliseconds{};
  std::optional<std::uint64_t> seed{};
  std::optional<TuneStrategy> strategy{};
  std::filesystem::path output{};
  std::filesystem::path report{};
  std::filesystem::path journal{};
  bool flush_cache = false;
  std::string tolerance{};

  /// As NAME=VALUE, for the application's environment. Writes the rest into `folder`.
  [[nodiscard]] std::string send() const;
  [[nodiscard]] static SupervisorOptions received();
  void apply(TuneOptions& options) const;

  /// Whether the command chose this journal, and not the application.
  [[nodiscard]] bool has_chosen(const std::filesystem::path& used) const {
    return !folder.empty() && (used == journal || used.parent_path() == folder / "journal");
  }
  /// How often this rank has begun a search of this name since the application was last started.
  [[nodiscard]] int count_search(const std::string& name) const;

  /// The JSON of the last search that ended.
  [[nodiscard]] std::filesystem::path result_file() const { return folder / "result.json"; }
};

/// What a process is running at the moment.
struct Activity {
  std::string what{};                   ///< Empty: no kernel.
  std::filesystem::path failure_file{}; ///< Where to record that it crashed or hung. Empty for the current values.
  double allowed_seconds = 0;           ///< 0 if there is no telling.
  double clock = 0;                     ///< The search's, when it began.

  friend bool operator==(const Activity&, const Activity&) = default;
};

/// Does nothing without a supervisor.
void announce(const SupervisorOptions& supervisor, const Activity& activity);
/// One for each process that has announced anything since `forget_activities`.
[[nodiscard]] std::vector<Activity> activities(const SupervisorOptions& supervisor);
void forget_activities(const SupervisorOptions& supervisor);

} // namespace kiln::tuning
