// Runs compilers for the process that started it: kiln-worker --serve PARENT [SCRATCH]

#include "rtc/worker/channel.hpp"
#include "rtc/worker/compilers.hpp"
#include "src/support/wire.hpp"
#include "tools/worker/attach.hpp"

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

/// Who a worker serves.
struct Parent {
  const rtc::Channel& channel;
  std::string pid{};
  std::string scratch{};
  int lifeline = -1; ///< For a fork: a socket that closes when its server ends.

  /// A process that the application forked may hold the channel open, so that alone does not tell.
  [[nodiscard]] bool has_gone() const { return std::to_string(::getppid()) != pid; }
};

/// Ends all as soon as the parent has gone, even in mid-compile.
class Watchdog {
public:
  explicit Watchdog(const Parent& parent)
      : thread_([&parent, this] {
          constexpr int poll_ms = 250;
          std::array<pollfd, 3> events{
              {{stop_.get(), POLLIN, 0}, {parent.channel.descriptor(), POLLRDHUP, 0}, {parent.lifeline, POLLRDHUP, 0}}};
          while (::poll(events.data(), events.size(), poll_ms) <= 0 && !parent.has_gone()) {}
          if (events[0].revents == 0) end_all(parent.scratch);
        }) {}
  ~Watchdog() { ::eventfd_write(stop_.get(), 1); }

private:
  Descriptor stop_{::eventfd(0, EFD_CLOEXEC)};
  std::jthread thread_;
};

/// Returns once it has precompiled a prefix, with no other thread left, and gives the reply to that.
rtc::Reply serve_calls(const Parent& parent, rtc::LoadedCompilers& compilers) {
  ::prctl(PR_SET_PDEATHSIG, SIGCONT); // A stopped worker has to wake up to notice.
  const Watchdog watchdog(parent);
  while (const std::optional<std::string> message = parent.channel.receive()) {
    auto call = wire::unpack<rtc::Call>(*message);
    rtc::Reply reply = compilers.run(call);
    if (std::holds_alternative<rtc::PrecompileRequest>(call)) return reply;
    if (!parent.channel.send(wire::pack(reply))) break;
  }
  end_all(parent.scratch);
}

/// Forks a worker for each socket that the parent hands over, and in the end waits for them all.
void fork_workers(const Parent& parent, rtc::LoadedCompilers& compilers) {
  const std::string server = std::to_string(::getpid());
  auto [held, lifeline] = rtc::socket_pair();
  (void)std::signal(SIGCHLD, SIG_IGN); // They leave no zombies.
  while (Descriptor socket = parent.channel.take_over([&] { return parent.has_gone(); })) {
    if (::fork() != 0) continue;
    ::setpgid(0, 0);
    (void)std::signal(SIGCHLD, SIG_DFL);
    ::close(rtc::worker_descriptor);
    held = Descriptor();
    const rtc::Channel channel(std::move(socket));
    (void)serve_calls({channel, server, "", lifeline.get()}, compilers);
    ::_exit(0);
  }
  held = Descriptor();
  if (!parent.has_gone()) ::wait(nullptr);
}

[[noreturn]] void serve(const std::string& pid, const std::string& scratch) {
  ::fcntl(rtc::worker_descriptor, F_SETFD, FD_CLOEXEC);
  const rtc::Channel channel{Descriptor(rtc::worker_descriptor)};
  const Parent parent{channel, pid, scratch};
  rtc::LoadedCompilers compilers;
  if (channel.send(rtc::worker_greeting()) && channel.send(wire::pack(serve_calls(parent, compilers))))
    fork_workers(parent, compilers);
  end_all(scratch);
}

} // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): std::terminate prints the cause before the parent sees the channel close.
int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
#if KILN_HAS_ATTACH
  if (arguments.size() > 5 && arguments[0] == "--attach") answer_an_application(arguments);
#endif
  if (arguments.size() < 2 || arguments[0] != "--serve") {
    std::cerr << "This is the compile worker of " << rtc::worker_greeting() << ". The library starts it.\n";
    return 2;
  }
  serve(arguments[1], arguments.size() > 2 ? arguments[2] : "");
}
