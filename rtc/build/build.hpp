#pragma once

#include "rtc/build/manifest.hpp"
#include "rtc/build/prefixes.hpp"
#include "rtc/build/stages.hpp"
#include "rtc/image/image_data.hpp"
#include "rtc/plan/links.hpp"

namespace kiln::detail {

struct BuildResult {
  Image image; ///< The kernels that compiled.
  std::exception_ptr fault{};

  /// Throws unless all did.
  [[nodiscard]] const Image& whole() const;
};

/// One compile: plan the binaries, take each from a bundle or else compile, link and assemble it, and make the image.
class Build {
public:
  explicit Build(Scheduler& scheduler) : scheduler_(scheduler), stages_(scheduler) {}

  [[nodiscard]] BuildResult run(rtc::Request request, const rtc::BinaryHandler& on_binary = {});
  /// Every path that the compilers make kiln try, which is more than a look at the sources shows. It stops them
  /// early, and passes over what does not compile.
  [[nodiscard]] std::vector<std::string> find_includes(rtc::Request request);
  /// The relocatable object of the request's one source, as PTX or LLVM text. Empty if it does not compile.
  [[nodiscard]] std::string object_as_text(rtc::Request request);
  // These two are for other threads.
  void cancel() noexcept { stages_.cancel(); }
  [[nodiscard]] CompileProgress progress() const { return stages_.progress(); }

private:
  struct Compile;

  /// The shards of one source. If one fails or cannot stand alone, they become one unit.
  struct Shards {
    std::vector<Compile*> steps{};
    Compile* whole = nullptr;
    std::atomic<const char*> why_joined = nullptr;
  };

  /// From a unit to its binary; or only to its IR, if a link or late bounds follow.
  struct Compile : Step {
    const rtc::Unit* planned = nullptr;
    const rtc::Unit* unit = nullptr;       ///< With what its compile has discovered.
    std::vector<std::string> users{};      ///< The kernels that need it.
    std::vector<std::string> signatures{}; ///< If they were read along with the binary.
    std::string reason{};                  ///< For its first run.
    Shards* shards = nullptr;
    std::optional<rtc::Ir> ir{}; ///< While it waits for the other shards.
    bool is_dropped = false;
  };

  [[nodiscard]] BuildResult run_stages(rtc::Request request, const rtc::BinaryHandler& on_binary);
  [[nodiscard]] BuildResult repeat(rtc::RecalledBuild recalled);
  void take_from_bundles();

  // build_units.cpp
  void add_compiles();
  Compile& add_compile(const rtc::Unit& unit, const rtc::Unit& user);
  [[nodiscard]] std::optional<rtc::Product> make(Compile& step, rtc::Runner& runner);
  void find_compilers();
  [[nodiscard]] rtc::Toolchain find_toolchain(params::CompilerKind kind) const;
  void compile_units();
  void compile(std::vector<Step*> steps);
  [[nodiscard]] Compile& whole_of(Shards& shards);
  void join_shards(Shards& shards);

  // build_changes.cpp
  void check_changes();
  /// For PTX, which may be a bundle's. If not, the step says why.
  [[nodiscard]] bool follows_late_blocks(Step& step, const rtc::BuiltBinary& built) const;
  void prepare_check(Step& step, const Compile& compile, const params::Change& change);

  // build_links.cpp
  void link();
  void prepare_link(Step& step, const rtc::Link& link, const rtc::State& state);

  // build_bounds.cpp
  void apply_late_bounds();
  void prepare_assembly(Step& step, const rtc::BuiltBinary& built);
  [[nodiscard]] const rtc::Tool* assembler_for(const rtc::Unit& unit);

  /// Adds its product to the binaries.
  rtc::BuiltBinary& keep(Step& step, std::vector<const rtc::Unit*> units, rtc::CacheKey key);
  /// Whether it succeeded.
  bool report(const Step& step, const rtc::Unit& unit, const std::vector<std::string>& kernels);
  void report(const rtc::Provenance& made, const rtc::Unit& unit, const std::vector<std::string>& kernels);
  void explain_runs(const std::vector<rtc::CompilerRun>& runs, const std::vector<std::string>& kernels);
  [[nodiscard]] std::vector<std::string> header_dirs(const rtc::Unit& unit) const;
  [[nodiscard]] BuildResult make_image(const std::optional<Digest>& manifest);

  Scheduler& scheduler_;
  Stages stages_;
  std::optional<rtc::Plan> plan_;
  std::vector<rtc::Bundle> bundles_;
  rtc::Tools tools_;
  std::optional<rtc::Tool> driver_; ///< Stands in for a compiler that is missing, where only PTX has to be assembled.
  std::map<const rtc::Tool*, rtc::Prefixes> prefixes_;
  std::deque<Compile> compiles_;
  std::map<const rtc::Unit*, Compile*> compile_of_;
  std::map<std::size_t, Shards> shards_; ///< By their first kernel.
  std::vector<rtc::BuiltBinary> binaries_;
  std::size_t bundled_kernels_ = 0;
  std::set<const source::File*> compiled_files_;

  std::vector<Diagnostic> errors_;
  std::vector<Diagnostic> warnings_;
  std::vector<Diagnostic> news_;         ///< For the notice handler.
  std::vector<Diagnostic> explanations_; ///< Likewise, but true of this build alone.
};

/// The back half alone, for the modules of a compiled application.
[[nodiscard]] BuildResult build_application(const rtc::Request& request, Scheduler& scheduler, Stages& stages);
/// What would assemble the IR of a CUDA toolkit, or any bitcode. Throws UnavailableError.
[[nodiscard]] rtc::Toolchain find_assembler(Backend backend, int toolkit, const std::optional<DeviceInfo>& gpu);

/// One for each kernel.
[[nodiscard]] std::vector<std::string> signatures_in(const rtc::Binary& binary);

} // namespace kiln::detail
