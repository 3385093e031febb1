#include "rtc/attach_tuning/tuner/launch_subject.hpp"

#include "rtc/toolchain/elf.hpp"
#include "src/support/access.hpp"
#include "src/support/cores.hpp"
#include "src/support/wire.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

namespace kiln::rtc::attach {
namespace {

/// A run of this length is exact enough without repeats.
constexpr double long_milliseconds = 50;

/// The self-test looks at no variant, so none may have what it would refuse.
void check_budget(const params::Budget& budget, const Resources& used) {
  for (const auto& [name, limit, own] : {std::tuple("registers", budget.registers, used.registers),
                                         {"spill_bytes", budget.spill_bytes, used.spill_bytes},
                                         {"stack_bytes", budget.stack_bytes, used.stack_bytes},
                                         {"shared_bytes", budget.shared_bytes, used.shared_bytes}})
    if (limit && own > *limit) throw Error(fmt::format("it has {} {}, and the budget is {}", own, name, *limit));
}

} // namespace

Binary compile_candidate(detail::Build& build, const TunedApplication& application,
                         const TunedApplication::Place& place, const Settings& settings, CandidateKind kind) {
  const Request request{.settings = settings,
                        .kernels = {kernel_with_key(settings, place.key).name},
                        .gpu = application.gpu,
                        .modules = {place.module},
                        .candidate = kind};
  return detail::Access::impl(build.run(request).whole()).binaries.at(0).compiled;
}

Answer HeldAgent::ask(const ReplayRequest& request, double most_seconds) {
  constexpr double tick_seconds = 0.02; // Between a channel's questions. A clock would count a suspended job's time.
  double waited = 0;
  bool is_late = false;
  const auto give_up = [&] {
    runs_.pause({});
    return is_late = most_seconds > 0 && (waited += tick_seconds) > most_seconds;
  };
  const std::optional<std::string> reply =
      !fate_ && channel_.send(wire::pack(request), give_up) ? channel_.receive(give_up) : std::nullopt;
  if (!reply) {
    fate_ = is_late ? TuneOutcome::hung : TuneOutcome::crashed;
    throw Error(is_late ? fmt::format("it did not end within {:.3g} s", most_seconds) : "the application ended");
  }
  auto answer = wire::unpack<Answer>(*reply);
  if (answer.is_lost) fate_ = TuneOutcome::crashed;
  if (!answer.error.empty()) throw Error(answer.error);
  return answer;
}

class LaunchSubject::Entrant final : public tuning::Contestant {
public:
  Entrant(LaunchSubject& subject, const tuning::Point& point)
      : subject_(subject), number_(point.empty() ? 0 : ++subject.candidates_), build_(subject.application_.scheduler) {
    if (number_ != 0) code_ = std::async(std::launch::async, [this, point] { return compile(point); });
  }
  Entrant(const Entrant&) = delete;
  Entrant& operator=(const Entrant&) = delete;
  ~Entrant() override {
    build_.cancel();
    if (is_loaded_) subject_.unused_.push_back(number_);
  }

  bool wait_for(std::chrono::milliseconds time) override {
    subject_.runs_.pause({});
    return number_ == 0 || code_.wait_for(time) == std::future_status::ready;
  }

  std::string fingerprint() override {
    if (number_ == 0) return "as built";
    Digest digest = Digest::of(std::to_string(code_.get().symbols.kernels.at(0).resources.registers));
    for (const ElfFile file(code_.get().code); const ElfFile::Section& section : file.sections)
      if (section.name.starts_with(".text.") || section.name.starts_with(".nv.constant"))
        digest = digest.then(section.bytes);
    return digest.hex();
  }

  tuning::Measurement measure(double best) override {
    for (const std::uint64_t unused : std::exchange(subject_.unused_, {})) ask({ReplayRequest::Kind::unload, unused});
    if (number_ != 0 && !std::exchange(is_loaded_, true)) ask({ReplayRequest::Kind::load, number_, code_.get().code});
    const Answer first = ask({ReplayRequest::Kind::check, number_});
    if (first.differs)
      return {.outcome = TuneOutcome::wrong_output,
              .message = std::string(tuning::other_output) + "the memory that it leaves"};
    if (subject_.milliseconds_ > long_milliseconds) return {TuneOutcome::timed, first.milliseconds};
    const auto run = [&] {
      const double milliseconds = once().milliseconds.value();
      return tuning::Run{milliseconds, milliseconds};
    };
    return tuning::sample(run, best, long_milliseconds / 5);
  }

  tuning::Measurement once() override {
    return {.milliseconds = ask({ReplayRequest::Kind::time, number_}).milliseconds};
  }

private:
  Binary compile(const tuning::Point& point) {
    const Settings settings = subject_.space_.settings(point);
    Binary binary = compile_candidate(build_, subject_.application_, subject_.place_, settings);
    const Resources& used = binary.symbols.kernels.at(0).resources;
    check_budget(kernel_with_key(settings, subject_.place_.key).budget, used);
    if (subject_.space_.resident_blocks_with(used) < subject_.least_resident_)
      throw Error("fewer of its blocks fit the GPU at once, and the kernel's may wait for each other");
    return binary;
  }

  Answer ask(const ReplayRequest& request) {
    subject_.heartbeat();
    return subject_.agent_.ask(request, subject_.most_seconds_);
  }

  LaunchSubject& subject_;
  std::uint64_t number_;
  detail::Build build_;
  std::shared_future<Binary> code_;
  bool is_loaded_ = false;
};

LaunchSubject::LaunchSubject(HeldAgent& agent, const Runs& runs, const TunedApplication& application,
                             TunedApplication::Place place, const VariantSpace& space, double milliseconds,
                             double most_seconds)
    : agent_(agent), runs_(runs), application_(application), place_(std::move(place)), space_(space),
      milliseconds_(milliseconds), most_seconds_(most_seconds) {}

tuning::Pace LaunchSubject::pace() const {
  // A long launch varies little, so fewer rounds tell as much.
  const auto rounds = [&](double total_milliseconds, double least, double most) {
    return static_cast<std::size_t>(std::clamp(total_milliseconds / milliseconds_, least, most));
  };
  return {.workers = static_cast<std::size_t>(std::max(1, usable_cores() - 1)),
          .finalists = rounds(4 * long_milliseconds, 1, 4),
          .heat_rounds = rounds(long_milliseconds, 1, 9),
          .duel_rounds = rounds(4 * long_milliseconds, 5, 30),
          .checks_winner = true};
}

std::unique_ptr<tuning::Contestant> LaunchSubject::start(const tuning::Point& point) {
  return std::make_unique<Entrant>(*this, point);
}

tuning::Point LaunchSubject::simplified(tuning::Point point) {
  const std::string code = start(point)->fingerprint();
  for (std::uint64_t& choice : point) {
    const std::uint64_t chosen = std::exchange(choice, 0);
    try {
      if (chosen != 0 && start(point)->fingerprint() != code) choice = chosen;
    } catch (const Error&) {
      choice = chosen;
    }
  }
  return point;
}

TuneOutcome LaunchSubject::outcome_of_failure() {
  has_lost_to_a_candidate_ = agent_.fate().has_value();
  return agent_.fate().value_or(TuneOutcome::launch_failed);
}

} // namespace kiln::rtc::attach
