#pragma once

#include "rtc/worker/worker_process.hpp"

#include <condition_variable>
#include <list>
#include <mutex>

namespace kiln::rtc {

/// A worker that has parsed a prefix and from then on only forks. A precompiled header holds addresses, so no other
/// process than a fork can use it. Thread-safe.
class ForkServer {
public:
  enum class State { unparsed, parsing, ready, useless };

  explicit ForkServer(std::string prefix_id) : id(std::move(prefix_id)) {}
  ~ForkServer();

  /// A new fork. The first caller has the call's prefix parsed, and the others wait. Nothing if the prefix cannot be
  /// precompiled, the server has died, or `give_up` said so.
  [[nodiscard]] std::optional<Channel> fork(const Call& call, const std::filesystem::path& worker,
                                            const Channel::GiveUp& give_up, bool& has_parsed);
  [[nodiscard]] State state() const;
  [[nodiscard]] bool has_lost_files() const;

  const std::string id;

private:
  void end();
  [[nodiscard]] State parse(const Call& call, const std::filesystem::path& worker, const Channel::GiveUp& give_up);

  mutable std::mutex mutex_;
  std::condition_variable parsed_;
  State state_ = State::unparsed;
  std::optional<WorkerProcess> process_;
};

/// The fork servers of one `Compiler` that were used last. Thread-safe.
class ForkServers {
public:
  /// Each holds a process and a file of some 200 MB.
  static constexpr std::size_t most = 6;

  [[nodiscard]] std::shared_ptr<ForkServer> get(const std::string& prefix_id);
  [[nodiscard]] ForkServer::State state_of(const std::string& prefix_id) const;

private:
  mutable std::mutex mutex_;
  std::list<std::shared_ptr<ForkServer>> servers_;
};

} // namespace kiln::rtc
