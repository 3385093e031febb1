#pragma once

#include "rtc/worker/channel.hpp"
#include "rtc/worker/compilers.hpp"
#include "src/support/process.hpp"

namespace kiln::rtc {

/// A running `kiln-worker`, with a scratch folder. Killed when this object goes.
class WorkerProcess {
public:
  /// `chosen` is `CompileOptions::worker`. Throws UnavailableError, as `ask` does for one of another build.
  explicit WorkerProcess(const std::filesystem::path& chosen, std::pair<Descriptor, Descriptor> ends = socket_pair());
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// Nothing if it died, or `give_up` said so.
  [[nodiscard]] std::optional<Reply> ask(const Call& call, const Channel::GiveUp& give_up);
  /// Ends it, and says how it ended and what it printed last. Throws UnavailableError if it was no worker.
  [[nodiscard]] std::string cause_of_death();
  [[nodiscard]] bool has_folder() const { return scratch_.has_value(); }
  /// Whether a cleaner of TMPDIR has been at its folder. It then has to be replaced.
  [[nodiscard]] bool has_lost_files() const;
  [[nodiscard]] const Channel& channel() const { return channel_; }

private:
  const std::filesystem::path path_;
  const Channel channel_;
  bool greeted_ = false;
  Descriptor printed_;
  std::optional<TemporaryDirectory> scratch_;
  std::optional<Child> child_;
};

/// Likewise, for whatever serves on a channel.
[[nodiscard]] std::optional<Reply> ask(const Channel& channel, const Call& call, const Channel::GiveUp& give_up);

} // namespace kiln::rtc
