#pragma once

#include "src/support/system.hpp"

namespace kiln {

/// A file whose time tells other processes, on any machine that sees it, that its owner is still at work.
class Heartbeat {
public:
  struct Beat {
    ino_t file = 0;
    FileTime time{}; ///< On the file server's clock.
    friend bool operator==(const Beat&, const Beat&) = default;
  };

  explicit Heartbeat(Descriptor file) : file_(std::move(file)) {}

  void beat() const;
  [[nodiscard]] std::optional<Beat> last() const;
  /// Nothing if there is no such file. NFS may give an old time unless the file has just been opened.
  [[nodiscard]] static std::optional<Beat> last_at(const std::filesystem::path& path);

private:
  Descriptor file_;
};

} // namespace kiln
