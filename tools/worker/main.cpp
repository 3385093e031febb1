// Compiles jobs for the process that started it: kiln-worker --serve PARENT [SCRATCH]

#include "rtc/compile/backends.hpp"
#include "rtc/compile/channel.hpp"
#include "src/support/wire.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>
#include <thread>

namespace {

using namespace kiln;

/// Ends this process and the compilers that it runs.
[[noreturn]] void end_all(const std::string& scratch) {
  std::error_code ignored;
  if (!scratch.empty()) std::filesystem::remove_all(scratch, ignored);
  ::kill(-::getpid(), SIGKILL);
  ::_exit(0);
}

/// A process that the application forked may hold the socket open, so that alone does not tell.
bool is_orphan(const std::string& parent) { return std::to_string(::getppid()) != parent; }

/// Ends all as soon as the parent has gone, even in mid-compile.
class Watchdog {
public:
  Watchdog(const rtc::Channel& channel, const std::string& parent, const std::string& scratch)
      : thread_([&, this] {
          constexpr int patience_ms = 250;
          std::array<pollfd, 2> events{{{channel.descriptor(), POLLRDHUP, 0}, {stop_.get(), POLLIN, 0}}};
          while (::poll(events.data(), events.size(), patience_ms) <= 0 && !is_orphan(parent)) {}
          if (events[1].revents == 0) end_all(scratch);
        }) {}
  ~Watchdog() { ::eventfd_write(stop_.get(), 1); }

private:
  Descriptor stop_{::eventfd(0, EFD_CLOEXEC)};
  std::jthread thread_;
};

/// Returns once a job has had its lead parsed, with no other thread left, and gives the reply to that.
rtc::Reply compile_jobs(const rtc::Channel& channel, rtc::LoadedCompilers& compilers, const std::string& parent,
                        const std::string& scratch) {
  const Watchdog watchdog(channel, parent, scratch);
  while (const std::optional<std::string> message = channel.receive()) {
    const auto job = wire::unpack<rtc::Job>(*message);
    rtc::Reply reply = compilers.run(job);
    if (!job.lead.headers.empty()) return reply;
    if (!channel.send(wire::pack(reply))) break;
  }
  end_all(scratch);
}

/// Forks a worker for each socket that the parent hands over.
void fork_workers(const rtc::Channel& channel, rtc::LoadedCompilers& compilers, const std::string& parent) {
  const std::string seed = std::to_string(::getpid());
  (void)std::signal(SIGCHLD, SIG_IGN); // They leave no zombies.
  while (Descriptor socket = channel.take_over([&] { return is_orphan(parent); })) {
    if (::fork() != 0) continue;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::close(rtc::worker_descriptor);
    (void)compile_jobs(rtc::Channel(std::move(socket)), compilers, seed, "");
    ::_exit(0);
  }
  (void)std::signal(SIGTERM, SIG_IGN);
  ::kill(-::getpid(), SIGTERM);
  ::wait(nullptr); // For all of them, since SIGCHLD is ignored.
}

[[noreturn]] void serve(const std::string& parent, const std::string& scratch) {
  ::prctl(PR_SET_PDEATHSIG, SIGCONT); // A stopped worker has to wake up to notice.
  ::fcntl(rtc::worker_descriptor, F_SETFD, FD_CLOEXEC);
  const rtc::Channel channel{Descriptor(rtc::worker_descriptor)};
  rtc::LoadedCompilers compilers;
  if (channel.send(rtc::worker_greeting()) &&
      channel.send(wire::pack(compile_jobs(channel, compilers, parent, scratch))))
    fork_workers(channel, compilers, parent);
  end_all(scratch);
}

} // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() < 2 || arguments[0] != "--serve") {
    std::cerr << "This is the compile worker of " << rtc::worker_greeting() << ". The library starts it.\n";
    return 2;
  }
  serve(arguments[1], arguments.size() > 2 ? arguments[2] : "");
}
