#pragma once

#include "rtc/load/module_data.hpp"
#include "rtc/tune/conditions.hpp"
#include "rtc/tune/ledger.hpp"
#include "rtc/tune/supervision.hpp"

#include <kiln/compile.hpp>

#include <deque>
#include <set>

namespace kiln::tuning {

/// One process's part in a search: it compiles ahead, measures, and may hold the final.
class Session {
public:
  /// Runs the current values, and throws if they fail. The arguments must outlive it.
  Session(const Device& device, const ParameterSpace& parameters, const TuneStep& step, const TuneOptions& options,
          const Orders& orders);

  /// Until the search has a verdict, from this process or another.
  [[nodiscard]] TuneResult run();

  [[nodiscard]] const Conditions& conditions() const { return conditions_; }

private:
  struct Queued {
    std::size_t entry;
    Compilation compilation;
  };
  struct Contender {
    std::size_t entry;
    Image image;
    std::optional<Module> module{};
    std::vector<double> times{};
  };

  [[nodiscard]] std::filesystem::path journal_folder();
  [[nodiscard]] const Point& point_of(std::size_t entry) const { return ledger_.point_of(entry); }
  [[nodiscard]] std::string fingerprint_of(const Image& image) const;
  [[nodiscard]] std::chrono::seconds longest_silence() const;
  [[nodiscard]] Module load(const Image& image) const;
  /// Throws InputError unless the candidates can be compared with the current values, or differ only in bounds.
  void learn_output();
  void time_current();
  /// False if the winner of an earlier process's final has another output.
  [[nodiscard]] bool confirm(std::size_t winner);
  void compile_ahead();
  void wait_for(const Compilation& compilation) const;
  [[nodiscard]] Queued take_next();
  void evaluate(const Queued& queued);
  /// Runs a candidate's kernels under watch. A failure is recorded in `failure_file`, and gives false.
  bool attempt(std::size_t entry, const std::filesystem::path& failure_file,
               const std::function<Measurement()>& action);
  void race(std::vector<Contender>& field, std::size_t rounds);
  void hold_final(std::size_t entry);
  void report_progress(bool ended);

  const Device& device_;
  const ParameterSpace& parameters_;
  const TuneOptions& options_;
  const Orders& orders_;
  std::vector<detail::Write> variables_; ///< Each candidate starts with these.
  mutable std::set<std::string> warned_;
  Compiler compiler_;
  Image current_image_;
  Conditions conditions_;
  std::optional<TemporaryDirectory> scratch_;
  Ledger ledger_;
  Stopwatch stopwatch_;
  std::unique_ptr<OutputCheck> output_; ///< Null if the step has a check, or nothing can be compared.
  std::set<std::size_t> confirmed_;
  double current_milliseconds_ = 0;
  double current_seconds_ = 0; ///< For loading, checking and timing the current values.
  std::deque<Queued> queue_;
  std::size_t reported_ = 0;
};

} // namespace kiln::tuning
