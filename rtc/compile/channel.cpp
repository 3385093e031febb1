#include "rtc/compile/channel.hpp"

#include "src/support/build_info.hpp"

#include <kiln/version.hpp>

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>

namespace kiln::rtc {

std::string worker_greeting() { return "kiln " + std::string(version()) + ", build " + std::string(build_info::id()); }

bool Channel::transfer(char* bytes, std::size_t count, bool sending, const GiveUp& give_up) const {
  constexpr int patience_ms = 20;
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
    ::poll(&ready, 1, give_up ? patience_ms : -1);
  }
  return true;
}

bool Channel::send(std::string_view message, const GiveUp& give_up) const {
  std::uint64_t size = message.size();
  return transfer(reinterpret_cast<char*>(&size), sizeof size, true, give_up) &&
         transfer(const_cast<char*>(message.data()), message.size(), true, give_up);
}

std::optional<std::string> Channel::receive(const GiveUp& give_up) const {
  constexpr std::uint64_t largest = std::uint64_t{1} << 32U; // Beyond it, the other end is not speaking our protocol.
  std::uint64_t size = 0;
  if (!transfer(reinterpret_cast<char*>(&size), sizeof size, false, give_up) || size > largest) return std::nullopt;
  std::string message(size, '\0');
  if (!transfer(message.data(), message.size(), false, give_up)) return std::nullopt;
  return message;
}

bool Channel::is_closed(int wait_ms) const {
  pollfd end{socket_.get(), POLLRDHUP, 0};
  return ::poll(&end, 1, wait_ms) > 0;
}

} // namespace kiln::rtc
