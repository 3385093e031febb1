#pragma once

#include "rtc/tune/subject.hpp"
#include "rtc/tune/supervision.hpp"
#include "rtc/tune/trial_log.hpp"

#include <deque>
#include <set>

namespace kiln::tuning {

/// The current values do not pass the check.
struct CurrentValuesFail : Error {
  CurrentValuesFail(const std::string& message, std::string why) : Error(message), cause(std::move(why)) {}

  std::string cause;
};

/// One process's part in a search: it compiles ahead, measures, and may hold the final.
class Session {
public:
  /// Runs the current values, and throws if they fail. The arguments must outlive it.
  Session(Subject& subject, const SettingsSpace& parameters, const TuneOptions& options,
          const SupervisorOptions& supervisor, const std::filesystem::path& journal, bool has_own_check = false);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Until the search has a verdict, from this process or another. Throws DeviceError if only a new process can go on.
  [[nodiscard]] TuneResult run();
  [[nodiscard]] const Point& winner() const { return point_of(log_.verdict()->winner); }

private:
  struct Contender {
    std::size_t entry;
    std::unique_ptr<Contestant> code;
    bool is_warm = false;
    std::vector<double> times{};
  };

  [[nodiscard]] const Point& point_of(std::size_t entry) const { return log_.point_of(entry); }
  [[nodiscard]] Contender contender_for(std::size_t entry) { return {entry, subject_.start(point_of(entry))}; }
  [[nodiscard]] std::chrono::seconds longest_silence() const;
  void time_current();
  /// False if the winner of an earlier process's final has another output.
  [[nodiscard]] bool confirm(std::size_t winner);
  void compile_ahead();
  void wait_for(Contestant& code, bool to_the_end) const;
  [[nodiscard]] Contender take_next();
  void evaluate(const Contender& candidate);
  /// Runs a candidate's kernels under watch. A failure is recorded in `failure_file`, and gives false.
  bool attempt(std::size_t entry, const std::filesystem::path& failure_file,
               const std::function<Measurement()>& action);
  void race(std::vector<Contender>& field, std::size_t rounds);
  void hold_final(std::size_t entry);
  void report_progress(bool ended);

  Subject& subject_;
  const SettingsSpace& parameters_;
  const TuneOptions& options_;
  const SupervisorOptions& supervisor_;
  TrialLog log_;
  Pace pace_;
  std::set<std::size_t> confirmed_;
  double current_milliseconds_ = 0;
  double current_seconds_ = 0; ///< For loading, checking and timing the current values.
  std::deque<Contender> queue_;
  std::size_t reported_ = 0;
};

} // namespace kiln::tuning
