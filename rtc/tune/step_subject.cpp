#include "rtc/tune/step_subject.hpp"

#include "rtc/tune/fingerprint.hpp"
#include "src/support/cores.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kiln::tuning {
namespace {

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

} // namespace

class StepSubject::Entrant final : public Contestant {
public:
  Entrant(const StepSubject& subject, std::optional<Compilation> compilation)
      : subject_(subject), compilation_(std::move(compilation)) {}

  bool wait_for(std::chrono::milliseconds time) override { return !compilation_ || compilation_->wait_for(time); }
  std::string fingerprint() override {
    return tuning::fingerprint(image(), subject_.device_.info().multiprocessors, subject_.options_.host_parameters);
  }
  Measurement measure(double best) override { return subject_.measure(module_.emplace(subject_.load(image())), best); }
  Measurement once() override { return {.milliseconds = subject_.once(module_.value()).cost}; }

private:
  [[nodiscard]] Image image() const { return compilation_ ? compilation_->get() : subject_.current_image_; }

  const StepSubject& subject_;
  std::optional<Compilation> compilation_; ///< None for the current values.
  std::optional<Module> module_;
};

StepSubject::StepSubject(const Device& device, const ParameterSpace& parameters, const TuneStep& step,
                         const TuneOptions& options, const SupervisorOptions& supervisor)
    : device_(device), parameters_(parameters), step_(step), options_(options), supervisor_(supervisor),
      variables_(detail::written_so_far(device, parameters.settings({}).program())),
      compiler_(candidate_options(device, options.compile)), current_image_(compiler_.compile(parameters.settings({}))),
      start_(device.event()), stop_(device.event()),
      flush_bytes_(options.flush_cache ? flushed_caches * device.info().cache_bytes : 0),
      flush_(device.allocate(flush_bytes_)) {
  if (options.flush_cache && flush_bytes_ == 0)
    throw UnavailableError("cannot flush the cache of " + device.info().name + ", which does not tell its size");
}

Pace StepSubject::pace() const {
  return {.workers = static_cast<std::size_t>(workers_for(device_, options_.compile)),
          .shares_cores = is_cpu(device_),
          .checks_winner = output_ != nullptr};
}

std::unique_ptr<Contestant> StepSubject::start(const Point& point) {
  return std::make_unique<Entrant>(*this, point.empty() ? std::nullopt
                                                        : std::optional(compiler_.start(parameters_.settings(point))));
}

TuneOutcome StepSubject::outcome_of_failure() {
  return is_usable(device_) ? TuneOutcome::launch_failed : TuneOutcome::crashed;
}

Module StepSubject::load(const Image& image) const {
  return detail::load_candidate(
      device_, image, variables_,
      [this](const Diagnostic& warning) {
        if (options_.compile.on_notice && warned_.insert(warning.message).second) options_.compile.on_notice(warning);
      },
      output_ ? output_->watcher() : nullptr);
}

void StepSubject::prepare() {
  if (step_.check) return;
  output_ = std::make_unique<OutputCheck>(device_);
  announce(supervisor_, {.what = "the current values"});
  const std::string obstacle =
      output_->learn([&] { return load(current_image_); },
                     [&](const Module& module, const auto& after_reset) { (void)once(module, after_reset); });
  announce(supervisor_, {});
  if (!obstacle.empty() || !output_->has_output()) output_.reset();
  std::vector<std::string> unsafe = parameters_.names();
  std::erase_if(unsafe, is_only_a_bound);
  if (!obstacle.empty() && !unsafe.empty())
    throw InputError(Diagnostic{
        .message =
            "kiln cannot tell whether other values of " + abridge(unsafe) + " give the right output: " + obstacle,
        .notes = {{.message = "give the step a `check`, or vary only min_blocks, waves_per_simd and max_registers"}}});
}

Run StepSubject::once(const Module& module, const std::function<void()>& after_reset) const {
  constexpr double resolution = 1e-6;
  heartbeat();
  if (step_.reset) step_.reset(module);
  if (after_reset) after_reset();
  device_.fill_bytes(flush_.get(), 0, flush_bytes_, options_.stream);
  if (step_.figure) device_.synchronize();
  start_.record(options_.stream);
  step_.run(module);
  stop_.record(options_.stream);
  const double milliseconds = std::max(stop_.milliseconds_since(start_), resolution);
  const double cost = step_.figure ? step_.figure(module, milliseconds) : milliseconds;
  if (!(cost > 0) || std::isinf(cost))
    throw InputError(
        fmt::format("the step's figure is {}, but has to be a number above 0; is the run too short to measure?", cost));
  return {milliseconds, cost};
}

Measurement StepSubject::measure(const Module& module, double best) const {
  constexpr double first_use_milliseconds = 100; // What lazy loading and cold caches may add to a warm-up.
  constexpr double enough_milliseconds = 500;
  Run warm_up{};
  const OutputCheck::Run warm = [&](const Module& own, const auto& after_reset) { warm_up = once(own, after_reset); };
  if (output_ == nullptr)
    warm(module, {});
  else if (const std::string part = output_->difference(module, warm); !part.empty())
    return {.outcome = TuneOutcome::wrong_output, .message = std::string(other_output) + part};
  if (step_.check && !step_.check(module))
    return {.outcome = TuneOutcome::wrong_output, .message = "its output did not pass the check"};
  if (!step_.figure && warm_up.cost > 5 * best + first_use_milliseconds) return {TuneOutcome::abandoned, warm_up.cost};
  return sample([&] { return once(module); }, best, enough_milliseconds);
}

} // namespace kiln::tuning
