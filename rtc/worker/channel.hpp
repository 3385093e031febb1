#pragma once

#include "src/support/system.hpp"

#include <functional>

namespace kiln::rtc {

/// The descriptor on which a worker finds its parent.
constexpr int worker_descriptor = 3;

/// A worker's first message, by which one from another build is known.
[[nodiscard]] std::string worker_greeting();

/// Throws UnavailableError.
[[nodiscard]] std::pair<Descriptor, Descriptor> socket_pair();

/// Whole messages over a socket. While it waits it asks `give_up`, if there is one, many times a second.
class Channel {
public:
  using GiveUp = std::function<bool()>;

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// False, or nothing, if the other end has gone or it gave up.
  [[nodiscard]] bool send(std::string_view message, const GiveUp& give_up = {}) const;
  [[nodiscard]] std::optional<std::string> receive(const GiveUp& give_up = {}) const;
  [[nodiscard]] bool is_closed(int wait_ms = 0) const;
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  /// The other end sees it closed, even if a fork of this process holds the socket too. It can still answer.
  void hang_up() const;

  /// Gives the other end a copy of a descriptor.
  [[nodiscard]] bool hand_over(const Descriptor& descriptor) const;
  /// None if the other end has gone or it gave up.
  [[nodiscard]] Descriptor take_over(const GiveUp& give_up) const;

private:
  [[nodiscard]] bool transfer(char* bytes, std::size_t count, bool sending, const GiveUp& give_up) const;

  Descriptor socket_;
};

} // namespace kiln::rtc
