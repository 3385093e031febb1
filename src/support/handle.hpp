#pragma once

#include <functional>
#include <utility>

namespace kiln {

/// Owns one object of a driver or a compiler. `release` must not throw.
template <class T> class Handle {
public:
  Handle() = default;
  Handle(T object, std::function<void(T)> release) : object_(object), release_(std::move(release)) {}
  Handle(Handle&& other) noexcept : object_(other.object_), release_(std::exchange(other.release_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(object_, other.object_);
    std::swap(release_, other.release_);
    return *this;
  }
  ~Handle() {
    if (release_) release_(object_);
  }

  [[nodiscard]] T get() const noexcept { return object_; }

private:
  T object_{};
  std::function<void(T)> release_;
};

} // namespace kiln
