// The library that `kiln tune` loads into an attached application.

#include "rtc/attach/core/observer.hpp"
#include "rtc/attach_tuning/agent/profiler.hpp"
#include "rtc/attach_tuning/agent/replay_service.hpp"
#include "rtc/tune/supervision.hpp"
#include "src/support/build_info.hpp"
#include "src/support/publish.hpp"
#include "src/support/wire.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <shared_mutex>

namespace kiln::rtc::attach {
namespace {

/// So many launches may be under way, more than any queue holds, before the agent waits for the oldest.
constexpr std::size_t most_pending = 4096;

/// A linked hook may call a preloaded one, and only the outer counts.
class Nesting {
public:
  Nesting() { ++depth; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth; }

  [[nodiscard]] static bool is_inner() { return depth > 1; }

private:
  static inline thread_local int depth = 0;
};

/// What fails here fails for the application too, which then has its own error to report.
template <class Action> void quietly(const Action& action) {
  const int saved_errno = errno;
  try {
    action();
  } catch (const Error&) { // NOLINT(bugprone-empty-catch)
  }
  errno = saved_errno;
}

bool is_the_hosts(const Runtime& runtime, const void* address) {
  constexpr int pinned = 1;
  alignas(std::size_t) std::array<int, 64> type_and_more{};
  return address != nullptr && runtime.pointer_attributes(type_and_more.data(), address) == 0 &&
         type_and_more[0] <= pinned;
}

class Agent final : public Observer {
public:
  explicit Agent(std::filesystem::path folder) : folder_(std::move(folder)) {
    if (const std::optional<std::string> plan = read_file(folder_ / plan_file)) plan_ = wire::unpack<RunPlan>(*plan);
    is_offered_.resize(plan_.replays.size());
  }

  void add_module(const Runtime& runtime, void** module, const char* file, std::uint64_t address) noexcept override {
    registry_.add_module(runtime, module, file, address);
  }
  void add_kernel(const Runtime& runtime, void** module, const void* host, const char* symbol) noexcept override {
    registry_.add_kernel(runtime, module, host, symbol);
  }
  void add_handle(const Runtime& runtime, const void* host, const void* handle) noexcept override {
    registry_.add_handle(runtime, host, handle);
  }
  void expose(const Runtime& runtime, const void* kernel) noexcept override {
    const Nesting nesting; // The agent's own questions may come through a preloaded hook.
    if (Nesting::is_inner()) return;
    registry_.expose(runtime, kernel);
  }

  int launch(const Runtime& runtime, const Launch& launch, const void* chosen, RealCall real) override {
    const Nesting nesting;
    const std::optional<KernelRegistry::Kernel> kernel = registry_.find(runtime, launch.kernel);
    if (Nesting::is_inner() || !kernel) return real(chosen);
    std::optional<Profiler::Timing> timing;
    quietly([&] {
      std::unique_lock lock(mutex_);
      if (captures_ == 0) profiler_.collect(most_pending);
      timing = profiler_.prepare(runtime, *kernel, launch, chosen);
      report_at_exit();
      const std::optional<std::size_t> wanted = timing ? claim_replay(launch, *timing) : std::nullopt;
      lock.unlock();
      if (wanted) replay(runtime, {*wanted, Profiler::sample_of(launch, *timing)}, *timing, chosen != launch.kernel);
    });
    const std::shared_lock<std::shared_mutex> turn = wait_for_replays();
    if (timing) quietly([&] { timing->device->driver->record_event(timing->start, launch.stream); });
    const int status = real(chosen);
    if (timing && status == 0)
      quietly([&] {
        timing->device->driver->record_event(timing->stop, launch.stream);
        const std::lock_guard lock(mutex_);
        profiler_.add(*timing);
      });
    return status;
  }

  int pass_on(const Runtime& runtime, const Event& event, RealCall real) override {
    const Nesting nesting;
    if (Nesting::is_inner()) return real();
    const std::shared_lock<std::shared_mutex> turn = wait_for_replays();
    if (event.kind == Event::Kind::reset) {
      const std::lock_guard lock(mutex_);
      quietly([&] { profiler_.collect(0); });
      profiler_.forget_devices();
    }
    if (event.kind == Event::Kind::begin_capture) ++captures_;
    const int status = real();
    if (captures_ > 0 &&
        (event.kind == Event::Kind::end_capture || (event.kind == Event::Kind::begin_capture && status != 0)))
      --captures_;
    if (status == 0 && event.to != nullptr) quietly([&] { note_copy(runtime, event); });
    return status;
  }

private:
  /// A replay holds the gate while it waits for the calls under way, so that no later ones keep it waiting.
  std::shared_lock<std::shared_mutex> wait_for_replays() {
    const std::lock_guard gate(gate_);
    return std::shared_lock(calls_);
  }

