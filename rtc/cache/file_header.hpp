#pragma once

#include "src/support/digest.hpp"

namespace kiln::rtc::cache {

/// The 32 bytes that start every stored file: 8 of magic, the format's number, and a checksum of all that follows.
struct FileHeader {
  enum class State { intact, foreign, damaged, other_format };
  struct Opened {
    State state = State::foreign;
    std::uint64_t format = 0;
    std::string_view content{};
  };

  std::string_view magic;
  std::uint64_t format;

  [[nodiscard]] std::string prepend_to(std::string_view content) const;
  [[nodiscard]] Opened open(std::string_view bytes) const;
  /// Of an intact file.
  [[nodiscard]] static Digest checksum_in(std::string_view bytes);
};

} // namespace kiln::rtc::cache
