#pragma once

#include "rtc/toolchain/driver.hpp"

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>

namespace kiln::rtc {

struct LoadedCode {
  std::unique_ptr<LoadedBinary> binary{};
  std::vector<std::unique_ptr<Function>> functions{}; ///< In the order of its symbols.
};

/// With its functions now, not at the first launch: the driver may wait for running kernels while it loads one.
[[nodiscard]] LoadedCode load_code(Driver& driver, const Binary& binary);

/// Loads binaries on a thread of its own while the caller checks them. They may yet prove stale, so the driver must be
/// one that runs no code as it loads. More threads would only queue for the driver's lock.
class Preloader {
public:
  explicit Preloader(Driver& driver);
  Preloader(const Preloader&) = delete;
  Preloader& operator=(const Preloader&) = delete;
  ~Preloader() { close(); }

  void add(std::shared_ptr<const Binary> binary);
  /// Waits for all that were added. If this very object was not, or did not load, it gives nothing and unloads the
  /// rest: they are of a stale image, and the device may lack the memory for both.
  [[nodiscard]] std::optional<LoadedCode> take(const Binary& binary);

private:
  void load_all(Driver& driver);
  void close();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<const Binary>> added_; ///< Kept, so that no other gets the same address.
  bool is_closed_ = false;
  std::map<const Binary*, LoadedCode> loaded_;
  std::future<void> loading_;
};

} // namespace kiln::rtc
