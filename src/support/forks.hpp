#pragma once

#include <atomic>
#include <memory>

// A forked child has none of its parent's threads, and its workers are still the parent's. So it must neither use nor
// destroy an object that has either.
namespace kiln {

/// The process that made an object.
class Maker {
public:
  [[nodiscard]] bool is_this_process() const noexcept { return forks_ == forks_so_far(); }

private:
  [[nodiscard]] static unsigned forks_so_far() noexcept;

  unsigned forks_ = forks_so_far();
};

/// A T for each process that asks. One that was inherited is left as it is.
template <class T> class PerProcess {
public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (Made* made = made_; made != nullptr && made->maker.is_this_process()) delete made;
  }

  /// The arguments are for T's constructor, if it has to run. Thread-safe.
  template <class... Arguments> T& get(const Arguments&... arguments) {
    Made* made = made_;
    if (made != nullptr && made->maker.is_this_process()) return made->object;
    std::unique_ptr<Made> own(new Made{T(arguments...)});
    return made_.compare_exchange_strong(made, own.get()) ? own.release()->object : made->object;
  }

private:
  struct Made {
    T object;
    Maker maker{};
  };

  std::atomic<Made*> made_ = nullptr;
};

} // namespace kiln
