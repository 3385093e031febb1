#pragma once

#include <kiln/standard.hpp>
#include <kiln/target.hpp>

#include <cstddef>

struct CUstream_st;
struct ihipStream_t;

namespace kiln {

namespace detail {
struct StreamData;
struct EventData;
} // namespace detail

/// A stream that someone else owns: a `cudaStream_t`, a `hipStream_t`, a `kiln::Stream`, or `{}` for the default.
class StreamRef {
public:
  StreamRef() = default;
  StreamRef(std::nullptr_t) {}
  StreamRef(CUstream_st* stream) : handle_(stream), backend_(Backend::cuda) {}
  StreamRef(ihipStream_t* stream) : handle_(stream), backend_(Backend::hip) {}

  [[nodiscard]] void* native() const noexcept { return handle_; }
  /// Whether a device of that back end can use it.
  [[nodiscard]] bool belongs_to(Backend backend) const noexcept { return handle_ == nullptr || backend_ == backend; }

private:
  friend class Stream;
  void* handle_ = nullptr;
  Backend backend_ = Backend::cpu;
};

/// From `Device::stream()`. Copies name the same stream, which lives until the last has gone.
class KILN_API Stream {
public:
  /// Waits for its work. Throws DeviceError if a kernel failed.
  void synchronize() const;
  operator StreamRef() const noexcept;
  /// On a GPU, the `cudaStream_t` or `hipStream_t`.
  [[nodiscard]] void* native() const noexcept;

private:
  friend struct detail::Access;
  explicit Stream(std::shared_ptr<const detail::StreamData> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const detail::StreamData> impl_;
};

/// From `Device::event()`: a point in a stream's work, timed by the device.
class KILN_API Event {
public:
  void record(StreamRef stream = {}) const;
  void synchronize() const;
  /// Makes the later work of `stream` wait for this event.
  void make_wait(StreamRef stream) const;
  /// Waits for both events, which must have been recorded on one device.
  [[nodiscard]] double milliseconds_since(const Event& start) const;

private:
  friend struct detail::Access;
  explicit Event(std::shared_ptr<const detail::EventData> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const detail::EventData> impl_;
};

} // namespace kiln
