#pragma once

#include "rtc/backend/driver.hpp"
#include "rtc/cache/cache.hpp"
#include "rtc/image/image_data.hpp"

#include <future>
#include <unordered_map>

namespace kiln::rtc {

/// One for each binary of an image; null where it has yet to be loaded.
using LoadedBinaries = std::vector<std::unique_ptr<LoadedBinary>>;

/// Has the driver load the binaries of a program's last start, while the caller works out which ones this start needs.
/// Some may be stale, so it is only for a driver that runs no code as it loads.
class HeadStart {
public:
  HeadStart(Cache& cache, Driver& driver, const Settings& settings);

  /// Those that have the very bytes of the image's. It unloads the others, and notes the image for the next start.
  [[nodiscard]] LoadedBinaries finish(const detail::ImageData& image);

private:
  struct Guess {
    std::string code{};
    std::unique_ptr<LoadedBinary> binary{};
  };
  struct Guesses {
    std::vector<std::string> entries{};
    std::unordered_map<std::string, Guess> by_entry{};
  };

  [[nodiscard]] Guess load(Driver& driver, const std::string& entry) const;
  [[nodiscard]] Guesses guess(Driver& driver) const;

  Cache& cache_;
  Digest key_;
  std::future<Guesses> guesses_;
};

} // namespace kiln::rtc
