#include "rtc/worker/worker_process.hpp"

#include "rtc/toolchain/programs.hpp"
#include "src/support/build_info.hpp"
#include "src/support/library.hpp"
#include "src/support/places.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

namespace fs = std::filesystem;

/// The oldest file in a worker's folder, and so the first that a cleaner takes.
constexpr const char* sentinel_file = "in-use";

fs::path find_worker(const fs::path& chosen) {
  const fs::path named = chosen.empty() ? path_in_variable("KILN_WORKER").value_or("") : chosen;
  if (!named.empty()) {
    if (is_program(named)) return fs::absolute(named);
    throw UnavailableError(fmt::format("{} names {}, which is not an executable",
                                       chosen.empty() ? "KILN_WORKER" : "CompileOptions::worker", named.string()));
  }
  std::vector<std::string> tried;
  for (const fs::path& file : {own_module_path(), executable_path()}) {
    for (const fs::path& relative : {fs::path("."), fs::path("../bin"), fs::path(build_info::library_to_programs())}) {
      const fs::path folder = (file.parent_path() / relative / "").lexically_normal();
      if (!folder.is_absolute() || std::ranges::count(tried, folder.string()) > 0) continue;
      if (is_program(folder / "kiln-worker")) return folder / "kiln-worker";
      tried.push_back(folder);
    }
  }
  throw UnavailableError("the compile worker was not found: no kiln-worker in " + join(tried, ", ") +
                         "; put it beside the library or the application, or name it in KILN_WORKER");
}

} // namespace

WorkerProcess::WorkerProcess(const fs::path& chosen, std::pair<Descriptor, Descriptor> ends)
    : path_(find_worker(chosen)), channel_(std::move(ends.first)), printed_(memory_file("kiln")) {
  Invocation command{.arguments = {path_, "--serve", std::to_string(::getpid())},
                     .environment = compiler_environment(),
                     .directory = "/",
                     .own_group = true};
  try {
    // Ours to remove, so that a worker that is killed leaves no files.
    command.directory = scratch_.emplace().path();
    (void)open_file(fs::path(command.directory) / sentinel_file, O_WRONLY | O_CREAT, 0600);
    command.arguments.push_back(command.directory);
    command.set("TMPDIR=" + command.directory);
  } catch (const UnavailableError&) {
    scratch_.reset(); // NVRTC needs no folder, and the other compilers will say that they do.
  }
  child_.emplace(command, std::vector{-1, printed_.get(), printed_.get(), ends.second.get()});
}

WorkerProcess::~WorkerProcess() {
  // While the worker lives, which removes it if we are killed. `scratch_` then takes what a compiler still wrote.
  std::error_code ignored;
  if (scratch_) fs::remove_all(scratch_->path(), ignored);
}

bool WorkerProcess::has_lost_files() const {
  return scratch_ && ::access((scratch_->path() / sentinel_file).c_str(), F_OK) != 0;
}

std::optional<Reply> WorkerProcess::ask(const Call& call, const Channel::GiveUp& give_up) {
  if (!greeted_) {
    const std::optional<std::string> greeting = channel_.receive(give_up);
    if (!greeting) return std::nullopt;
    if (*greeting != worker_greeting())
      throw UnavailableError(fmt::format("the compile worker {} is from {}, but this is {}; use the one that was built "
                                         "with this library",
                                         path_.string(), greeting->substr(0, 80), worker_greeting()));
    greeted_ = true;
  }
  return rtc::ask(channel_, call, give_up);
}

std::string WorkerProcess::cause_of_death() {
  constexpr off_t most = 2000;
  child_->kill(); // A process that is exiting keeps its own status.
  const std::optional<int> status = child_->wait();
  std::string text = status ? describe_status(*status) : "a status that went to the application";
  const off_t size = std::max<off_t>(0, ::lseek(printed_.get(), 0, SEEK_END));
  std::string last(static_cast<std::size_t>(std::min(size, most)), '\0');
  if (::pread(printed_.get(), last.data(), last.size(), size - std::min(size, most)) > 0)
    text.append(": ").append(trim(last));
  if (!greeted_ && text.starts_with("exit"))
    throw UnavailableError(path_.string() + " did not start as a compile worker; it ended with " + text);
  return text;
}

std::optional<Reply> ask(const Channel& channel, const Call& call, const Channel::GiveUp& give_up) {
  const std::optional<std::string> answer =
      channel.send(wire::pack(call), give_up) ? channel.receive(give_up) : std::nullopt;
  return answer ? std::optional(wire::unpack<Reply>(*answer)) : std::nullopt;
}

} // namespace kiln::rtc
