#include "rtc/backend/compiler.hpp"

#include "rtc/backend/inputs.hpp"
#include "rtc/cuda/compiler/bounds.hpp"
#include "rtc/cuda/compiler/cuda12.hpp"
#include "rtc/cuda/compiler/linker.hpp"
#include "rtc/cuda/compiler/nvrtc_library.hpp"
#include "rtc/cuda/compiler/ptx.hpp"
#include "rtc/cuda/compiler/ptx_state.hpp"
#include "rtc/cuda/compiler/ptx_trim.hpp"
#include "rtc/cuda/compiler/report.hpp"
#include "src/source/builtin.hpp"
#include "src/source/options.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc::cuda {
namespace {

/// Drops the standard headers that only lead to a part of libcu++ that is not here, or that a library has itself.
/// `__has_include` then tells the truth.
Job without_empty_wrappers(Job job) {
  const auto is_in = [](const std::vector<std::string>& folders, std::string_view name) {
    std::error_code ignored;
    return std::ranges::any_of(folders, [&](const std::string& folder) {
      return is_regular_file(std::filesystem::path(folder) / name, ignored);
    });
  };
  const std::vector<std::string> folders = NvrtcLibrary::folders_of(job);
  std::erase_if(job.headers, [&](const JobFile& file) {
    constexpr std::string_view opening = "#include <cuda/std/";
    if (!file.is_builtin || (!source::needs_host_library(file.name) && file.name != "kiln/libcudacxx.hpp"))
      return false;
    const std::size_t at = file.text.find(opening);
    const std::string part =
        at == std::string::npos ? "tuple" : std::string(split(file.text.substr(at + opening.size()), '>').front());
    // The algorithms came with CUDA 12.6, as did most else that kiln needs.
    return !(is_in(folders, "cuda/std/algorithm") || is_in(folders, "cuda/std/__algorithm_")) ||
           !is_in(folders, "cuda/std/" + part) || is_in(job.system_dirs, file.name);
  });
  return job;
}

class Nvrtc final : public BackendCompiler {
public:
  explicit Nvrtc(const Toolchain& toolchain) : nvrtc_(toolchain) {}

  [[nodiscard]] std::string name() const override { return nvrtc_.name(); }

  [[nodiscard]] Output compile(const Job& given) override {
    const Job job = without_name_clashes(without_empty_wrappers(nvrtc_.with_own_headers(given)));
    const Architecture architecture(job, name(), nvrtc_.architectures());
    if (job.only_static_locals) return static_locals(job, architecture);
    Output output = job.relocatable ? make_object(job, architecture) : make_binary(job, architecture);
    output.asked = asked_in(job, NvrtcLibrary::folders_of(job));
    if (job.whole_library && output.ok) note_outside(given, NvrtcLibrary::folders_of(given), output);
    return output;
  }

  [[nodiscard]] Output link(const Job& job) override {
    const Architecture architecture(job, name(), nvrtc_.architectures());
    const Linker linker(job, architecture);
    Output output{.compiler = name(), .notices = architecture.notices, .tools = linker.files()};
    for (const Output& object : job.objects) std::ranges::copy(object.kernels, std::back_inserter(output.kernels));
    std::string log;
    const std::optional<std::string> ptx = linker.ptx(log);
    if (!ptx) return {.log = without_statistics(log)};
    if (std::string errors = undefined_errors(*ptx); !errors.empty()) return {.log = std::move(errors)};
    // From the objects again: nvJitLink would assemble the PTX function by function, and not as a whole program.
    const bool stays_ptx = architecture.ptx || job.stops_at_ptx;
    const std::optional<std::string> code = stays_ptx ? ptx : linker.cubin(*ptx, log);
    if (!code) return {.log = without_statistics(log)};
    output.extension = stays_ptx ? ".ptx" : ".cubin";
    output.code = *code;
    return described(std::move(output), job, *ptx, log);
  }

  [[nodiscard]] Output assemble(const Job& job) override {
    const Architecture architecture(job, name(), nvrtc_.architectures());
    const std::string ptx = bounded_ptx(job);
    std::string log;
    Output made = machine_code(job, architecture, ptx, log);
    Output output = assembled(job, ptx, std::move(made.code), log);
    output.tools = std::move(made.tools);
    return output;
  }

  [[nodiscard]] Output precompile(const Job& given) override {
    Job job = nvrtc_.with_own_headers(given);
    job.headers = given.lead.headers;
    const Architecture architecture(job, name(), nvrtc_.architectures());
    return {.ok = nvrtc_.precompile(without_name_clashes(without_empty_wrappers(std::move(job))),
                                    "compute_" + architecture.number())};
  }

private:
  using Compiled = NvrtcLibrary::Compiled;

