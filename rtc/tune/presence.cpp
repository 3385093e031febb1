#include "rtc/tune/presence.hpp"

#include "src/support/digest.hpp"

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

} // namespace

Presence::Presence(std::filesystem::path folder)
    : folder_(std::move(folder)), machine_(this_machine()),
      name_(fmt::format("{}-{}-{:08x}", machine_, ::getpid(), std::random_device{}())) {
  write_file(folder_ / name_, "");
  file_ = Descriptor(::open((folder_ / name_).c_str(), O_RDWR | O_CLOEXEC));
  if (!file_) throw Error(Diagnostic{.where = {.file = folder_.string()}, .message = errno_text(errno)});
  ::flock(file_.get(), LOCK_EX | LOCK_NB); // Where there are no locks, the heartbeat alone serves.
}

Presence::~Presence() { ::unlink((folder_ / name_).c_str()); }

void Presence::heartbeat() const { ::futimens(file_.get(), nullptr); }

Presence::State Presence::state_of(const std::string& other, std::chrono::seconds longest_silence) const {
  const Descriptor file(::open((folder_ / other).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return errno == ENOENT ? State::gone : State::alive;
  bool locked = false;
  if (other.starts_with(machine_)) {
    if (::flock(file.get(), LOCK_SH | LOCK_NB) == 0) return State::gone;
    locked = errno == EWOULDBLOCK;
  }
  // Both times come from the file server, so the machines' clocks need not agree.
  heartbeat();
  struct stat mine{};
  struct stat theirs{};
  if (::fstat(file_.get(), &mine) != 0 || ::fstat(file.get(), &theirs) != 0) return State::alive;
  if (mine.st_mtime - theirs.st_mtime <= longest_silence.count()) return State::alive;
  return locked ? State::stuck : State::gone;
}

} // namespace kiln::tuning
