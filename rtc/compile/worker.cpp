#include "rtc/compile/worker.hpp"

#include "rtc/backend/library.hpp"
#include "rtc/backend/process.hpp"
#include "rtc/compile/channel.hpp"
#include "src/support/build_info.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace kiln::rtc {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

fs::path find_worker(const fs::path& chosen) {
  const auto runs = [](const fs::path& path) { return ::access(path.c_str(), X_OK) == 0 && !fs::is_directory(path); };
  const fs::path named = chosen.empty() ? fs::path(environment("KILN_WORKER").value_or("")) : chosen;
  if (!named.empty()) {
    if (runs(named)) return fs::absolute(named);
    throw UnavailableError(fmt::format("{} names {}, which is not an executable",
                                       chosen.empty() ? "KILN_WORKER" : "CompileOptions::worker", named.string()));
  }
  std::vector<std::string> tried;
  for (const fs::path& file : {own_module_path(), executable_path()}) {
    for (const fs::path& relative : {fs::path("."), fs::path("../bin"), fs::path(build_info::library_to_programs())}) {
      const fs::path folder = (file.parent_path() / relative / "").lexically_normal();
      if (!folder.is_absolute() || std::ranges::count(tried, folder.string()) > 0) continue;
      if (runs(folder / "kiln-worker")) return folder / "kiln-worker";
      tried.push_back(folder);
    }
  }
  throw UnavailableError("the compile worker was not found: no kiln-worker in " + join(tried, ", ") +
                         "; put it beside the library or the application, or name it in KILN_WORKER");
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw UnavailableError("cannot make a socket for the compile worker: " + errno_text(errno));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

} // namespace

class Worker::Process {
public:
  explicit Process(fs::path executable, std::pair<Descriptor, Descriptor> ends = socket_pair())
      : path(std::move(executable)), channel(std::move(ends.first)), printed_(::memfd_create("kiln", MFD_CLOEXEC)) {
    Command command{.arguments = {path, "--serve", std::to_string(::getpid())},
                    .environment = compiler_environment(),
                    .directory = "/",
                    .own_group = true};
    try {
      // Ours to remove, so that a worker that is killed leaves no files.
      command.directory = scratch_.emplace().path();
      command.arguments.push_back(command.directory);
      std::erase_if(command.environment, [](const std::string& entry) { return entry.starts_with("TMPDIR="); });
      command.environment.push_back("TMPDIR=" + command.directory);
    } catch (const UnavailableError&) {
      scratch_.reset(); // NVRTC needs no folder, and the other compilers will say that they do.
    }
    child_.emplace(command, std::vector{-1, printed_.get(), printed_.get(), ends.second.get()});
  }

  /// Ends it, and says how it ended and what it printed last.
  std::string obituary() {
    constexpr off_t most = 2000;
    child_->kill(); // A process that is exiting keeps its own status.
    std::string text = describe_status(child_->wait());
    const off_t size = std::max<off_t>(0, ::lseek(printed_.get(), 0, SEEK_END));
    std::string last(static_cast<std::size_t>(std::min(size, most)), '\0');
    if (::pread(printed_.get(), last.data(), last.size(), size - std::min(size, most)) > 0)
      text.append(": ").append(trim(last));
    return text;
  }

  const fs::path path;
  const Channel channel;
  bool greeted = false;

private:
  Descriptor printed_;
  std::optional<TemporaryDirectory> scratch_;
  std::optional<Child> child_;
};

Worker::Worker(const CompileOptions& options) : options_(options) {}

Worker::~Worker() = default;

void Worker::expect(const Toolchain& toolchain, bool for_a_link, const Digest& identity) {
  Digest& known = identities_.emplace(toolchain.path + (for_a_link ? " link" : ""), identity).first->second;
  if (known == identity) return;
  if (options_.in_process) throw UnavailableError(toolchain.path + " was replaced after this process had loaded it");
  process_.reset();
  known = identity;
}

Reply Worker::run(const Job& job, const std::atomic<bool>& cancelled) {
  Reply reply = options_.in_process ? in_process_.run(job) : run_in_worker(job, cancelled);
  if (reply.kind == Reply::Kind::unavailable) throw UnavailableError(reply.output.log);
  return reply;
}

Reply Worker::run_in_worker(const Job& job, const std::atomic<bool>& cancelled) {
  std::unique_ptr<Process> process = std::move(process_);
  const bool reused = process != nullptr;
  if (!reused) process = std::make_unique<Process>(find_worker(options_.worker));

  const auto start = Clock::now();
  bool late = false;
  const auto give_up = [&] {
    late = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start) > options_.time_limit;
    return late || cancelled.load();
  };
  if (!process->greeted) {
    const std::optional<std::string> greeting = process->channel.receive(give_up);
    if (greeting && *greeting != worker_greeting())
      throw UnavailableError(fmt::format("the compile worker {} is from {}, but this is {}; use the one that was built "
                                         "with this library",
                                         process->path.string(), greeting->substr(0, 80), worker_greeting()));
    process->greeted = greeting.has_value();
  }
  if (process->greeted && process->channel.send(wire::pack(job), give_up)) {
    if (const std::optional<std::string> answer = process->channel.receive(give_up)) {
      process_ = std::move(process);
      return wire::unpack<Reply>(*answer);
    }
  }
  if (late)
    return {Reply::Kind::failed,
            {.log = fmt::format("the compiler passed its time limit of {} s and was stopped",
                                std::chrono::duration<double>(options_.time_limit).count())}};
  const std::string end = process->obituary();
  // It may have died while idle, or of an earlier job's leavings: only a fresh worker's death is this job's fault.
  if (reused && !cancelled) return run_in_worker(job, cancelled);
  if (!process->greeted && end.starts_with("exit"))
    throw UnavailableError(process->path.string() + " did not start as a compile worker; it ended with " + end);
  return {Reply::Kind::failed, {.log = "the compile worker died with " + end}};
}

} // namespace kiln::rtc