  std::optional<std::size_t> claim_replay(const Launch& launch, const Profiler::Timing& timing) {
    const params::Extents grid{launch.grid.x, launch.grid.y, launch.grid.z};
    const params::Extents block{launch.block.x, launch.block.y, launch.block.z};
    for (std::size_t at = 0; at < plan_.replays.size() && captures_ == 0; ++at)
      if (const WantedLaunch& wanted = plan_.replays[at]; !is_offered_[at] && timing.ordinal >= wanted.ordinal &&
                                                          block == wanted.block && timing.kernel->id == wanted.id &&
                                                          (wanted.grid[0] == 0 || grid == wanted.grid)) {
        is_offered_[at] = true;
        return at;
      }
    return std::nullopt;
  }

  void replay(const Runtime& runtime, Offer offer, const Profiler::Timing& timing, bool runs_copy) {
    void* function = nullptr;
    if (runtime.driver_function(&function, timing.host) != 0) return;
    // The command waits for the socket to close, and the other threads must not go on before the memory is restored.
    const Channel command(connect_in(folder_));
    std::unique_lock gate(gate_, std::defer_lock);
    std::unique_lock calls(calls_, std::defer_lock);
    const auto stop_others = [&] {
      gate.lock();
      calls.lock();
      if (captures_ != 0) throw Error("another stream is being captured");
    };
    serve_replay(command, {std::move(offer), *timing.device->driver, function, timing.kernel->id.symbol, runs_copy,
                           plan_.flushes_cache, stop_others});
  }

  void note_copy(const Runtime& runtime, const Event& event) {
    if (!is_the_hosts(runtime, event.to) || is_the_hosts(runtime, event.from)) return;
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Driver> driver = profiler_.open(runtime, current_device(runtime)).driver;
    report_at_exit();
    if (event.kind == Event::Kind::opaque_copy || (event.stream != nullptr && driver->is_capturing(event.stream))) {
      profile_.has_unseen_copies = true;
      return;
    }
    lock.unlock();
    driver->synchronize_stream(event.stream);
    lock.lock();
    if (plan_.keeps_copies && !kept_)
      kept_ = open_file(file_with(copies_extension), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    Copy& copy = profile_.copies.emplace_back(Copy{event.rows * event.row_bytes});
    for (std::size_t row = 0; row < event.rows; ++row) {
      const std::string_view bytes(static_cast<const char*>(event.to) + (row * event.pitch), event.row_bytes);
      copy.digest = copy.digest.then(bytes);
      if (plan_.keeps_copies && !write_all(kept_.get(), bytes)) profile_.has_unseen_copies = true;
    }
  }

  /// By their names, the files of a run's processes are in the same order in each run.
  [[nodiscard]] std::filesystem::path file_with(const char* extension) const {
    return folder_ / fmt::format("{:0>8}-{:020}-{}{}", tuning::rank().value_or(""), first_use_, process_, extension);
  }

  /// Once the runtime has started, so that this comes before its end.
  void report_at_exit() {
    static Agent* const own = this;
    if (process_ != 0) return;
    process_ = ::getpid();
    first_use_ = std::chrono::steady_clock::now().time_since_epoch().count();
    (void)std::atexit([] { own->report(); });
  }

  void report() {
    if (::getpid() != process_) return;
    const std::lock_guard lock(mutex_);
    quietly([&] { profiler_.collect(0); });
    profiler_.add_to(profile_);
    registry_.complete(profile_);
    if (std::error_code ignored; std::filesystem::exists(folder_, ignored))
      quietly([&] { write_file(file_with(profile_extension), wire::pack(profile_)); });
  }

  const std::filesystem::path folder_;
  RunPlan plan_;
  KernelRegistry registry_;
  std::mutex gate_;
  std::shared_mutex calls_;
  std::atomic<int> captures_ = 0;
  std::mutex mutex_; ///< For what follows.
  std::vector<bool> is_offered_;
  Profiler profiler_;
  Profile profile_;
  Descriptor kept_;
  pid_t process_ = 0;
  std::int64_t first_use_ = 0;
};

} // namespace
} // namespace kiln::rtc::attach

extern "C" [[gnu::visibility("default")]] kiln::rtc::attach::Observer* kiln_tuning_observer(const char* build) {
  using namespace kiln;
  if (build_info::id() != build) return nullptr;
  return new rtc::attach::Agent(environment(rtc::attach::run_folder_variable).value_or("/nonexistent"));
}
