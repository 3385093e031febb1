#include "rtc/toolchain/driver.hpp"

namespace kiln::rtc {

void Driver::copy_and_wait(void* to, const void* from, std::size_t bytes, void* stream) {
  // Asked first, because trying would spoil the application's graph.
  if (is_capturing(stream))
    throw InputError("a copy to or from the host waits for its stream, so it cannot be captured into a graph; "
                     "Module::queue_write and Device::copy can");
  copy(to, from, bytes, stream);
  synchronize_stream(stream);
}

} // namespace kiln::rtc
