#include "tools/kiln/tune/attached.hpp"

#include "rtc/application/host_file.hpp"
#include "rtc/attach_tuning/tuner/tuner.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/report/printable.hpp"
#include "src/source/destination.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/application.hpp"
#include "tools/kiln/preload.hpp"

#include <kiln/runtime.hpp>

#include <fmt/format.h>
#include <unistd.h>

namespace kiln::cli {
namespace {

namespace application = rtc::application;

bool needs_preloaded_hooks(const std::string& program) {
  return is_compiled(program) && !application::is_attached(program) && application::has_shared_runtime(program) &&
         !has_any(join(rtc::needed_libraries(program), " "), {"libkiln.so", "libasan"});
}

} // namespace

AttachedTuning::AttachedTuning(const Supervision& supervision, Invocation& command, const sigset_t& signals)
    : supervision_(supervision), first_{.folder = std::make_shared<TemporaryDirectory>()} {
  const std::string& program = command.arguments.front();
  if (needs_preloaded_hooks(program)) command.set("LD_PRELOAD=" + preloaded_hooks());
  // The first run may be long, and should not be for nothing.
  if (!supervision.options.output.empty()) check_writable(supervision.options.output);
  if (!supervision.options.report.empty())
    check_report_file(supervision.options.report, {program, supervision.options.output});

  request_ = {.runs = {command, installed_module("libkiln-agent.so"), supervision.json ? STDERR_FILENO : STDOUT_FILENO},
              .flags = supervision.options,
              .hang_seconds = supervision.hang_seconds,
              .say = [](const std::string& text) {
                for (const std::string_view line : split(text, '\n')) fmt::print(stderr, "kiln: {}\n", printable(line));
              }};
  request_.flags.folder.clear();
  if (!request_.flags.tolerance.empty()) request_.tolerance = rtc::attach::Tolerance::from(request_.flags.tolerance);
  if (::isatty(STDERR_FILENO) == 1) request_.on_progress = progress_printer(stderr);
  request_.runs.pause = [this, &signals](std::chrono::milliseconds time) {
    const timespec limit{0, std::chrono::nanoseconds(time).count()};
    if (const int number = ::sigtimedwait(&signals, nullptr, &limit); number > 0 && number != SIGCHLD)
      interrupt_ = number;
    if (interrupt_ != 0) throw CancelledError("interrupted");
  };
  for (const std::string& variable : rtc::attach::agent_variables(request_.runs.agent, first_.folder->path()))
    command.set(variable);
}

int AttachedTuning::run(double seconds) {
  first_.seconds = seconds;
  first_.read_profiles();
  if (first_.profile.kernels.empty()) {
    const std::string& program = request_.runs.command.arguments.front();
    if (is_compiled(program) && !application::is_attached(program)) require_a_way_in(program, "kiln tune");
    if (const DeviceList found = find_devices(Backend::cuda);
        is_compiled(program) && application::is_attached(program) && found.devices.empty() &&
        find_devices(Backend::hip).devices.empty())
      throw UnavailableError("tuning " + program + " needs a GPU: " + found.reason);
    throw InputError(
        Diagnostic{.message = supervision_.command.front() +
                              " ended without finishing a call of kiln::tune(), and kiln saw none of its kernels run",
                   .notes = {{.message = "link it with kiln::attach, run it where there is a GPU, and have it end by "
                                         "exit() or by returning from main"}}});
  }
  try {
    const rtc::attach::TuningSummary summary = rtc::attach::tune_application(request_, std::move(first_));
    fmt::print("{}", supervision_.json ? summary.json() : summary.text());
    if (summary.is_improved() && request_.flags.output.empty()) request_.say("nothing was saved; give --out FILE");
    return 0;
  } catch (const CancelledError&) {
    if (!request_.flags.output.empty())
      request_.say(request_.flags.output.string() + " has any winners so far, and the same command goes on from here");
    return signal_exit_base + interrupt_;
  }
}

} // namespace kiln::cli
