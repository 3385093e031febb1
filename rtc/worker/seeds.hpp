#pragma once

#include "rtc/worker/worker_process.hpp"

#include <condition_variable>
#include <list>
#include <mutex>

namespace kiln::rtc {

/// A worker that has parsed a lead and from then on only forks. A precompiled header holds addresses, so no other
/// process than a fork can use it. Thread-safe.
class Seed {
public:
  enum class State { unparsed, parsing, ready, useless };

  explicit Seed(std::string lead_id) : id(std::move(lead_id)) {}
  ~Seed();

  /// A new fork. The first caller has the job's lead parsed, and the others wait. Nothing if the lead cannot be
  /// precompiled, the seed has died, or `give_up` said so.
  [[nodiscard]] std::optional<Channel> fork(const Job& job, const std::filesystem::path& worker,
                                            const Channel::GiveUp& give_up);
  [[nodiscard]] State state() const;

  const std::string id;

private:
  [[nodiscard]] State parse(const Job& job, const std::filesystem::path& worker, const Channel::GiveUp& give_up);

  mutable std::mutex mutex_;
  std::condition_variable parsed_;
  State state_ = State::unparsed;
  std::optional<WorkerProcess> process_;
};

/// The seeds of one `Compiler` that were used last. Thread-safe.
class Seeds {
public:
  /// Each holds a process and a file of some 200 MB.
  static constexpr std::size_t most = 6;

  [[nodiscard]] std::shared_ptr<Seed> get(const std::string& lead_id);
  [[nodiscard]] Seed::State state_of(const std::string& lead_id) const;

private:
  mutable std::mutex mutex_;
  std::list<std::shared_ptr<Seed>> seeds_;
};

} // namespace kiln::rtc
