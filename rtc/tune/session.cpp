#include "rtc/tune/session.hpp"

#include "src/support/publish.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <thread>

namespace kiln::tuning {
namespace {

constexpr double no_rival = std::numeric_limits<double>::infinity();

/// Exists for the length of a scope, or beyond it if the process dies there.
class Marker {
public:
  explicit Marker(std::filesystem::path path) : path_(std::move(path)) { write_file(path_, ""); }
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;
  ~Marker() { std::remove(path_.c_str()); }

private:
  std::filesystem::path path_;
};

} // namespace

Session::~Session() {
  subject_.heartbeat = [] {};
}

Session::Session(Subject& subject, const SettingsSpace& parameters, const TuneOptions& options,
                 const SupervisorOptions& supervisor, const std::filesystem::path& journal, bool has_own_check)
    : subject_(subject), parameters_(parameters), options_(options), supervisor_(supervisor),
      log_(parameters, options, journal, has_own_check) {
  subject_.heartbeat = [this] { log_.journal().heartbeat().beat(); };
  subject_.prepare();
  pace_ = subject_.pace();
  time_current();
}

std::chrono::seconds Session::longest_silence() const {
  return std::chrono::seconds(120 + std::lround(50 * current_seconds_));
}

bool Session::confirm(std::size_t winner) {
  if (!pace_.checks_winner || point_of(winner).empty() || !confirmed_.insert(winner).second) return true;
  const Contender own = contender_for(winner);
  wait_for(*own.code, true);
  return attempt(winner, log_.journal().rejection_file(winner), [&] { return own.code->measure(0); });
}

void Session::time_current() {
  const double start = log_.clock();
  announce(supervisor_, {.what = "the current values"});
  const Measurement measurement = subject_.start({})->measure(no_rival);
  announce(supervisor_, {});
  if (!measurement.milliseconds)
    throw CurrentValuesFail("the current values do not pass the check, so there is nothing to improve on",
                            measurement.message);
  current_milliseconds_ = *measurement.milliseconds;
  current_seconds_ = log_.clock() - start;
}

void Session::compile_ahead() {
  if (pace_.shares_cores && !queue_.empty()) return;
  // Candidates in the queue were chosen without the latest times, so it grows with what is known.
  const std::size_t depth = std::min(pace_.workers + (pace_.shares_cores ? 0 : 1), 4 + log_.progress().evaluations / 4);
  while (queue_.size() < depth) {
    const std::optional<std::size_t> entry = log_.claim_candidate();
    if (!entry) break;
    if (point_of(*entry).empty())
      log_.finish(*entry, {.measurement = {.milliseconds = current_milliseconds_},
                           .fingerprint = subject_.start({})->fingerprint()});
    else
      queue_.push_back(contender_for(*entry));
  }
}

void Session::wait_for(Contestant& code, bool to_the_end) const {
  while (!code.wait_for(std::chrono::milliseconds(100)) && (to_the_end || !log_.out_of_time()))
    log_.journal().heartbeat().beat();
}

Session::Contender Session::take_next() {
  if (pace_.shares_cores)
    for (const Contender& queued : queue_) wait_for(*queued.code, false);
  auto next = std::ranges::find_if(queue_, [](const Contender& queued) { return queued.code->wait_for({}); });
  if (next == queue_.end()) next = queue_.begin();
  wait_for(*next->code, false);
  Contender taken = std::move(*next);
  queue_.erase(next);
  return taken;
}

void Session::evaluate(const Contender& candidate) {
  const std::size_t entry = candidate.entry;
  if (log_.out_of_time()) return log_.finish(entry, {.end = Record::End::returned});
  Record record;
  try {
    record.fingerprint = candidate.code->fingerprint();
  } catch (const UnavailableError&) {
    throw;
  } catch (const Error& error) {
    return log_.finish(entry, {.measurement = {.outcome = TuneOutcome::compile_failed, .message = error.what()}});
  }

  if (const std::optional<double> time = log_.time_of_same_code(record.fingerprint)) {
    record.measurement = {TuneOutcome::duplicate, time};
    return log_.finish(entry, record);
  }
  const Marker running(log_.journal().running_file(entry));
  const auto measure = [&] { return record.measurement = candidate.code->measure(log_.best_milliseconds()); };
  if (attempt(entry, log_.journal().result_file(entry), measure)) log_.finish(entry, record);
}

bool Session::attempt(std::size_t entry, const std::filesystem::path& failure_file,
                      const std::function<Measurement()>& action) {
  const std::string what = describe(parameters_.values(point_of(entry)));
  announce(supervisor_, {what, failure_file, 10 + 50 * current_seconds_, log_.clock()});
  Measurement result;
  bool is_lost = false;
  try {
    result = action();
  } catch (const std::exception& error) {
    if (dynamic_cast<const CancelledError*>(&error) != nullptr ||
        dynamic_cast<const UnavailableError*>(&error) != nullptr) {
      announce(supervisor_, {});
      throw;
    }
    result = {.outcome = subject_.outcome_of_failure(), .message = error.what()};
    is_lost = result.outcome != TuneOutcome::launch_failed;
  }
  if (!result.milliseconds) publish(failure_file, {.measurement = result, .clock = log_.clock()});
  if (is_lost) // The announcement stays, and has the supervisor start a new process.
    throw DeviceError(Diagnostic{
        .message = fmt::format("the candidate {} left the device unusable", what),
        .notes = {
            {.message = result.message},
            {.message = "under `kiln tune -- APP ARGS...`, or with a journal, a new process goes on from here"}}});
  announce(supervisor_, {});
  return result.milliseconds.has_value();
}

/// The contenders run in turn, in an order that rotates, so that drift falls on all alike. The first holds the current
/// values.
void Session::race(std::vector<Contender>& field, std::size_t rounds) {
  for (Contender& contender : field) contender.times.clear();
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < field.size(); ++turn) {
      Contender& contender = field[(round + turn) % field.size()];
      const auto run = [&] {
        if (pace_.needs_warm_up && !std::exchange(contender.is_warm, true)) // That checks it once more.
          if (Measurement first = contender.code->measure(0); !first.milliseconds) return first;
        Measurement timed = contender.code->once();
        if (timed.milliseconds) contender.times.push_back(*timed.milliseconds);
        return timed;
      };
      if (&contender != &field.front())
        attempt(contender.entry, log_.journal().rejection_file(contender.entry), run);
      else if (const Measurement current = run(); !current.milliseconds)
        throw CurrentValuesFail(
            "the current values no longer pass the check: does the step's `reset` restore all its inputs?",
            current.message);
    }
    std::erase_if(field, [&](const Contender& contender) { return contender.times.size() <= round; });
  }
}

