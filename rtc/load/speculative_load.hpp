#pragma once

#include "rtc/cache/cache.hpp"
#include "rtc/toolchain/driver.hpp"

#include <kiln/settings.hpp>

#include <future>
#include <unordered_map>

namespace kiln::rtc {

/// Has the driver load the binaries of a program's last start, while the caller works out which ones this start needs.
/// Some may be stale, so it is only for a driver that runs no code as it loads.
class SpeculativeLoad {
public:
  SpeculativeLoad(Cache& cache, Driver& driver, const Settings& settings);

  /// Waits for the driver, and notes the entries that the cache has served for the next start.
  void finish();
  /// Null unless one has this binary's very bytes. Those that nobody takes are unloaded with this object.
  [[nodiscard]] std::unique_ptr<LoadedBinary> take(const Binary& binary);

private:
  struct Guess {
    std::string probe{};
    Digest code{}; ///< To keep the bytes would cost more in page faults than hashing them does.
    std::unique_ptr<LoadedBinary> loaded{};
  };

  [[nodiscard]] Guess load(Driver& driver, const std::string& entry) const;
  void load_all(Driver& driver);

  Cache& cache_;
  Digest key_;
  std::vector<std::string> entries_;
  std::unordered_map<std::string, Guess> by_probe_;
  std::future<void> loading_; ///< Last, since it uses the others.
};

} // namespace kiln::rtc
