#pragma once

#include <kiln/image.hpp>
#include <kiln/options.hpp>

/// The check for CI: every kernel on every target, with no GPU. docs/ci.md describes the rules.
namespace kiln::selftest {

/// How often a kernel's code holds one double-precision opcode for one source line.
struct Instructions {
  std::string target{};
  std::string kernel{};
  std::string opcode{};
  int count = 0;
  friend bool operator==(const Instructions&, const Instructions&) = default;
};

/// One fault, stated once however many kernels and targets share it.
struct Finding {
  std::string rule{};
  Level level = Level::error;
  Location where{};
  std::string message{};
  std::vector<std::string> targets{};
  std::vector<std::string> kernels{};
  std::vector<Note> notes{};
  std::string log{};                        ///< The compiler's own words.
  std::vector<Instructions> instructions{}; ///< For the rule `fp64`.
  friend bool operator==(const Finding&, const Finding&) = default;
};

enum class Status {
  built,
  failed,
  skipped, ///< It has no source, or is not for this back end.
  scanned, ///< It came from a PTX file, so only `fp64_instructions` is known.
};

struct KernelResult {
  std::string name{};
  Status status = Status::failed;
  int threads = 0;
  int min_blocks = 0;
  int dynamic_shared_bytes = 0;
  Resources resources{};
  int resident_blocks = 0;   ///< On one multiprocessor.
  double occupancy = 0;      ///< The share of its warps that those fill.
  std::string limited_by{};  ///< "threads", "blocks", "registers" or "shared memory"; empty on the CPU.
  int fp64_instructions = 0; ///< The allowed ones too.
};

/// Counted in settings.
struct SweepResult {
  int built = 0;
  int failed = 0;
  int skipped = 0; ///< An assert or a hardware limit forbids them.
};

struct TargetResult {
  std::string name{}; ///< With a device name: "sm_90 (NVIDIA H100)".
  int warp_size = 0;
  std::string compiler{};
  std::vector<KernelResult> kernels{};
  std::string device{};  ///< Where the probe ran; empty if it did not.
  int values_probed = 0; ///< Read back from that device.
  std::optional<SweepResult> sweep{};
};

/// A figure that differs from the baseline's.
struct Change {
  std::string target{};
  std::string kernel{};
  std::string figure{}; ///< Its key in the JSON report.
  Value before{};       ///< A number, or a string for `status` and `compiler`.
  Value after{};
  bool worse = false;
};

struct KILN_API Report {
  std::string program{};
  std::string file{}; ///< The defaults file, or the first PTX file.
  std::vector<TargetResult> targets{};
  std::vector<Finding> findings{}; ///< Errors first.
  std::string baseline{};          ///< The file that `changes` are from.
  std::vector<Change> changes{};

  /// No finding is an error.
  [[nodiscard]] bool ok() const noexcept;
  /// As `kiln selftest` ends: 0 if ok, 3 if a compiler was missing, else 1.
  [[nodiscard]] int exit_code() const noexcept;
};

struct Step {
  std::string_view stage; ///< "compile" or "sweep".
  std::string_view target;
  std::size_t done = 0;
  std::size_t total = 0;
};

struct Options {
  /// Empty: the program's `selftest.targets`, else four targets of each vendor.
  std::vector<Target> targets{};
  /// Applies overrides. It is called once for each target.
  std::function<void(Settings&)> configure{};
  /// Load the kernels and read their values back, for each target that a device here can run.
  bool probe = true;
  bool sweep = false;
  int combinations = 8; ///< That the sweep builds for each target, after the single values.
  std::uint64_t seed = 1;
  std::filesystem::path baseline{}; ///< An earlier report, as JSON.
  bool strict = false;              ///< Warnings become errors.
  CompileOptions compile{};
  /// Called on the caller's thread.
  std::function<void(const Step&)> on_step{};
};

/// What is wrong for a target is a finding. Throws InputError for a bad baseline, or overrides that no target takes.
[[nodiscard]] KILN_API Report run(const Program& program, const Options& options = {});

/// The rule `fp64` alone, on files from `nvcc -ptx -lineinfo`. Of the options it heeds `baseline` and `strict`.
[[nodiscard]] KILN_API Report check_ptx(const std::vector<std::filesystem::path>& files, const Options& options = {});

enum class Format { text, json, github, junit, sarif, html, codequality };

/// `github`, `junit`, `sarif` and GitLab's `codequality` give paths relative to the repository.
[[nodiscard]] KILN_API std::string render(const Report& report, Format format = Format::text);

} // namespace kiln::selftest
