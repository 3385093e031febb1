#include "tools/kiln/tune/supervisor.hpp"

#include "rtc/toolchain/programs.hpp"
#include "rtc/tune/journal.hpp"
#include "src/support/process.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/flags.hpp"
#if KILN_TUNES_APPLICATIONS
#include "tools/kiln/tune/attached.hpp"
#endif

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace kiln::cli {
namespace {

using tuning::Activity;

constexpr int most_restarts_without_culprit = 20;

/// How one process of the application ended.
struct Ending {
  int status = 0;
  int interrupt = 0; ///< The signal with which the user stopped the supervisor.
  std::optional<Activity> hung{};
  double hung_seconds = 0;
};

std::string find_executable(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (rtc::is_program(name)) return name;
  } else {
    const std::string folders = environment("PATH").value_or("/usr/bin:/bin");
    for (const std::string_view folder : split(folders, ':'))
      if (const auto path = std::filesystem::path(folder.empty() ? "." : folder) / name; rtc::is_program(path))
        return path;
  }
  throw InputError(fmt::format("there is no program '{}' to run", name));
}

Invocation application_command(const Supervision& supervision) {
  // A group of its own, so that a hung application goes together with any script that started it.
  Invocation command{.arguments = supervision.command, .environment = whole_environment(), .own_group = true};
  command.arguments.front() = find_executable(command.arguments.front());
  return command;
}

sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, number); // As under nohup.
  }
  std::signal(SIGCHLD, SIG_DFL);
  sigaddset(&signals, SIGCHLD);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

Ending run_application(const Supervision& supervision, const Invocation& command, const sigset_t& signals) {
  // Counting ticks, not reading a clock, keeps a suspended job from looking hung.
  constexpr double tick_seconds = 0.05;
  constexpr timespec tick{0, 50'000'000};
  tuning::forget_activities(supervision.options);
  Child child(command, {-1, supervision.json ? STDERR_FILENO : STDOUT_FILENO, STDERR_FILENO});
  Ending ending;
  std::vector<std::pair<Activity, double>> watched;
  while (!child.has_ended() && !ending.hung && ending.interrupt == 0) {
    if (const int number = ::sigtimedwait(&signals, nullptr, &tick); number > 0 && number != SIGCHLD)
      ending.interrupt = number;
    const auto before = std::exchange(watched, {});
    for (const Activity& activity : tuning::activities(supervision.options)) {
      const auto same = std::ranges::find(before, activity, &std::pair<Activity, double>::first);
      const double seconds = same == before.end() ? 0 : same->second + tick_seconds;
      const double limit = supervision.hang_seconds > 0 ? supervision.hang_seconds : activity.allowed_seconds;
      if (!activity.what.empty() && limit > 0 && seconds > limit) ending = {.hung = activity, .hung_seconds = limit};
      watched.emplace_back(activity, seconds);
    }
  }
  if (!child.has_ended()) child.kill();
  ending.status = child.wait().value();
  return ending;
}

void record_failure(const Activity& activity, const Ending& ending) {
  const tuning::Measurement failure{.outcome = ending.hung ? TuneOutcome::hung : TuneOutcome::crashed,
                                    .message = ending.hung
                                                   ? fmt::format("it did not end within {:.3g} s", ending.hung_seconds)
                                                   : "the application ended with " + describe_status(ending.status)};
  if (activity.failure_file.empty()) throw Error("the current values failed: " + failure.message);
  tuning::publish(activity.failure_file, {.measurement = failure, .clock = activity.clock + ending.hung_seconds});
  print({.level = Level::notice, .message = fmt::format("{}: {}; the search goes on", activity.what, failure.message)});
}

int conclude(const Supervision& supervision, int status) {
  if (WIFSIGNALED(status))
    throw Error(fmt::format("{} ended with {}, and no candidate was running", supervision.command.front(),
                            describe_status(status)));
  const std::optional<std::string> result = read_file(supervision.options.result_file());
  if (!result && WEXITSTATUS(status) == 0)
    throw InputError(fmt::format("{} ended without finishing a call of kiln::tune()", supervision.command.front()));
  if (result && supervision.json) fmt::print("{}", *result);
  return WEXITSTATUS(status);
}

} // namespace

int supervise(Supervision supervision) {
  const TemporaryDirectory folder;
  supervision.options.folder = folder.path();
  Invocation command = application_command(supervision);
  const sigset_t signals = block_signals();
#if KILN_TUNES_APPLICATIONS
  AttachedTuning attached(supervision, command, signals);
  const auto start = std::chrono::steady_clock::now();
#endif
  command.set(supervision.options.send());

  for (int without_culprit = 0;;) {
    const Ending ending = run_application(supervision, command, signals);
    if (ending.interrupt != 0) return signal_exit_base + ending.interrupt;
    std::vector<Activity> running = ending.hung ? std::vector{*ending.hung} : tuning::activities(supervision.options);
    const bool one_process = running.size() == 1;
    std::erase_if(running, [](const Activity& activity) { return activity.what.empty(); });
#if KILN_TUNES_APPLICATIONS
    if (running.empty() && ending.status == 0 && !std::filesystem::exists(supervision.options.result_file()))
      return attached.run(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
#endif
    if (running.empty()) return conclude(supervision, ending.status);
    // A launcher ends all its ranks when one dies. The journal then blames the candidate that was running twice.
    if (one_process)
      record_failure(running.front(), ending);
    else if (++without_culprit > most_restarts_without_culprit)
      throw Error("the ranks keep ending together; supervise each one, as in `mpirun kiln tune --journal DIR -- APP`");
  }
}

} // namespace kiln::cli
