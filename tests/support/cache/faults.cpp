#include "tests/support/cache/faults.hpp"

#include "src/support/process.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace kiln::testing {

namespace fs = std::filesystem;

constexpr std::chrono::minutes longest_wait(2);

Fork::Fork(const std::function<std::string()>& body) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: " + errno_text(errno));
  pipe_ = Descriptor(ends[0]);
  const Descriptor writing(ends[1]);
  pid_ = ::fork();
  if (pid_ < 0) throw Error("cannot fork: " + errno_text(errno));
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::string text;
  try {
    text = body();
  } catch (const std::exception& error) {
    text = error.what();
  }
  ::_exit(write_all(writing.get(), text) ? 0 : 1);
}

Fork::~Fork() {
  signal(SIGKILL);
  if (pid_ > 0) ::waitpid(pid_, nullptr, 0);
}

void Fork::signal(int number) const {
  if (pid_ > 0) ::kill(pid_, number);
}

std::string Fork::result() {
  std::string text;
  std::array<char, 4096> buffer{};
  for (pollfd readable{pipe_.get(), POLLIN, 0};;) {
    if (::poll(&readable, 1, std::chrono::milliseconds(longest_wait).count()) == 0) return "it hangs";
    const ssize_t got = ::read(pipe_.get(), buffer.data(), buffer.size());
    if (got <= 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(got));
  }
  int status = 0;
  ::waitpid(std::exchange(pid_, 0), &status, 0);
  return status == 0 ? text : "ended by " + describe_status(status);
}

void give_up_privileges() {
  // Root without capabilities still reaches its own build folder, which another user might not.
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  if (::syscall(SYS_capset, &header, none.data()) != 0) throw Error("cannot drop capabilities: " + errno_text(errno));
}

bool mount_small_disk(const fs::path& folder, std::size_t bytes) {
  return ::unshare(CLONE_NEWNS) == 0 && ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         ::mount("tmpfs", folder.c_str(), "tmpfs", 0, ("size=" + std::to_string(bytes)).c_str()) == 0;
}

bool break_file_locks() {
  const auto load = [](std::size_t offset) {
    return sock_filter BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<unsigned>(offset));
  };
  const auto jump_if = [](unsigned value, unsigned char equal, unsigned char other) {
    return sock_filter BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, equal, other);
  };
  std::array filter{load(offsetof(seccomp_data, nr)),
                    jump_if(SYS_flock, 7, 0),
                    jump_if(SYS_fcntl, 0, 5),
                    load(offsetof(seccomp_data, args) + sizeof(std::uint64_t)),
                    jump_if(F_SETLK, 4, 0),
                    jump_if(F_SETLKW, 3, 0),
                    jump_if(F_OFD_SETLK, 2, 0),
                    jump_if(F_OFD_SETLKW, 1, 0),
                    sock_filter BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                    sock_filter BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOLCK)};
  const sock_fprog program{filter.size(), filter.data()};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

std::vector<fs::path> files_of(rtc::cache::Kind kind, const fs::path& folder) {
  std::vector<fs::path> files;
  for (const std::string& name : rtc::cache::Folder(folder, true).names())
    if (rtc::cache::kind_of(name) == kind) files.push_back(folder / name);
  std::ranges::sort(files);
  return files;
}

void overwrite(const fs::path& file, std::string_view bytes) {
  const fs::file_time_type modified = fs::last_write_time(file);
  const Descriptor opened(::open(file.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  if (!opened || !write_all(opened.get(), bytes)) throw Error("cannot overwrite " + file.string());
  fs::last_write_time(file, modified);
}

void flip_bit(const fs::path& file, std::size_t bit) {
  std::string bytes = read_file(file).value();
  char& byte = bytes.at((bit / 8) % bytes.size());
  byte = static_cast<char>(byte ^ (1 << (bit % 8)));
  overwrite(file, bytes);
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

} // namespace kiln::testing
