#include "src/support/process.hpp"

#include "src/support/places.hpp"
#include "src/support/text.hpp"

#include <kiln/error.hpp>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

namespace kiln {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::pair<Descriptor, Descriptor> make_pipe() {
  const StandardNumbersTaken taken;
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw UnavailableError("cannot make a pipe: " + errno_text(errno));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::optional<int> run_to_its_end(const Invocation& command, std::string& output) {
  auto [reading, writing] = make_pipe();
  Child child(command, {-1, writing.get(), writing.get()});
  writing = Descriptor();
  std::array<char, 4096> buffer{};
  const bool is_timed = command.time_limit.count() != 0;
  const auto end = std::chrono::steady_clock::now() + command.time_limit;
  for (pollfd ready{reading.get(), POLLIN, 0};;) {
    constexpr int poll_ms = 100;
    if (is_timed && std::chrono::steady_clock::now() > end) return W_EXITCODE(0, SIGKILL);
    if (is_timed && ::poll(&ready, 1, poll_ms) <= 0) continue;
    const ssize_t got = TEMP_FAILURE_RETRY(::read(reading.get(), buffer.data(), buffer.size()));
    if (got <= 0) break;
    output.append(buffer.data(), static_cast<std::size_t>(got));
  }
  return child.wait();
}

} // namespace

Child::Child(const Invocation& command, const std::vector<int>& descriptors) : own_group_(command.own_group) {
  const auto arguments = pointers_to(command.arguments);
  const auto variables = pointers_to(command.environment);
  const int count = static_cast<int>(descriptors.size());
  // Copies above the targets, so that placing one overwrites no other.
  std::vector<Descriptor> copies;
  copies.reserve(descriptors.size());
  for (const int fd : descriptors)
    if (!copies.emplace_back(fd < 0 ? -1 : ::fcntl(fd, F_DUPFD_CLOEXEC, count)) && fd >= 0)
      throw UnavailableError("cannot start " + command.arguments[0] + ": " + errno_text(errno));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; target < count; ++target) {
    const auto at = static_cast<std::size_t>(target);
    if (descriptors[at] < 0)
      posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
    else
      posix_spawn_file_actions_adddup2(&actions, copies[at].get(), target);
  }
#if __GLIBC_PREREQ(2, 34)
  posix_spawn_file_actions_addclosefrom_np(&actions, count);
#endif
  if (!command.directory.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                           (own_group_ ? POSIX_SPAWN_SETPGROUP : 0)));

  const int error = ::posix_spawn(&pid_, arguments[0], &actions, &attributes, arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw UnavailableError("cannot start " + command.arguments[0] + ": " + errno_text(error));
}

Child::~Child() {
  kill();
  wait();
}

void Invocation::set(const std::string& variable) {
  const std::string_view name = std::string_view(variable).substr(0, variable.find('=') + 1);
  std::erase_if(environment, [&](const std::string& earlier) { return earlier.starts_with(name); });
  environment.push_back(variable);
}

bool Child::has_ended() const noexcept {
  siginfo_t info{};
  return pid_ <= 0 || ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void Child::kill() const noexcept {
  if (pid_ > 0) ::kill(own_group_ ? -pid_ : pid_, SIGKILL);
}

std::optional<int> Child::wait() noexcept {
  if (int status = 0; pid_ > 0 && TEMP_FAILURE_RETRY(::waitpid(pid_, &status, 0)) == pid_) status_ = status;
  pid_ = 0;
  return status_;
}

Finished run(const Invocation& command) {
  std::string output;
  if (const std::optional<int> status = run_to_its_end(command, output)) return {*status, std::move(output)};

  // The application has kept the status from us, so a shell has to tell it.
  constexpr std::size_t digits = 3;
  Invocation watched = command;
  watched.arguments.insert(watched.arguments.begin(), {"/bin/sh", "-c", R"("$@"; printf ' %03d' $?)", "sh"});
  output.clear();
  (void)run_to_its_end(watched, output);
  const std::size_t last = output.rfind(' ');
  if (last == std::string::npos || output.size() - last != digits + 1)
    throw UnavailableError("cannot learn whether " + command.arguments[0] + " succeeded");
  return {W_EXITCODE(std::stoi(output.substr(last)), 0), output.substr(0, last)};
}

std::string describe_status(int status) {
  if (!WIFSIGNALED(status)) return "exit code " + std::to_string(WEXITSTATUS(status));
  return "signal " + std::to_string(WTERMSIG(status)) + " (" + ::strsignal(WTERMSIG(status)) + ")";
}

std::vector<std::string> whole_environment() {
  std::vector<std::string> variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) variables.emplace_back(*entry);
  return variables;
}

std::vector<std::string> compiler_environment() {
  // The vendors' own caches would hide what kiln needs from a compile, and are not keyed by all that it reads.
  std::vector<std::string> variables{"LC_ALL=C", "AMD_COMGR_CACHE=0", "CUDA_CACHE_DISABLE=1"};
  for (const char* name : {"PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"})
    if (const auto value = environment(name)) variables.push_back(std::string(name) + "=" + *value);
  if (const auto folder = chosen_temporary_folder()) variables.push_back("TMPDIR=" + folder->string());
  const auto folders = paths_in_variable("LD_LIBRARY_PATH"); // Absolute: a compiler has another working directory.
  if (!folders.empty()) variables.push_back("LD_LIBRARY_PATH=" + join({folders.begin(), folders.end()}, ":"));
  return variables;
}

} // namespace kiln
