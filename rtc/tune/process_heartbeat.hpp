#pragma once

#include "src/support/heartbeat.hpp"

#include <chrono>

namespace kiln::tuning {

/// A file that tells the other processes of a search that this one is at work.
class ProcessHeartbeat {
public:
  enum class State {
    alive,
    gone,
    stuck, ///< Its process exists, but has given no sign for too long.
  };

  /// Throws Error if the folder cannot be written.
  explicit ProcessHeartbeat(std::filesystem::path folder);
  ProcessHeartbeat(const ProcessHeartbeat&) = delete;
  ProcessHeartbeat& operator=(const ProcessHeartbeat&) = delete;
  ~ProcessHeartbeat();

  [[nodiscard]] const std::string& name() const { return name_; }
  void beat() const { file_.beat(); }
  /// A death on this machine shows at once; one elsewhere after `longest_silence` without a heartbeat.
  [[nodiscard]] State state_of(const std::string& other, std::chrono::seconds longest_silence) const;

private:
  std::filesystem::path folder_;
  std::string machine_;
  std::string name_;
  Heartbeat file_;
};

} // namespace kiln::tuning
