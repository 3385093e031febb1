#pragma once

#include "rtc/attach_tuning/agent/gpu_helpers.hpp"
#include "rtc/attach_tuning/protocol.hpp"
#include "rtc/tune/reached_memory.hpp"

namespace kiln::rtc::attach {

/// Runs one launch again and again from the same memory, with the application's kernel or a candidate. The device has
/// to be idle, and its context current. Each call throws Error.
class Replayer {
public:
  /// `original` is the kernel that the launch would run, and `symbol` its name in a candidate's code.
  Replayer(Driver& driver, CUfunction original, std::string symbol, Sample launch, bool flushes_cache);

  /// Refuses a launch that reaches memory which cannot be restored.
  void save(const ReplayRequest& request);
  /// Whether the kernel's own runs differ.
  [[nodiscard]] bool learn();
  void load(std::uint64_t candidate, const std::string& code);
  void unload(std::uint64_t candidate) { candidates_.erase(candidate); }
  /// In milliseconds.
  [[nodiscard]] double run(std::uint64_t candidate);
  /// Whether the memory is as the kernel leaves it, wherever that is always the same.
  [[nodiscard]] bool has_the_right_output();
  /// Puts back what was saved, if anything has run.
  void restore();

private:
  /// One that the kernel names. A candidate has a module of its own, and so another copy.
  struct Variable : cuda::Effects::Variable {
    std::span<char> memory;
  };

  struct Candidate {
    std::shared_ptr<CUmod_st> module{};
    CUfunction function = nullptr;
    std::vector<std::pair<const Variable*, char*>> variables{};
  };

  struct Allocation {
    std::span<char> memory;
    bool is_managed;
    std::optional<Digest> expected{}; ///< Nothing if the kernel's runs differ there.
    bool is_changed = true;           ///< By the kernel.
    bool is_spoilt = false;           ///< By a candidate.
  };

  void add_variable(const cuda::Effects::Variable& variable);
  /// Gives whether it is managed.
  bool check_restorable(std::span<char> memory) const;

  const cuda::DriverApi& api_ = cuda::driver_api();
  Driver& driver_;
  std::string symbol_;
  Sample launch_;
  GpuHelpers helpers_;
  tuning::ReachedMemory memory_;
  std::vector<Allocation> allocations_;
  std::vector<Variable> variables_;
  std::map<std::uint64_t, Candidate> candidates_;
  std::shared_ptr<void> start_;
  std::shared_ptr<void> stop_;
  std::size_t flush_bytes_;
  std::shared_ptr<void> flush_;
  bool has_run_ = false;
};

} // namespace kiln::rtc::attach
