#pragma once

#include "rtc/attach_tuning/tuner/tuned_application.hpp"
#include "rtc/attach_tuning/tuner/variant_space.hpp"
#include "rtc/build/build.hpp"
#include "rtc/tune/subject.hpp"

namespace kiln::rtc::attach {

/// An agent that holds a launch back.
class HeldAgent {
public:
  HeldAgent(const Channel& channel, const Runs& runs) : channel_(channel), runs_(runs) {}

  /// Throws Error with what it says, or if it gives no answer in time. 0 seconds is no limit.
  Answer ask(const ReplayRequest& request, double most_seconds);
  /// `crashed` or `hung` if its application cannot go on.
  [[nodiscard]] std::optional<TuneOutcome> fate() const { return fate_; }

private:
  const Channel& channel_;
  const Runs& runs_;
  std::optional<TuneOutcome> fate_;
};

/// Compiles a candidate for the kernel. `settings` give it one variant. Throws Error.
[[nodiscard]] Binary compile_candidate(detail::Build& build, const TunedApplication& application,
                                       const TunedApplication::Place& place, const Settings& settings,
                                       CandidateKind kind = CandidateKind::variant);

/// One launch of a running application, with variants in place of its kernel.
class LaunchSubject final : public tuning::Subject {
public:
  /// The agent has saved the memory and learnt the output. `milliseconds` is the launch's usual time, and
  /// `most_seconds` the limit for one run. The arguments must outlive it.
  LaunchSubject(HeldAgent& agent, const Runs& runs, const TunedApplication& application, TunedApplication::Place place,
                const VariantSpace& space, double milliseconds, double most_seconds);

  [[nodiscard]] tuning::Pace pace() const override;
  [[nodiscard]] std::unique_ptr<tuning::Contestant> start(const tuning::Point& point) override;
  [[nodiscard]] TuneOutcome outcome_of_failure() override;

  /// Refuses candidates of which a multiprocessor holds fewer blocks.
  void keep_resident(int blocks) { least_resident_ = blocks; }
  /// Without each choice that makes no difference to its machine code.
  [[nodiscard]] tuning::Point simplified(tuning::Point point);
  /// Whether a candidate has ended the application or hung.
  [[nodiscard]] bool has_lost_to_a_candidate() const { return has_lost_to_a_candidate_; }

private:
  class Entrant;

  HeldAgent& agent_;
  const Runs& runs_;
  const TunedApplication& application_;
  TunedApplication::Place place_;
  const VariantSpace& space_;
  double milliseconds_;
  double most_seconds_;
  int least_resident_ = 0;
  std::uint64_t candidates_ = 0;
  std::vector<std::uint64_t> unused_; ///< Those that the agent may unload.
  bool has_lost_to_a_candidate_ = false;
};

} // namespace kiln::rtc::attach
