#pragma once

#include <kiln/options.hpp>
#include <kiln/runtime.hpp>

#include <cstdio>
#include <map>

namespace kiln {

enum class TuneStrategy {
  model, ///< Learns from each time where to look next.
  random,
  exhaustive,
};

/// The application's work. Each function gets the module of one candidate. An exception counts against that
/// candidate, except for CancelledError and UnavailableError, which end the search.
struct TuneStep {
  /// Queues the work to be timed on `TuneOptions::stream`.
  std::function<void(const Module&)> run{};
  /// Optional. Restores the inputs and wipes the outputs, before each run. It is not timed.
  std::function<void(const Module&)> reset{};
  /// Optional. Whether the outputs of the run that has just ended are right. Without it, a candidate has to leave
  /// the memory that its launches can write bit for bit as the current values do.
  std::function<bool(const Module&)> check{};
  /// Optional. What to minimise in place of the time, such as the energy of the run that has just ended: a number
  /// above 0. The device is idle when that run starts. Every `milliseconds` of the results is then this figure.
  std::function<double(const Module&, double milliseconds)> figure{};
};

enum class TuneOutcome {
  timed,
  abandoned, ///< So slow that its timing was cut short.
  duplicate, ///< The machine code and launch of an earlier candidate, whose time it shares.
  compile_failed,
  launch_failed,
  wrong_output,
  crashed, ///< It ended the process, or left the device unusable.
  hung,
};

[[nodiscard]] KILN_API std::string_view name_of(TuneOutcome outcome) noexcept;

/// One candidate, and what became of it.
struct TuneTrial {
  std::map<std::string, Value> values{};
  TuneOutcome outcome = TuneOutcome::timed;
  std::optional<double> milliseconds{}; ///< Empty if it failed.
  std::string message{};                ///< Why it failed.
};

struct TuneProgress {
  std::size_t evaluations = 0;
  std::size_t failures = 0;
  double fraction = 0; ///< Of the budget; 1 only in the last call.
  double current_milliseconds = 0;
  double best_milliseconds = 0;
  std::string objective{}; ///< Empty if those are times.
};

struct TuneOptions {
  /// What varies: these kernels' own parameters, and these parameters; if both are empty, everything.
  /// Only parameters with `"tune": true` ever do.
  std::vector<std::string> kernels{};
  std::vector<std::string> parameters{};
  /// Those that the step reads on the host. Candidates that differ in one are both timed, even with the same code.
  std::vector<std::string> host_parameters{};

  /// The search ends when either is spent, over all ranks and restarts. 0 is no limit; both 0 is 200 evaluations,
  /// or for `exhaustive` the whole space.
  std::size_t evaluations = 0;
  std::chrono::milliseconds time{};
  TuneStrategy strategy = TuneStrategy::model;
  std::uint64_t seed = 0;
  /// A winner must be faster than the current values by this share.
  double min_gain = 0.02;

  /// The override file that the winner is merged into. It exists afterwards, also if nothing wins.
  std::filesystem::path output{};
  /// The `targets` section for it. Empty: the target's architecture.
  std::string selector{};
  /// An HTML file.
  std::filesystem::path report{};
  /// A folder that makes the search resumable, and that ranks share it through. `kiln tune` supplies one.
  std::filesystem::path journal{};

  StreamRef stream{};
  /// For every candidate. Its `on_notice` gets the tuner's notices too.
  CompileOptions compile{};
  std::function<void(const TuneProgress&)> on_progress{};
  /// Names the step's `figure` in reports, and keeps its journal apart from another figure's. Empty: "figure".
  std::string objective{};
  /// Overwrites the device's last-level cache after each reset, so that no run finds its inputs there.
  bool flush_cache = false;
};

struct KILN_API TuneResult {
  /// With the winner's values; as they were given if nothing beat them.
  Settings settings;
  bool improved = false;
  std::map<std::string, Value> best{};
  /// Both from the final, in which they ran in turn.
  double current_milliseconds = 0;
  double best_milliseconds = 0;
  /// In the order in which they were proposed, the current values first.
  std::vector<TuneTrial> trials{};
  /// The override file, if values or their record were written into it.
  std::filesystem::path output{};
  std::string objective{}; ///< Empty if the step has no `figure`.
  /// Legal points were so rare that the search stopped looking for more.
  bool gave_up = false;

  [[nodiscard]] double gain() const noexcept { return current_milliseconds / best_milliseconds; }
  /// A few lines for a person, with no final line end.
  [[nodiscard]] std::string text() const;
};

/// Searches for the values that make `step` fastest on this device.
///
/// Throws InputError if nothing can vary, and whatever the current values cause: they must compile, run and pass
/// the check. Throws DeviceError if a candidate leaves the device unusable; the journal has it by then, so a new
/// process carries on.
[[nodiscard]] KILN_API TuneResult tune(const Device& device, const Settings& settings, const TuneStep& step,
                                       const TuneOptions& options = {});

/// An `on_progress` that keeps one line of a terminal up to date. On other streams it prints at each tenth.
[[nodiscard]] KILN_API std::function<void(const TuneProgress&)> progress_printer(std::FILE* stream);

} // namespace kiln
