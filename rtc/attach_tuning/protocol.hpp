#pragma once

#include "rtc/cuda/ir/ptx_effects.hpp"
#include "rtc/worker/channel.hpp"
#include "src/support/digest.hpp"

#include <kiln/runtime.hpp>

// What passes between `kiln tune` and its agent in an attached application. Each run has a folder, with the plan, a
// socket for replays, and a profile from each process.
namespace kiln::rtc::attach {

inline constexpr const char* run_folder_variable = "KILN_TUNE_RUN";
inline constexpr const char* plan_file = "plan";
inline constexpr const char* profile_extension = ".profile";
inline constexpr const char* copies_extension = ".copies";

/// A kernel on one kind of GPU.
struct KernelId {
  std::string file{};
  std::uint64_t module = 0; ///< Its address in the file.
  std::string symbol{};
  std::string device{};

  friend bool operator==(const KernelId&, const KernelId&) = default;
  friend std::strong_ordering operator<=>(const KernelId&, const KernelId&) = default;
};

struct Sample {
  std::uint64_t ordinal = 0; ///< Among the process's launches of the kernel.
  params::Extents grid{};
  params::Extents block{};
  std::vector<std::string> arguments{};
  std::uint64_t shared_bytes = 0;
  bool has_own_stream = false;
  std::string obstacle{}; ///< To a replay.
  double milliseconds = 0;
};

struct KernelProfile {
  KernelId id{};
  std::string target{};
  std::string driver{};
  int device_index = 0;
  bool is_exposed = false; ///< The application has taken its handle.
  std::uint64_t launches = 0;
  std::uint64_t captured = 0; ///< Further launches, which went into a graph.
  double milliseconds = 0;
  std::vector<Sample> samples{}; ///< Drawn evenly from the launches.
};

/// What the application has copied from the device in one call.
struct Copy {
  std::uint64_t bytes = 0;
  Digest digest{};

  friend bool operator==(const Copy&, const Copy&) = default;
};

struct Profile {
  std::vector<std::string> files{}; ///< Those that have registered a module.
  std::vector<KernelProfile> kernels{};
  std::vector<Copy> copies{};
  bool has_unseen_copies = false;
};

/// The first launch from this one on that has the block, and the grid unless that is 0.
struct WantedLaunch {
  KernelId id{};
  std::uint64_t ordinal = 0;
  params::Extents grid{};
  params::Extents block{};
};

struct RunPlan {
  std::vector<WantedLaunch> replays{};
  bool keeps_copies = false; ///< Their bytes go into a file beside the profile.
  bool flushes_cache = false;
};

/// The agent's first message. It holds the launch back until the socket closes.
struct Offer {
  std::uint64_t replay = 0; ///< In the plan.
  Sample launch{};
};

struct ReplayRequest {
  enum class Kind {
    wait,   ///< For the application's other threads and streams.
    save,   ///< All that the launch can reach.
    learn,  ///< What the kernel leaves there.
    load,   ///< A candidate.
    check,  ///< A run, whose output is compared.
    time,   ///< A run.
    unload, ///< A candidate.
  };

  Kind kind = Kind::wait;
  std::uint64_t candidate = 0; ///< 0 is the application's own kernel.
  std::string code{};
  std::vector<cuda::Effects::Variable> variables{};
  std::vector<params::BakedScalar> addresses{}; ///< The arguments that the kernel may use as such.
};

struct Answer {
  std::string error{};
  bool is_lost = false; ///< The device is unusable.
  bool differs = false; ///< From what the kernel left; after `learn`, between its own runs.
  double milliseconds = 0;
};

/// A socket in a run's folder. Throws UnavailableError.
[[nodiscard]] Descriptor listen_in(const std::filesystem::path& folder);
/// None if nothing listens there.
[[nodiscard]] Descriptor connect_in(const std::filesystem::path& folder);

void fields(auto& io, KernelId& k) { io(k.file, k.module, k.symbol, k.device); }
void fields(auto& io, Sample& s) {
  io(s.ordinal, s.grid[0], s.grid[1], s.grid[2], s.block[0], s.block[1], s.block[2], s.arguments, s.shared_bytes,
     s.has_own_stream, s.obstacle, s.milliseconds);
}
void fields(auto& io, KernelProfile& k) {
  io(k.id, k.target, k.driver, k.device_index, k.is_exposed, k.launches, k.captured, k.milliseconds, k.samples);
}
void fields(auto& io, Copy& c) { io(c.bytes, c.digest.high, c.digest.low); }
void fields(auto& io, Profile& p) { io(p.files, p.kernels, p.copies, p.has_unseen_copies); }
void fields(auto& io, WantedLaunch& w) {
  io(w.id, w.ordinal, w.grid[0], w.grid[1], w.grid[2], w.block[0], w.block[1], w.block[2]);
}
void fields(auto& io, RunPlan& p) { io(p.replays, p.keeps_copies, p.flushes_cache); }
void fields(auto& io, Offer& o) { io(o.replay, o.launch); }
void fields(auto& io, ReplayRequest& o) { io(o.kind, o.candidate, o.code, o.variables, o.addresses); }
void fields(auto& io, Answer& a) { io(a.error, a.is_lost, a.differs, a.milliseconds); }

} // namespace kiln::rtc::attach
