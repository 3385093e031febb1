#include "rtc/backend/compiler.hpp"

#include "rtc/backend/inputs.hpp"
#include "rtc/hip/compiler/code_object.hpp"
#include "rtc/hip/compiler/comgr.hpp"
#include "rtc/hip/compiler/dialect.hpp"
#include "rtc/hip/compiler/flags.hpp"
#include "rtc/hip/compiler/hiprtc.hpp"
#include "rtc/hip/compiler/log.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <unistd.h>

namespace kiln::rtc::hip {
namespace {

/// hiprtcVersion has said 9.0 for years; the file's name is `libhiprtc.so.6.3.42134-9a63ab0`.
std::string name_from_file(const std::string& path) {
  const std::string file = std::filesystem::path(path).filename();
  const std::size_t at = file.find(".so.");
  return at == std::string::npos ? "hiprtc" : "hiprtc " + file.substr(at + 4, file.find('-', at) - at - 4);
}

/// Without such a folder hiprtc fails with an empty log.
void require_temporary_folder() {
  std::string folder = "/tmp";
  for (const char* variable : {"TEMPDIR", "TEMP", "TMP", "TMPDIR"}) folder = environment(variable).value_or(folder);
  std::string trial = folder + "/kiln-XXXXXX";
  if (::mkdtemp(trial.data()) == nullptr)
    throw UnavailableError(fmt::format("hiprtc keeps its files in {}, which cannot be written: {}; set TMPDIR to a "
                                       "folder that can",
                                       folder, errno_text(errno)));
  ::rmdir(trial.c_str());
}

/// Workers never see these. In the application's process they would change the code behind the cache's back.
void refuse_hidden_options() {
  for (const char* variable :
       {"HIPRTC_COMPILE_OPTIONS_APPEND", "HIPRTC_LINK_OPTIONS_APPEND", "CPATH", "CPLUS_INCLUDE_PATH"})
    if (environment(variable))
      throw InputError(fmt::format("{} is set, and hiprtc would obey it in this process; unset it, compile in a "
                                   "worker, or put the flags under \"options\" in the defaults file",
                                   variable));
}

/// Clang exports a `static` device variable only if code that the host could run mentions it. The prelude makes
/// this function such code, and nothing calls it.
std::string with_exports(const std::string& source, const std::vector<OutputVariable>& variables) {
  std::string text = "#define KILN_EXPORTS_FOLLOW\n" + source +
                     "\n#pragma clang diagnostic push\n#pragma clang diagnostic ignored \"-Weverything\"\n"
                     "void __kiln_exports(const volatile void** __out) {\n";
  for (const OutputVariable& variable : variables)
    text += fmt::format("  if constexpr (!__is_same(decltype({0}), const decltype({0}))) *__out++ = &{0};\n",
                        variable.name);
  return text + "}\n#pragma clang diagnostic pop\n";
}

/// With the bounds that they declare.
std::vector<OutputKernel> kernels_of(const Job& job, const Compiled& compiled) {
  std::vector<OutputKernel> kernels;
  for (std::size_t i = 0; i < job.kernels.size(); ++i) {
    const DeclaredBounds declared = declared_bounds(compiled.log, i);
    kernels.push_back({compiled.symbols[2 * i],
                       compiled.symbols[(2 * i) + 1],
                       {.max_threads = declared.present ? 1 : 0, .waves_per_simd = declared.waves_per_simd}});
  }
  return kernels;
}

class HipCompiler final : public BackendCompiler {
public:
  explicit HipCompiler(const Toolchain& toolchain)
      : path_(toolchain.path), hiprtc_(toolchain.path), comgr_(toolchain.files.at(1)) {}

  [[nodiscard]] std::string name() const override { return name_from_file(path_); }

  [[nodiscard]] Output compile(const Job& job) override {
    require_target(job.target);
    require_temporary_folder();
    refuse_hidden_options();
    Output output{
        .compiler = name(), .extension = job.relocatable ? ".bc" : ".hsaco", .asked = asked_in(job, job.system_dirs)};
    const std::vector<std::string> more =
        job.relocatable && job.assembly ? line_table_flags() : std::vector<std::string>();
    std::string source = job.source;
    Compiled compiled = run(job, source, more);
    output.log = readable_log(compiled.log);
    if (!compiled.ok) {
      if (output.log.empty()) output.log = "error: hiprtc failed and gave no reason; is TMPDIR full?\n";
      return output;
    }
    const std::string symbols = job.relocatable ? object_file(job, compiled.code) : compiled.code;
    if (job.reports_state()) output.state = state_of(ElfFile(symbols));
    if (const auto hidden = variables_of(ElfFile(symbols), STB_LOCAL); !hidden.empty()) {
      // This fails for a name that is private or ambiguous at file scope, and the variables then stay hidden.
      std::string exporting = with_exports(source, hidden);
      if (Compiled exported = run(job, exporting, more); exported.ok) {
        compiled = std::move(exported);
        source = std::move(exporting);
      }
    }
    output.ok = true;
    output.kernels = kernels_of(job, compiled);
    output.code = std::move(compiled.code);
    if (job.relocatable) return output;
    describe_kernels(job, compiled.log, output);
    output.variables = variables_of(ElfFile(output.code), STB_GLOBAL);
    if (job.assembly && output.ok) output.assembly = assembly_of(job, source);
    return output;
  }

