#pragma once

#include <kiln/error.hpp>

#include <cstdint>

namespace kiln {

struct CacheOptions {
  bool enabled = true;
  /// Empty: `KILN_CACHE_DIR`, else the XDG cache folder.
  std::filesystem::path directory{};
  /// Searched first and never written. Empty: those in `KILN_SITE_CACHE`.
  std::vector<std::filesystem::path> site_directories{};
  /// 0: `KILN_CACHE_SIZE`, else 2 GiB.
  std::uint64_t max_bytes = 0;
  /// Give a notice for each miss that says what changed.
  bool explain_misses = false;
};

/// Counted in kernels.
struct CompileProgress {
  std::size_t total = 0;
  std::size_t done = 0;
  std::size_t cached = 0; ///< Of those done.
};

struct CompileOptions {
  /// Worker processes at most. 0: the cores that CPU affinity and the cgroup allow. Its memory limit may lower either.
  int jobs = 0;
  /// For one binary.
  std::chrono::milliseconds time_limit = std::chrono::minutes(10);
  /// Empty: `KILN_WORKER`, else `kiln-worker` beside the library or the application.
  std::filesystem::path worker{};
  /// Compile in this process, which gives up the time limit and survives no compiler crash.
  bool in_process = false;
  /// Keep each binary's PTX or AMD assembly, with source lines.
  bool assembly = false;
  CacheOptions cache{};
  /// Files from `kiln build --bundle`, searched before the cache.
  std::vector<std::filesystem::path> bundles{};
  /// Gets warnings and notices, on a warm start too. Null drops them.
  NoticeHandler on_notice = print_to_standard_error;
  /// Called like `on_notice`, and never at the same time.
  std::function<void(const CompileProgress&)> on_progress{};
  /// Line tables that name the user's files, for profilers and debuggers. `KILN_DEBUG_INFO=1` turns it on too.
  bool debug_info = false;
};

} // namespace kiln
