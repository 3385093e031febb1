#include "rtc/attach_tuning/protocol.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace kiln::rtc::attach {
namespace {

/// None if `attach`, which is `bind` or `connect`, fails.
Descriptor socket_in(const std::filesystem::path& folder, int (*attach)(int, const sockaddr*, socklen_t)) {
  // The folder's own path may be too long for a socket's.
  const Descriptor place = open_file(folder, O_PATH | O_DIRECTORY);
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  ("/proc/self/fd/" + std::to_string(place.get()) + "/socket").copy(address.sun_path, sizeof address.sun_path - 1);
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? std::move(socket)
                                                                                                : Descriptor();
}

} // namespace

Descriptor listen_in(const std::filesystem::path& folder) {
  Descriptor socket = socket_in(folder, ::bind);
  if (!socket || ::listen(socket.get(), SOMAXCONN) != 0)
    throw UnavailableError("cannot make a socket in " + folder.string() + ": " + errno_text(errno));
  return socket;
}

Descriptor connect_in(const std::filesystem::path& folder) { return socket_in(folder, ::connect); }

} // namespace kiln::rtc::attach
