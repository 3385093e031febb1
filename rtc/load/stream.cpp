#include "rtc/load/device_data.hpp"
#include "src/support/access.hpp"
#include "src/support/handle.hpp"

#include <atomic>

namespace kiln {

struct detail::StreamData {
  std::shared_ptr<const DeviceData> device;
  Handle<void*> handle;
};

struct detail::EventData {
  std::shared_ptr<const DeviceData> device;
  Handle<void*> handle;
  mutable std::atomic<bool> recorded = false;
};

Stream Device::stream() const {
  auto data = std::make_shared<detail::StreamData>();
  rtc::Driver* driver = impl_->driver.get();
  data->device = impl_;
  data->handle = {driver->create_stream(), [driver](void* stream) { driver->destroy_stream(stream); }};
  return detail::Access::make<Stream>(std::move(data));
}

void Stream::synchronize() const { impl_->device->driver->synchronize_stream(native()); }

void* Stream::native() const noexcept { return impl_->handle.get(); }

Stream::operator StreamRef() const noexcept {
  StreamRef reference;
  reference.handle_ = native();
  reference.backend_ = impl_->device->target.backend();
  return reference;
}

Event Device::event() const {
  auto data = std::make_shared<detail::EventData>();
  rtc::Driver* driver = impl_->driver.get();
  data->device = impl_;
  data->handle = {driver->create_event(), [driver](void* event) { driver->destroy_event(event); }};
  return detail::Access::make<Event>(std::move(data));
}

void Event::record(StreamRef stream) const {
  impl_->device->driver->record_event(impl_->handle.get(), impl_->device->native(stream));
  impl_->recorded = true;
}

void Event::synchronize() const {
  if (impl_->recorded) impl_->device->driver->synchronize_event(impl_->handle.get());
}

void Event::make_wait(StreamRef stream) const {
  void* native = impl_->device->native(stream);
  if (impl_->recorded) impl_->device->driver->wait_event(native, impl_->handle.get());
}

double Event::milliseconds_since(const Event& start) const {
  const detail::DeviceData& device = *impl_->device;
  const detail::DeviceData& other = *start.impl_->device;
  if (device.target.backend() != other.target.backend() || device.info.index != other.info.index)
    throw InputError("two events of different devices have no time between them");
  if (!impl_->recorded || !start.impl_->recorded) throw InputError("an event that was never recorded has no time");
  start.synchronize();
  synchronize();
  return device.driver->elapsed_milliseconds(start.impl_->handle.get(), impl_->handle.get());
}

} // namespace kiln
