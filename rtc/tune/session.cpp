#include "rtc/tune/session.hpp"

#include "rtc/tune/fingerprint.hpp"
#include "src/support/cores.hpp"
#include "src/support/publish.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <thread>

namespace kiln::tuning {
namespace {

constexpr double no_rival = std::numeric_limits<double>::infinity();
constexpr std::size_t finalist_count = 4;
constexpr std::size_t heat_rounds = 9;
constexpr std::size_t duel_rounds = 30;

bool is_cpu(const Device& device) { return device.target().backend() == Backend::cpu; }

/// On a GPU one core is left to launch kernels, or waiting for it would show in the times.
int workers_for(const Device& device, const CompileOptions& options) {
  return options.jobs > 0 ? options.jobs : std::max(1, usable_cores() - (is_cpu(device) ? 0 : 1));
}

CompileOptions candidate_options(const Device& device, CompileOptions options) {
  options.jobs = workers_for(device, options);
  options.on_progress = nullptr;
  if (options.on_notice) // Every candidate would repeat the same ones.
    options.on_notice = [notify = options.on_notice,
                         seen = std::make_shared<std::set<std::string>>()](const Diagnostic& notice) {
      if (seen->insert(notice.where.text() + notice.message).second) notify(notice);
    };
  return options;
}

bool is_usable(const Device& device) {
  // The first wait may only report the kernel's failure; a fault that lasts shows in the second too.
  for (int tries = 0; tries < 2; ++tries) try {
      device.synchronize();
      return true;
    } catch (const DeviceError&) {
      continue;
    }
  return false;
}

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

Session::Session(const Device& device, const ParameterSpace& parameters, const TuneStep& step,
                 const TuneOptions& options, const Orders& orders)
    : device_(device), parameters_(parameters), options_(options), orders_(orders),
      variables_(detail::written_so_far(device, parameters.settings({}).program())),
      compiler_(candidate_options(device, options.compile)), current_image_(compiler_.compile(parameters.settings({}))),
      conditions_(conditions_of(device, current_image_, parameters.names(), options)),
      ledger_(parameters, options, journal_folder(), static_cast<bool>(step.check)),
      stopwatch_(device, step, options, [this] { ledger_.journal().presence().heartbeat(); }) {
  if (!step.check) learn_output();
  time_current();
}

std::filesystem::path Session::journal_folder() {
  if (options_.journal.empty()) return scratch_.emplace().path();
  // An application that repeats a search has other data, and does not know of the command's journal.
  Conditions own = conditions_;
  if (orders_.has_chosen(options_.journal))
    if (const int earlier = orders_.count_search(digest_of(own).then(options_.journal.native()).hex()); earlier > 0)
      own.measure += fmt::format(" in search {}", earlier + 1);
  return search_folder(options_.journal, own, options_.compile.on_notice);
}

std::string Session::fingerprint_of(const Image& image) const {
  return fingerprint(image, device_.info().multiprocessors, options_.host_parameters);
}

std::chrono::seconds Session::longest_silence() const {
  return std::chrono::seconds(120 + std::lround(50 * current_seconds_));
}

Module Session::load(const Image& image) const {
  return detail::load_candidate(
      device_, image, variables_,
      [this](const Diagnostic& warning) {
        if (options_.compile.on_notice && warned_.insert(warning.message).second) options_.compile.on_notice(warning);
      },
      output_ ? output_->watcher() : nullptr);
}

void Session::learn_output() {
  output_ = std::make_unique<OutputCheck>(device_);
  announce(orders_, {.what = "the current values"});
  const std::string obstacle = output_->learn(
      [&] { return load(current_image_); },
      [&](const Module& module, const auto& after_reset) { (void)stopwatch_.once(module, after_reset); });
  announce(orders_, {});
  if (!obstacle.empty() || !output_->has_output()) output_.reset();
  std::vector<std::string> unsafe = parameters_.names();
  std::erase_if(unsafe, [&](const std::string& name) {
    return name.ends_with(".min_blocks") || name.ends_with(".waves_per_simd") || name.ends_with(".max_registers");
  });
  if (!obstacle.empty() && !unsafe.empty())
    throw InputError(Diagnostic{
        .message =
            "kiln cannot tell whether other values of " + abridge(unsafe) + " give the right output: " + obstacle,
        .notes = {{.message = "give the step a `check`, or vary only min_blocks, waves_per_simd and max_registers"}}});
}

bool Session::confirm(std::size_t winner) {
  if (!output_ || point_of(winner).empty() || !confirmed_.insert(winner).second) return true;
  const Image image = compiler_.compile(parameters_.settings(point_of(winner)));
  return attempt(winner, ledger_.journal().veto_file(winner),
                 [&] { return stopwatch_.measure(load(image), 0, output_.get()); });
}

void Session::time_current() {
  const double start = ledger_.clock();
  announce(orders_, {.what = "the current values"});
  const Measurement measurement = stopwatch_.measure(load(current_image_), no_rival, output_.get());
  announce(orders_, {});
  if (!measurement.milliseconds)
    throw Error("the current values do not pass the check, so there is nothing to improve on");
  current_milliseconds_ = *measurement.milliseconds;
  current_seconds_ = ledger_.clock() - start;
}

void Session::compile_ahead() {
  // On the CPU back end a compile would disturb the times, so the two alternate.
  if (is_cpu(device_) && !queue_.empty()) return;
  // Candidates in the queue were chosen without the latest times, so it grows with what is known.
  const std::size_t workers = workers_for(device_, options_.compile);
  const std::size_t depth = std::min(workers + (is_cpu(device_) ? 0 : 1), 4 + ledger_.progress().evaluations / 4);
  while (queue_.size() < depth) {
    const std::optional<std::size_t> entry = ledger_.claim_candidate();
    if (!entry) break;
    if (point_of(*entry).empty())
      ledger_.finish(*entry, {.measurement = {.milliseconds = current_milliseconds_},
                              .fingerprint = fingerprint_of(current_image_)});
    else
      queue_.push_back({*entry, compiler_.start(parameters_.settings(point_of(*entry)))});
  }
}

void Session::wait_for(const Compilation& compilation) const {
  while (!compilation.wait_for(std::chrono::milliseconds(100)) && !ledger_.out_of_time())
    ledger_.journal().presence().heartbeat();
}

Session::Queued Session::take_next() {
  if (is_cpu(device_))
    for (const Queued& queued : queue_) wait_for(queued.compilation);
  auto next = std::ranges::find_if(queue_, [](const Queued& queued) { return queued.compilation.wait_for({}); });
  if (next == queue_.end()) next = queue_.begin();
  wait_for(next->compilation);
  Queued taken = std::move(*next);
  queue_.erase(next);
  return taken;
}

void Session::evaluate(const Queued& queued) {
  if (ledger_.out_of_time()) return ledger_.finish(queued.entry, {.end = Record::End::returned});
  std::optional<Image> image;
  try {
    image = queued.compilation.get();
  } catch (const UnavailableError&) {
    throw;
  } catch (const Error& error) {
    return ledger_.finish(queued.entry,
                          {.measurement = {.outcome = TuneOutcome::compile_failed, .message = error.what()}});
  }

  Record record{.fingerprint = fingerprint_of(*image)};
  if (const std::optional<double> time = ledger_.time_of_same_code(record.fingerprint)) {
    record.measurement = {TuneOutcome::duplicate, time};
    return ledger_.finish(queued.entry, record);
  }
  const Marker running(ledger_.journal().running_file(queued.entry));
  const auto measure = [&] {
    return record.measurement = stopwatch_.measure(load(*image), ledger_.best_milliseconds(), output_.get());
  };
  if (attempt(queued.entry, ledger_.journal().result_file(queued.entry), measure)) ledger_.finish(queued.entry, record);
}

bool Session::attempt(std::size_t entry, const std::filesystem::path& failure_file,
                      const std::function<Measurement()>& action) {
  const std::string what = describe(parameters_.values(point_of(entry)));
  announce(orders_, {what, failure_file, 10 + 50 * current_seconds_, ledger_.clock()});
  Measurement result;
  try {
    result = action();
  } catch (const std::exception& error) {
    if (dynamic_cast<const CancelledError*>(&error) != nullptr ||
        dynamic_cast<const UnavailableError*>(&error) != nullptr) {
      announce(orders_, {});
      throw;
    }
    result = {.outcome = is_usable(device_) ? TuneOutcome::launch_failed : TuneOutcome::crashed,
              .message = error.what()};
  }
  if (!result.milliseconds) publish(failure_file, {.measurement = result, .clock = ledger_.clock()});
  if (result.outcome == TuneOutcome::crashed) // The announcement stays, and has the supervisor start a new process.
    throw DeviceError(Diagnostic{
        .message = fmt::format("the candidate {} left the device unusable", what),
        .notes = {
            {.message = result.message},
            {.message = "under `kiln tune -- APP ARGS...`, or with a journal, a new process goes on from here"}}});
  announce(orders_, {});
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
        if (!contender.module) { // Its first run is a warm-up, and is checked once more.
          contender.module = load(contender.image);
          if (Measurement first = stopwatch_.measure(*contender.module, 0, output_.get()); !first.milliseconds)
            return first;
        }
        return Measurement{.milliseconds = contender.times.emplace_back(stopwatch_.once(*contender.module).cost)};
      };
      if (&contender != &field.front())
        attempt(contender.entry, ledger_.journal().veto_file(contender.entry), run);
      else if (!run().milliseconds)
        throw Error("the current values no longer pass the check: does the step's `reset` restore all its inputs?");
    }
    std::erase_if(field, [&](const Contender& contender) { return contender.times.size() <= round; });
  }
}

