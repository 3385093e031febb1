#include "src/support/forks.hpp"

#include <pthread.h>

namespace kiln {

// Not getpid(): a launch asks, and that is a system call.
unsigned Maker::forks_so_far() noexcept {
  static unsigned forks = 0;
  [[maybe_unused]] static const int once = ::pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

} // namespace kiln
