// Runs compilers for the process that started it: kiln-worker --serve PARENT [SCRATCH]

#include "rtc/toolchain/opened_files.hpp"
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
#include <cstdio>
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
  rtc::Channel channel;
  std::string pid{};
  std::string scratch{};
  Descriptor lifeline{}; ///< For a fork: a socket that closes when its server ends.

  /// A process that the application forked may hold the channel open, so that alone does not tell.
  [[nodiscard]] bool has_gone() const { return std::to_string(::getppid()) != pid; }
};

/// Ends all as soon as the parent has gone, even in mid-compile.
class Watchdog {
public:
  explicit Watchdog(const Parent& parent)
      : thread_([&parent, this] {
          constexpr int poll_ms = 250;
          std::array<pollfd, 3> events{{{stop_.get(), POLLIN, 0},
                                        {parent.channel.descriptor(), POLLRDHUP, 0},
                                        {parent.lifeline.get(), POLLRDHUP, 0}}};
          while (::poll(events.data(), events.size(), poll_ms) <= 0 && !parent.has_gone()) {}
          if (events[0].revents == 0) end_all(parent.scratch);
        }) {}
  ~Watchdog() { ::eventfd_write(stop_.get(), 1); }

private:
  Descriptor stop_{::eventfd(0, EFD_CLOEXEC)};
  std::jthread thread_;
};

class Service {
public:
  explicit Service(Parent parent) : parent_(std::move(parent)) {}

  [[noreturn]] void run() {
    watch();
    send(rtc::worker_greeting());
    for (rtc::LoadedCompilers compilers;;) {
      rtc::Call call = receive();
      send(wire::pack(compilers.run(call, [this] { return next_source(); })));
    }
  }

private:
  void watch() {
    ::prctl(PR_SET_PDEATHSIG, SIGCONT); // A stopped worker has to wake up to notice.
    watchdog_.emplace(parent_);
  }

  void send(const std::string& message) const {
    if (!parent_.channel.send(message)) end_all(parent_.scratch);
  }

  [[nodiscard]] rtc::Call receive() const {
    const std::optional<std::string> message = parent_.channel.receive();
    if (!message) end_all(parent_.scratch);
    return wire::unpack<rtc::Call>(*message);
  }

  /// Forks a worker for each socket that the parent hands over, and in the end waits for them all.
  rtc::SourceSet next_source() {
    watchdog_.reset(); // Only a process with one thread can fork safely.
    send(wire::pack(rtc::Reply(std::string())));
    const std::string server = std::to_string(::getpid());
    auto [held, lifeline] = rtc::socket_pair();
    (void)std::signal(SIGCHLD, SIG_IGN); // They leave no zombies.
    while (Descriptor socket = parent_.channel.take_over([this] { return parent_.has_gone(); })) {
      if (::fork() != 0) continue;
      ::setpgid(0, 0);
      (void)std::signal(SIGCHLD, SIG_DFL);
      parent_ = {rtc::Channel(std::move(socket)), server, "", std::move(lifeline)};
      watch();
      return std::get<rtc::SourceSet>(receive());
    }
    held = Descriptor();
    if (!parent_.has_gone()) ::wait(nullptr);
    end_all(parent_.scratch);
  }

  Parent parent_;
  std::optional<Watchdog> watchdog_;
};

} // namespace

/// Stands in front of the C library's for the compilers that a worker loads.
extern "C" [[gnu::visibility("default")]] std::FILE* watched_fopen(const char* path, const char* mode) __asm__("fopen");

std::FILE* watched_fopen(const char* path, const char* mode) {
  if (rtc::before_opening) rtc::before_opening(path);
  return ::fopen64(path, mode);
}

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
  ::fcntl(rtc::worker_descriptor, F_SETFD, FD_CLOEXEC);
  Service({rtc::Channel(Descriptor(rtc::worker_descriptor)), arguments[1], arguments.size() > 2 ? arguments[2] : ""})
      .run();
}