  [[nodiscard]] Output link(const Job& job) override {
    require_temporary_folder();
    Output output{.compiler = name(), .extension = ".hsaco"};
    std::vector<std::string_view> bitcode;
    for (const Output& object : job.objects) {
      bitcode.emplace_back(object.code);
      std::ranges::copy(object.kernels, std::back_inserter(output.kernels));
    }
    std::string log;
    std::vector<std::string> flags = wave_flags(job.target);
    flags.emplace_back("-O3");
    std::optional<std::string> code = comgr_.generate(bitcode, target_id(job.target), flags, log);
    if (!code) return {.log = readable_link_log(log) + "error: the link failed\n"};
    for (const ElfFile::Symbol& symbol : ElfFile(*code).symbols)
      if (symbol.section == SHN_UNDEF && symbol.binding == STB_GLOBAL) output.log += never_defined(symbol.name);
    if (!output.log.empty()) return output;
    code = comgr_.link(*code, target_id(job.target), log);
    output.log = readable_link_log(log);
    if (!code) return output;

    output.ok = true;
    output.code = std::move(*code);
    describe_kernels(job, log, output);
    output.variables = variables_of(ElfFile(output.code), STB_GLOBAL);
    if (job.assembly) output.assembly = comgr_.disassemble(output.code, target_id(job.target));
    return output;
  }

private:
  /// For its symbols. Optimising it alone would drop all that no kernel of its own uses.
  [[nodiscard]] std::string object_file(const Job& job, std::string_view bitcode) const {
    std::string log;
    std::vector<std::string> flags = wave_flags(job.target);
    flags.emplace_back("-O0");
    std::optional<std::string> object = comgr_.generate({bitcode}, target_id(job.target), flags, log);
    if (!object) throw CompileError("hiprtc's code generator failed:\n" + readable_log(log));
    return std::move(*object);
  }

  void require_target(const std::string& target) const {
    const std::string id = target_id(target);
    if (comgr_.knows(id)) return;
    const std::string architecture = id.substr(0, id.find(':'));
    const std::string reason = comgr_.knows(architecture) ? fmt::format("{} does not have these features", architecture)
                                                          : "its targets are " + join(comgr_.architectures(), ", ");
    throw UnavailableError(fmt::format("{} ({}) cannot compile for {}: {}", name(), path_, target, reason));
  }

  [[nodiscard]] Compiled run(const Job& job, const std::string& source, const std::vector<std::string>& more) const {
    std::vector<std::string> flags = hiprtc_flags(job);
    flags.insert(flags.end(), more.begin(), more.end());
    std::vector<std::string> expressions;
    std::string text = source + bound_queries(job.kernels) + "#line 1 \"<kernel names>\"\n";
    for (const JobKernel& kernel : job.kernels) {
      expressions.push_back(address_on_device(kernel, text));
      expressions.push_back("&" + kernel.probe);
    }
    return hiprtc_.compile(text, with_plain_kernels(job.headers), flags, expressions);
  }

  /// From a compile of its own: line tables name comgr's random folder, so they must stay out of the binary.
  [[nodiscard]] std::string assembly_of(const Job& job, const std::string& source) const {
    const Compiled traced = run(job, source, line_table_flags());
    if (!traced.ok) throw CompileError("hiprtc failed when asked for line tables:\n" + readable_log(traced.log));
    return comgr_.disassemble(traced.code, target_id(job.target));
  }

  std::string path_;
  Hiprtc hiprtc_;
  Comgr comgr_; ///< hiprtc opens comgr by name at its first compile, and gets this one.
};

} // namespace

std::unique_ptr<BackendCompiler> open_compiler(const Toolchain& toolchain) {
  return std::make_unique<HipCompiler>(toolchain);
}

} // namespace kiln::rtc::hip
