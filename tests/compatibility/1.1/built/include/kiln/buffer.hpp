#pragma once

#include <kiln/runtime.hpp>

namespace kiln {

/// Device memory for code that wants to run on every back end. It converts to a pointer in a launch.
template <class T> class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

public:
  /// Uninitialised.
  Buffer(Device device, std::size_t size)
      : device_(std::move(device)), memory_(device_.allocate(bytes_for(size))), size_(size) {}
  Buffer(Device device, std::span<const T> values) : Buffer(std::move(device), values.size()) { upload(values); }
  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) noexcept = default;

  [[nodiscard]] T* data() const noexcept { return static_cast<T*>(memory_.get()); }
  operator T*() const noexcept { return data(); }
  [[nodiscard]] std::size_t size() const noexcept { return memory_ ? size_ : 0; }

  /// Fills its start. Both copies return when they are done, after the stream's earlier work.
  void upload(std::span<const T> values, StreamRef stream = {}) {
    if (values.size() > size())
      throw InputError(std::to_string(values.size()) + " values do not fit a buffer of " + std::to_string(size()));
    device_.upload(data(), values.data(), values.size_bytes(), stream);
  }
  [[nodiscard]] std::vector<T> download(StreamRef stream = {}) const {
    std::vector<T> values(size());
    device_.download(values.data(), data(), size() * sizeof(T), stream);
    return values;
  }
  /// Queues setting every byte.
  void fill_bytes(unsigned char byte, StreamRef stream = {}) {
    device_.fill_bytes(data(), byte, size() * sizeof(T), stream);
  }

private:
  static std::size_t bytes_for(std::size_t size) {
    if (size > std::numeric_limits<std::size_t>::max() / sizeof(T))
      throw InputError("a buffer of " + std::to_string(size) + " values is larger than any memory");
    return size * sizeof(T);
  }

  Device device_;
  std::shared_ptr<void> memory_;
  std::size_t size_;
};

template <class T> Buffer(Device, std::vector<T>) -> Buffer<T>;

} // namespace kiln
