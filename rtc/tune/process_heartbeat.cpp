#include "rtc/tune/process_heartbeat.hpp"

#include "src/support/digest.hpp"
#include "src/support/publish.hpp"

#include <kiln/error.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <random>

namespace kiln::tuning {
namespace {

std::string this_machine() {
  utsname system{};
  ::uname(&system);
  return Digest::of(static_cast<const char*>(system.nodename)).hex().substr(0, 12);
}

Descriptor locked_file(const std::filesystem::path& path) {
  write_file(path, "");
  Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!file) throw Error(Diagnostic{.where = {.file = path.parent_path().string()}, .message = errno_text(errno)});
  ::flock(file.get(), LOCK_EX | LOCK_NB); // Where there are no locks, the heartbeat alone serves.
  return file;
}

} // namespace

ProcessHeartbeat::ProcessHeartbeat(std::filesystem::path folder)
    : folder_(std::move(folder)), machine_(this_machine()),
      name_(fmt::format("{}-{}-{:08x}", machine_, ::getpid(), std::random_device{}())),
      file_(locked_file(folder_ / name_)) {}

ProcessHeartbeat::~ProcessHeartbeat() { ::unlink((folder_ / name_).c_str()); }

ProcessHeartbeat::State ProcessHeartbeat::state_of(const std::string& other,
                                                   std::chrono::seconds longest_silence) const {
  const Descriptor file(::open((folder_ / other).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return errno == ENOENT ? State::gone : State::alive;
  bool locked = false;
  if (other.starts_with(machine_)) {
    if (::flock(file.get(), LOCK_SH | LOCK_NB) == 0) return State::gone;
    locked = errno == EWOULDBLOCK;
  }
  // Both times come from the file server, so the machines' clocks need not agree.
  beat();
  const auto mine = file_.last();
  const auto theirs = Heartbeat::last_at(folder_ / other);
  if (!mine || !theirs || mine->time - theirs->time <= longest_silence) return State::alive;
  return locked ? State::stuck : State::gone;
}

} // namespace kiln::tuning