void Session::hold_final(std::size_t entry) {
  std::vector<Contender> field;
  field.push_back(contender_for(*log_.current_entry()));
  for (const std::size_t finalist : log_.finalists(pace_.finalists)) field.push_back(contender_for(finalist));
  for (const Contender& contender : field) wait_for(*contender.code, true);
  race(field, pace_.heat_rounds);
  // Whoever won the heat was also lucky, so only fresh times count against the current values.
  std::ranges::sort(field.begin() + 1, field.end(), {},
                    [](const Contender& contender) { return median_of(contender.times); });
  if (field.size() > 1) {
    field.erase(field.begin() + 2, field.end());
    race(field, pace_.duel_rounds);
  }
  const Contender& holder = field.front();
  const Contender& winner = beats(field.back().times, holder.times, options_.min_gain) ? field.back() : holder;
  confirmed_.insert(winner.entry);
  log_.finish(entry, {.measurement = {.milliseconds = median_of(winner.times)},
                      .winner = winner.entry,
                      .current_milliseconds = median_of(holder.times),
                      .min_gain = options_.min_gain});
}

void Session::report_progress(bool ended) {
  TuneProgress progress = log_.progress();
  if (!options_.on_progress || (!ended && progress.evaluations == std::exchange(reported_, progress.evaluations)))
    return;
  progress.fraction = ended ? 1 : std::min(progress.fraction, 0.99);
  progress.objective = options_.objective;
  options_.on_progress(progress);
}

TuneResult Session::run() {
  for (;;) {
    log_.refresh(longest_silence());
    report_progress(false);
    compile_ahead();
    if (!queue_.empty()) {
      const Contender next = take_next();
      log_.refresh(longest_silence());
      evaluate(next);
    } else if (log_.work_is_open()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    } else if (const Record* verdict = log_.verdict()) {
      if (confirm(verdict->winner)) break;
    } else if (const std::optional<std::size_t> entry = log_.claim_final()) {
      hold_final(*entry);
    }
  }
  report_progress(true);
  const Record& verdict = *log_.verdict();
  return {.settings = parameters_.settings(winner()),
          .improved = !winner().empty(),
          .best = parameters_.values(winner()),
          .current_milliseconds = verdict.current_milliseconds,
          .best_milliseconds = *verdict.measurement.milliseconds,
          .trials = log_.trials(),
          .gave_up = log_.gave_up()};
}

} // namespace kiln::tuning
