#include "rtc/load/device_data.hpp"

#include <fmt/format.h>

namespace kiln {
namespace {

/// Whether there is anything to do.
bool any_bytes(const void* to, const void* from, std::size_t bytes) {
  if (bytes != 0 && (to == nullptr || from == nullptr))
    throw InputError(fmt::format("cannot {} {} bytes through a null pointer", to == nullptr ? "write" : "read", bytes));
  return bytes != 0;
}

void show_to_a_tuner(const detail::DeviceData& device, const void* from, std::size_t bytes, StreamRef stream) {
  // With no lock while there is none, since a forked child may find that held.
  if (!device.has_copy_watcher->load()) return;
  std::unique_lock lock(*device.mutex);
  const auto watcher = device.copy_watcher.lock();
  lock.unlock();
  if (watcher) (*watcher)(from, bytes, device.native(stream));
}

} // namespace

void detail::DeviceData::refuse_stream() const {
  throw InputError(fmt::format("the stream is another back end's, not one of {} ({})", info.name, target.name()));
}

const Target& Device::target() const noexcept { return impl_->target; }

const DeviceInfo& Device::info() const noexcept { return impl_->info; }

void Device::synchronize() const { impl_->driver->synchronize(); }

std::shared_ptr<void> Device::allocate(std::size_t bytes) const {
  if (bytes == 0) return nullptr;
  return {impl_->driver->allocate(bytes), [driver = impl_->driver](void* memory) { driver->release(memory); }};
}

std::size_t Device::free_bytes() const { return impl_->driver->free_bytes(); }

void Device::upload(void* to, const void* host, std::size_t bytes, StreamRef stream) const {
  if (any_bytes(to, host, bytes)) impl_->driver->copy_and_wait(to, host, bytes, impl_->native(stream));
}

void Device::download(void* host, const void* from, std::size_t bytes, StreamRef stream) const {
  if (!any_bytes(host, from, bytes)) return;
  show_to_a_tuner(*impl_, from, bytes, stream);
  impl_->driver->copy_and_wait(host, from, bytes, impl_->native(stream));
}

void Device::copy(void* to, const void* from, std::size_t bytes, StreamRef stream) const {
  if (!any_bytes(to, from, bytes)) return;
  show_to_a_tuner(*impl_, from, bytes, stream);
  impl_->driver->copy(to, from, bytes, impl_->native(stream));
}

void Device::fill_bytes(void* to, unsigned char byte, std::size_t bytes, StreamRef stream) const {
  if (any_bytes(to, &byte, bytes)) impl_->driver->fill(to, byte, bytes, impl_->native(stream));
}

} // namespace kiln