void Session::hold_final(std::size_t entry) {
  std::vector<Contender> field{{*ledger_.current_entry(), current_image_}};
  for (const std::size_t finalist : ledger_.finalists(finalist_count)) {
    ledger_.journal().presence().heartbeat();
    field.push_back({finalist, compiler_.compile(parameters_.settings(point_of(finalist)))});
  }
  race(field, heat_rounds);
  // Whoever won the heat was also lucky, so only fresh times count against the current values.
  std::ranges::sort(field.begin() + 1, field.end(), {},
                    [](const Contender& contender) { return median_of(contender.times); });
  if (field.size() > 1) {
    field.erase(field.begin() + 2, field.end());
    race(field, duel_rounds);
  }
  const Contender& holder = field.front();
  const Contender& winner = beats(field.back().times, holder.times, options_.min_gain) ? field.back() : holder;
  confirmed_.insert(winner.entry);
  ledger_.finish(entry, {.measurement = {.milliseconds = median_of(winner.times)},
                         .winner = winner.entry,
                         .current_milliseconds = median_of(holder.times),
                         .min_gain = options_.min_gain});
}

void Session::report_progress(bool ended) {
  TuneProgress progress = ledger_.progress();
  if (!options_.on_progress || (!ended && progress.evaluations == std::exchange(reported_, progress.evaluations)))
    return;
  progress.fraction = ended ? 1 : std::min(progress.fraction, 0.99);
  progress.objective = options_.objective;
  options_.on_progress(progress);
}

TuneResult Session::run() {
  for (;;) {
    ledger_.refresh(longest_silence());
    report_progress(false);
    compile_ahead();
    if (!queue_.empty()) {
      const Queued next = take_next();
      ledger_.refresh(longest_silence());
      evaluate(next);
    } else if (ledger_.work_is_open()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    } else if (const Record* verdict = ledger_.verdict()) {
      if (confirm(verdict->winner)) break;
    } else if (const std::optional<std::size_t> entry = ledger_.claim_final()) {
      hold_final(*entry);
    }
  }
  report_progress(true);
  const Record& verdict = *ledger_.verdict();
  const Point& winner = point_of(verdict.winner);
  return {.settings = parameters_.settings(winner),
          .improved = !winner.empty(),
          .best = parameters_.values(winner),
          .current_milliseconds = verdict.current_milliseconds,
          .best_milliseconds = *verdict.measurement.milliseconds,
          .trials = ledger_.trials(),
          .gave_up = ledger_.gave_up()};
}

} // namespace kiln::tuning