  /// Adds the bounds that kernels lack to `job`, as far as a declaration can.
  [[nodiscard]] Compiled run_with_bounds(Job& job, const std::string& architecture,
                                         const std::vector<std::string>& more) const {
    std::vector<std::size_t> lacking;
    for (std::size_t at = 0; at < job.kernels.size(); ++at)
      if (job.kernels[at].bound_threads != 0) lacking.push_back(at);
    // A lead is parsed already, with whatever bounds it has.
    if (!lacking.empty() && job.lead.id.empty() && !mentions_bounds(job)) {
      Job bounded = with_bounds(without_own_bounds(job), lacking, {});
      if (Compiled compiled = nvrtc_.run(bounded, architecture, more);
          compiled.output.ok || !blames_bounds(compiled.log)) {
        job = std::move(bounded);
        return compiled;
      }
    }
    Compiled plain = nvrtc_.run(job, architecture, more);
    if (!plain.output.ok || lacking.empty()) return plain;
    const std::string ptx = nvrtc_.ptx_of(plain);
    const std::vector<std::string> symbols = symbols_of(plain.output);
    std::erase_if(lacking, [&](std::size_t at) { return !lacks_bounds(ptx, symbols[at]); });
    if (lacking.empty()) return plain;
    Job bounded = with_bounds(job, lacking, symbols);
    Compiled compiled = nvrtc_.run(bounded, architecture, more);
    if (!compiled.output.ok) return plain;
    job = std::move(bounded);
    return compiled;
  }

  /// Only `code`, which is empty if it fails, and `tools`.
  [[nodiscard]] Output machine_code(const Job& job, const Architecture& architecture, const std::string& ptx,
                                    std::string& log) const {
    if (architecture.ptx) return {.code = ptx};
    const bool is_relocatable = std::ranges::any_of(job.options, source::asks_for_linking);
    const bool has_linker = !job.toolchain.companion.empty();
    // NVRTC's own ptxas would give a debugger the tables of an empty source.
    const bool prefers_linker = is_relocatable || has(ptx, ".debug_info");
    if (!(prefers_linker && has_linker) && undefined_in(ptx).empty()) {
      std::string said;
      std::string code = nvrtc_.assemble(job, architecture.option, ptx, said);
      // With line tables, NVRTC 12.0 gives even an empty source a table of files.
      const bool is_refused = has(said, "error") && !has(said, "Duplicate file index");
      if (!code.empty() || !has_linker || is_refused) {
        log += said;
        return {.code = std::move(code)};
      }
    }
    const Linker linker(job, architecture);
    return {.code = linker.cubin_from_ptx(ptx, log.append("\n")).value_or(""), .tools = linker.files()};
  }

  [[nodiscard]] Output make_binary(Job job, const Architecture& architecture) const {
    Compiled compiled = run_with_bounds(job, "compute_" + architecture.number(), {});
    Output& output = compiled.output;
    if (!output.ok) return output;
    std::string ptx = nvrtc_.ptx_of(compiled);
    if (ptx.empty()) return {.log = "error: with these options NVRTC makes no code that can be loaded"};
    if (std::string errors = undefined_errors(ptx); !errors.empty()) return {.log = std::move(errors)};
    // No declaration reaches a template that the source instantiates itself, or a name that `using` brings in.
    add_bounds(ptx, job, symbols_of(output));
    ptx = trimmed(ptx, job, output);
    Output made = job.stops_at_ptx ? Output{.code = ptx} : machine_code(job, architecture, ptx, compiled.log);
    if (made.code.empty()) return {.log = without_statistics(compiled.log)};
    output.notices = architecture.notices;
    output.extension = architecture.ptx || job.stops_at_ptx ? ".ptx" : ".cubin";
    output.code = std::move(made.code);
    output.tools = std::move(made.tools);
    return described(std::move(output), job, ptx, compiled.log);
  }

  [[nodiscard]] Output make_object(Job job, const Architecture& architecture) const {
    std::erase_if(job.options, source::asks_for_linking);
    const std::string option = "compute_" + architecture.number();
    // Only NVIDIA's tools read the object, so a question to the code takes a compile of its own.
    std::string ptx;
    if (job.reports_state() || std::ranges::any_of(job.kernels, &JobKernel::bound_threads)) {
      const Compiled plain = run_with_bounds(job, option, {"-rdc=true"});
      if (!plain.output.ok) return plain.output;
      ptx = nvrtc_.ptx_of(plain);
    }
    Compiled compiled = nvrtc_.run(job, option, {"-rdc=true", "-dlto"});
    Output& output = compiled.output;
    if (!output.ok) return output;
    output.extension = ".ltoir";
    output.code = nvrtc_.object_of(compiled);
    output.link_hints = {compiled.folder};
    if (job.reports_state()) output.state = state_in(ptx);
    return output;
  }

  [[nodiscard]] Output static_locals(const Job& job, const Architecture& architecture) const {
    Compiled compiled = nvrtc_.run(job, "compute_" + architecture.number(), {"--device-debug"});
    if (compiled.output.ok)
      compiled.output.uses = static_locals_in(nvrtc_.ptx_of(compiled), symbols_of(compiled.output));
    return std::move(compiled.output);
  }

  NvrtcLibrary nvrtc_;
};

} // namespace

std::unique_ptr<BackendCompiler> open_compiler(const Toolchain& toolchain) {
  return std::make_unique<Nvrtc>(toolchain);
}

} // namespace kiln::rtc::cuda
