#include "rtc/attach_tuning/tuner/constants.hpp"

#include "rtc/attach/worker/replacements.hpp"
#include "rtc/tune/output/text.hpp"
#include "rtc/tune/session.hpp"
#include "src/support/cores.hpp"
#include "src/support/publish.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <future>

namespace kiln::rtc::attach {
namespace {

constexpr std::size_t default_runs = 30;

/// The whole application, with other values.
class RunSubject final : public tuning::Subject {
public:
  RunSubject(const Job& job, const tuning::ParameterSpace& space, Observed expected)
      : job_(job), space_(space), expected_(std::move(expected)),
        is_checked_(!std::ranges::all_of(space.names(), tuning::is_only_a_bound)),
        // No hook sees a graph's kernels run.
        counts_kernels_(std::ranges::none_of(expected_.profile.kernels, std::identity(), &KernelProfile::captured)) {}

  /// Why no candidate's output can be checked; empty if it can, or need not be.
  std::string obstacle() {
    if (!is_checked_) return "";
    if (job_.request.tolerance.share > 0) expected_ = run({});
    if (expected_.profile.has_unseen_copies)
      return "it copies from the device in a graph or in three dimensions, or there is no room to keep its copies";
    if (expected_.profile.copies.empty()) return "it copies nothing from the device";
    const std::string differing = difference(expected_, run({}), job_.request.tolerance);
    return differing.empty()
               ? ""
               : "two runs of the current values differ in " + differing + "; if that is rounding, give a --tolerance";
  }

  [[nodiscard]] tuning::Pace pace() const override {
    return {.workers = static_cast<std::size_t>(std::max(1, usable_cores() / 2)),
            .shares_cores = !counts_kernels_,
            .finalists = 3,
            .heat_rounds = 1,
            .duel_rounds = 5,
            .needs_warm_up = false,
            .checks_winner = true};
  }
  [[nodiscard]] std::unique_ptr<tuning::Contestant> start(const tuning::Point& point) override {
    return std::make_unique<Entrant>(*this, point);
  }
  [[nodiscard]] TuneOutcome outcome_of_failure() override { return TuneOutcome::launch_failed; }

private:
  class Entrant final : public tuning::Contestant {
  public:
    Entrant(const RunSubject& subject, tuning::Point point) : subject_(subject), point_(std::move(point)) {
      // The application then finds its modules in the cache.
      compiled_ = std::async(std::launch::async, [this] {
        const TunedApplication& own = subject_.job_.application;
        (void)replacements_for(*own.files, {subject_.space_.settings(point_)}, {own.gpu}, own.scheduler);
      });
    }

    bool wait_for(std::chrono::milliseconds time) override {
      subject_.job_.request.runs.pause({});
      return compiled_.wait_for(time) == std::future_status::ready;
    }
    std::string fingerprint() override {
      compiled_.get();
      return Digest::of(tuning::describe(subject_.space_.values(point_))).hex();
    }
    tuning::Measurement measure(double /*best*/) override { return once(); }
    tuning::Measurement once() override { return subject_.judge(subject_.run(point_)); }

  private:
    const RunSubject& subject_;
    tuning::Point point_;
    std::shared_future<void> compiled_;
  };

  [[nodiscard]] double most_seconds() const {
    return job_.request.hang_seconds > 0 ? job_.request.hang_seconds : 30 + (10 * expected_.seconds);
  }

  [[nodiscard]] Observed run(const tuning::Point& point) const {
    heartbeat();
    if (!job_.request.on_progress)
      job_.request.say("running the application with " +
                       (point.empty() ? "the current values" : tuning::describe(space_.values(point))));
    Runs::Options options{job_.configuration, {.keeps_copies = job_.request.tolerance.share > 0}, true, most_seconds()};
    if (!point.empty())
      write_file(options.configuration.emplace_back(scratch_.path() / "candidate.json"),
                 override_text(json_literals(space_.values(point))));
    return job_.request.runs.run(options);
  }

  [[nodiscard]] tuning::Measurement judge(const Observed& found) const {
    if (found.was_killed)
      return {.outcome = TuneOutcome::hung, .message = fmt::format("it did not end within {:.3g} s", most_seconds())};
    if (WIFSIGNALED(found.status))
      return {.outcome = TuneOutcome::crashed,
              .message = "the application ended with " + describe_status(found.status)};
    if (const std::string part =
            is_checked_ || found.status != expected_.status ? difference(expected_, found, job_.request.tolerance) : "";
        !part.empty())
      return {.outcome = TuneOutcome::wrong_output, .message = std::string(tuning::other_output) + part};
    if (counts_kernels_ && found.kernel_milliseconds() == 0)
      return {.outcome = TuneOutcome::launch_failed, .message = "no kernel ran"};
    return {.milliseconds = counts_kernels_ ? found.kernel_milliseconds() : 1000 * found.seconds};
  }

  const Job& job_;
  const tuning::ParameterSpace& space_;
  Observed expected_;
  bool is_checked_;
  bool counts_kernels_; ///< If not, the cost is the time of the whole run.
  TemporaryDirectory scratch_;
};

} // namespace

TunedConstants tune_constants(Job& job, const Observed& current) {
  if (std::ranges::none_of(job.settings.parameters(), &Parameter::tune)) return {};
  const tuning::SupervisorOptions& flags = job.request.flags;
  TuneOptions options = job.options();
  // The kernels get the other half.
  options.evaluations = flags.evaluations ? std::max<std::size_t>(*flags.evaluations / 2, 1) : 0;
  options.time = std::chrono::milliseconds(flags.milliseconds ? (*flags.milliseconds + 1) / 2 : 0);
  if (!flags.evaluations && !flags.milliseconds && options.strategy != TuneStrategy::exhaustive)
    options.evaluations = default_runs;

  const tuning::ParameterSpace space(job.settings, options);
  const std::string title = abridge(space.names());
  job.request.say("tuning " + title + ", with a run of the application for each candidate");
  RunSubject subject(job, space, current);
  if (const std::string obstacle = subject.obstacle(); !obstacle.empty())
    return {.left_alone = "kiln cannot tell whether other values of " + title + " give the right output: " + obstacle};
  const Tolerance& tolerance = job.request.tolerance;
  const std::string what =
      fmt::format("runs, to {} in {}", tolerance.share, tolerance.is_for_doubles ? "doubles" : "floats");
  try {
    const tuning::SupervisorOptions unsupervised;
    const TuneResult result = tuning::Session(subject, space, options, unsupervised, job.folder_for(space, what)).run();
    job.searches.push_back({title, result});
    job.request.say(result.text());
    return {result.improved ? result.best : std::map<std::string, Value>()};
  } catch (const tuning::CurrentValuesFail& failure) {
    return {.left_alone =
                "the search for " + title + " ended, since a run of the current values failed: " + failure.cause};
  }
}

} // namespace kiln::rtc::attach
