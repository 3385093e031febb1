#pragma once

#include "rtc/compile/leads.hpp"
#include "rtc/image/image_data.hpp"
#include "rtc/link/links.hpp"
#include "rtc/pipeline/stages.hpp"
#include "rtc/plan/built_binary.hpp"

namespace kiln::detail {

struct BuildResult {
  Image image; ///< The kernels that compiled.
  std::exception_ptr fault{};

  /// Throws unless all did.
  [[nodiscard]] const Image& whole() const;
};

/// One compile: plan the binaries, take each from a bundle or else compile and link it, apply late bounds, and make the
/// image.
class Build {
public:
  explicit Build(Scheduler& scheduler) : scheduler_(scheduler), stages_(scheduler) {}

  [[nodiscard]] BuildResult run(rtc::Request request);
  /// Every path that the compilers make kiln try, which is more than a look at the sources shows. It stops them
  /// early, and passes over what does not compile.
  [[nodiscard]] std::vector<std::string> find_includes(rtc::Request request);
  // These two are for other threads.
  void cancel() noexcept { stages_.cancel(); }
  [[nodiscard]] CompileProgress progress() const { return stages_.progress(); }

private:
  struct Compile : Step {
    const rtc::Unit* planned = nullptr;
    const rtc::Unit* unit = nullptr;       ///< With what its compile has fetched.
    std::vector<std::string> users{};      ///< The kernels that need it.
    std::vector<std::string> signatures{}; ///< If they were read along with the output.
    std::optional<Diagnostic> fault{};
    bool is_dropped = false; ///< It is a shard of a source that could not be split after all.
  };

  [[nodiscard]] BuildResult run_stages(rtc::Request request);
  void add_compiles();
  Compile& add_compile(const rtc::Unit& unit, const rtc::Unit& user);
  void find_compilers();
  [[nodiscard]] rtc::Toolchain find_toolchain(params::CompilerKind kind) const;
  void compile(std::vector<Step*> steps);
  void choose_leads(const std::vector<Step*>& steps);
  /// Null if there are none.
  [[nodiscard]] rtc::Leads* leads_of(const Step& step);
  void join_shards();
  void link();
  [[nodiscard]] Step link_step(const rtc::Link& link, const rtc::State& state);
  void apply_late_bounds();
  [[nodiscard]] Step assembly_step(const rtc::BuiltBinary& binary);
  [[nodiscard]] const Tool* assembler_for(const rtc::Unit& unit);
  /// Whether it succeeded.
  bool report(const Step& step, const rtc::Unit& unit, const std::vector<std::string>& kernels);
  void report(const rtc::Output& output, bool cached, const rtc::Unit& unit, const std::vector<std::string>& kernels);
  [[nodiscard]] BuildResult make_image();

  Scheduler& scheduler_;
  Stages stages_;
  bool includes_only_ = false;
  std::optional<rtc::Plan> plan_;
  std::vector<rtc::Bundle> bundles_;
  std::map<std::pair<params::CompilerKind, bool>, Tool> tools_; ///< By whether they link too.
  std::optional<Tool> driver_; ///< Stands in for a compiler that is missing, where only PTX has to be assembled.
  std::map<const Tool*, rtc::Leads> leads_;
  std::deque<Compile> compiles_;
  std::map<const rtc::Unit*, Compile*> compile_of_;
  std::vector<rtc::BuiltBinary> binaries_;
  std::set<const source::File*> compiled_files_;

  std::vector<Diagnostic> errors_;
  std::vector<Diagnostic> warnings_;
  std::vector<Diagnostic> news_; ///< For the notice handler.
};

} // namespace kiln::detail
