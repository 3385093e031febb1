#include "rtc/selftest/sweep/sweep.hpp"

#include "rtc/selftest/findings/outcome.hpp"
#include "rtc/selftest/sweep/advice.hpp"

#include <algorithm>
#include <deque>

namespace kiln::selftest {
namespace {

class Sweep {
public:
  Sweep(const Compiler& compiler, const Image& base, const std::string& target, const Options& options,
        Findings& findings)
      : compiler_(compiler), base_(base.settings()), target_(target), options_(options), findings_(findings) {
    for (const CompiledKernel& kernel : base.kernels()) kernels_.push_back(kernel.name);
  }

  SweepResult run() {
    build(plan_singles(base_));
    // A value that fails alone would hide what else is wrong with a combination.
    build(plan_combinations(base_, options_.combinations, options_.seed, failing_alone_));
    return result_;
  }

private:
  void build(const Plan& plan) {
    constexpr std::size_t ahead = 64; // Enough to keep the workers busy, without holding every image at once.
    result_.skipped += plan.skipped;
    std::deque<Compilation> running;
    std::size_t started = 0;
    std::vector<Trial> failed;
    for (std::size_t done = 0; done < plan.trials.size(); ++done) {
      if (options_.on_step) options_.on_step({"sweep", target_, done, plan.trials.size()});
      for (; started < std::min(plan.trials.size(), done + ahead); ++started)
        running.push_back(compiler_.start(*applied(base_, plan.trials[started]), kernels_));
      const Trial& trial = plan.trials[done];
      const auto& errors = errors_[text_of(trial)] = outcome_of(running.front()).errors;
      running.pop_front();
      ++(errors.empty() ? result_.built : result_.failed);
      if (!errors.empty()) failed.push_back(trial);
    }
    for (const Trial& trial : failed) report(trial);
  }

  std::optional<bool> fails(const Trial& trial) {
    auto known = errors_.find(text_of(trial));
    if (known == errors_.end()) {
      const std::optional<Settings> settings = applied(base_, trial);
      if (!settings) return std::nullopt;
      known = errors_.emplace(text_of(trial), outcome_of(compiler_.start(*settings, kernels_)).errors).first;
    }
    return !known->second.empty();
  }

  void report(const Trial& failed) {
    const Fails tried = [this](const Trial& trial) { return fails(trial); };
    const Trial trial = narrowed(failed, tried);
    if (trial.size() == 1) failing_alone_.push_back(trial.front());
    const std::string setting = text_of(trial);
    const std::vector<Diagnostic>& errors = errors_.at(setting);

    const auto error = std::ranges::find(errors, Level::error, &Diagnostic::level);
    Finding finding = finding_from(error == errors.end() ? errors.front() : *error, target_);
    finding.message = "with " + setting + ": " + finding.message;
    for (const Diagnostic& other : errors)
      for (const std::string& kernel : other.kernels)
        if (std::ranges::count(finding.kernels, kernel) == 0) finding.kernels.push_back(kernel);
    finding.notes.push_back({.message = advice_for(base_, trial, tried)});
    findings_.add(rules::sweep, setting, std::move(finding));
  }

  const Compiler& compiler_;
  const Settings& base_;
  const std::string& target_;
  const Options& options_;
  Findings& findings_;
  std::vector<std::string> kernels_;
  std::map<std::string, std::vector<Diagnostic>> errors_; // Of each trial so far, by its text.
  std::vector<Assignment> failing_alone_;
  SweepResult result_;
};

} // namespace

SweepResult sweep(const Compiler& compiler, const Image& base, const std::string& target, const Options& options,
                  Findings& findings) {
  return Sweep(compiler, base, target, options, findings).run();
}

} // namespace kiln::selftest
