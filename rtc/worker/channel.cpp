#include "rtc/worker/channel.hpp"

#include "src/support/build_info.hpp"
#include "src/support/wire.hpp"

#include <kiln/version.hpp>

#include <kiln/error.hpp>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstring>

namespace kiln::rtc {
namespace {

/// One byte, with room for one descriptor beside it.
struct Parcel {
  Parcel() {
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = control.size();
  }
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{};
};

} // namespace

std::pair<Descriptor, Descriptor> socket_pair() {
  const StandardNumbersTaken taken;
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw UnavailableError("cannot make a socket for the compile worker: " + errno_text(errno));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string worker_greeting() { return "kiln " + std::string(version()) + ", build " + std::string(build_info::id()); }

bool Channel::transfer(char* bytes, std::size_t count, bool sending, const GiveUp& give_up) const {
  constexpr int poll_ms = 20;
  while (count > 0) {
    // MSG_NOSIGNAL: a dead worker must not cost the application a SIGPIPE.
    const ssize_t moved = sending ? ::send(socket_.get(), bytes, count, MSG_DONTWAIT | MSG_NOSIGNAL)
                                  : ::recv(socket_.get(), bytes, count, MSG_DONTWAIT);
    if (moved > 0) {
      bytes += moved;
      count -= static_cast<std::size_t>(moved);
      continue;
    }
    if (moved == 0 || (errno != EAGAIN && errno != EINTR) || (give_up && give_up())) return false;
    pollfd ready{socket_.get(), static_cast<short>(sending ? POLLOUT : POLLIN), 0};
    ::poll(&ready, 1, give_up ? poll_ms : -1);
  }
  return true;
}

bool Channel::send(std::string_view message, const GiveUp& give_up) const {
  std::string length = wire::pack(std::uint64_t{message.size()});
  return transfer(length.data(), length.size(), true, give_up) &&
         transfer(const_cast<char*>(message.data()), message.size(), true, give_up);
}

std::optional<std::string> Channel::receive(const GiveUp& give_up) const {
  constexpr std::uint64_t largest = std::uint64_t{1} << 32U; // Beyond it, the other end is not speaking our protocol.
  std::string length(sizeof largest, '\0');
  if (!transfer(length.data(), length.size(), false, give_up)) return std::nullopt;
  const auto size = wire::unpack<std::uint64_t>(length);
  if (size > largest) return std::nullopt;
  std::string message(size, '\0');
  if (!transfer(message.data(), message.size(), false, give_up)) return std::nullopt;
  return message;
}

bool Channel::is_closed(int wait_ms) const {
  pollfd end{socket_.get(), POLLRDHUP, 0};
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(wait_ms);
  int ready = 0;
  while ((ready = ::poll(&end, 1, wait_ms)) < 0 && errno == EINTR && std::chrono::steady_clock::now() < until) {}
  return ready > 0;
}

void Channel::hang_up() const { ::shutdown(socket_.get(), SHUT_WR); }

bool Channel::hand_over(const Descriptor& descriptor) const {
  Parcel parcel;
  cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
  header->cmsg_len = CMSG_LEN(sizeof(int));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  const int fd = descriptor.get();
  std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
  return ::sendmsg(socket_.get(), &parcel.message, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

Descriptor Channel::take_over(const GiveUp& give_up) const {
  constexpr int poll_ms = 250;
  for (pollfd ready{socket_.get(), POLLIN, 0}; ::poll(&ready, 1, poll_ms) <= 0;)
    if (give_up()) return {};
  Parcel parcel;
  if (::recvmsg(socket_.get(), &parcel.message, MSG_CMSG_CLOEXEC) != 1) return {};
  const cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
  int fd = -1;
  if (header != nullptr) std::memcpy(&fd, CMSG_DATA(header), sizeof fd);
  return Descriptor(fd);
}

} // namespace kiln::rtc
