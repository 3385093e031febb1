#include "rtc/backend/compiler.hpp"

#if KILN_HAS_CUDA

#include "rtc/backend/handle.hpp"
#include "rtc/backend/inputs.hpp"
#include "rtc/backend/library.hpp"
#include "rtc/cuda/compiler/bounds.hpp"
#include "rtc/cuda/compiler/cuda12.hpp"
#include "rtc/cuda/compiler/flags.hpp"
#include "rtc/cuda/compiler/linker.hpp"
#include "rtc/cuda/compiler/ptx.hpp"
#include "rtc/cuda/compiler/ptx_state.hpp"
#include "rtc/cuda/compiler/report.hpp"
#include "src/source/options.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>

namespace kiln::rtc::cuda {
namespace {

#define KILN_NVRTC(function) library_.get<decltype(function)>(#function)

class Nvrtc final : public BackendCompiler {
public:
  explicit Nvrtc(const Toolchain& toolchain) : library_(toolchain.path), path_(toolchain.path) {
    // NVRTC opens its built-ins by bare name, which finds a private prefix's copy only if that is loaded.
    for (const std::string& file : toolchain.files) (void)Library(file);
    check(KILN_NVRTC(nvrtcVersion)(&major_, &minor_));
    int count = 0;
    check(KILN_NVRTC(nvrtcGetNumSupportedArchs)(&count));
    architectures_.resize(static_cast<std::size_t>(count));
    check(KILN_NVRTC(nvrtcGetSupportedArchs)(architectures_.data()));
    std::ranges::sort(architectures_);
  }

  [[nodiscard]] std::string name() const override { return fmt::format("NVRTC {}.{}", major_, minor_); }

  [[nodiscard]] Output compile(const Job& given) override {
    const Job job = without_name_clashes(given);
    const Architecture architecture(job, name(), architectures_);
    if (job.only_static_locals) return static_locals(job, architecture);
    Output output = job.relocatable ? make_object(job, architecture) : make_binary(job, architecture);
    output.asked = asked_in(job, folders_of(job));
    return output;
  }

  [[nodiscard]] Output link(const Job& job) override {
    const Architecture architecture(job, name(), architectures_);
    const Linker linker(job, architecture);
    Output output{.compiler = name(), .notices = architecture.notices, .tools = linker.files()};
    for (const Output& object : job.objects) std::ranges::copy(object.kernels, std::back_inserter(output.kernels));
    std::string log;
    const std::optional<std::string> ptx = linker.ptx(log);
    if (!ptx) return {.log = without_statistics(log)};
    if (std::string errors = undefined_errors(*ptx); !errors.empty()) return {.log = std::move(errors)};
    // From the objects again: nvJitLink would assemble the PTX function by function, and not as a whole program.
    const std::optional<std::string> code = architecture.ptx ? ptx : linker.cubin(*ptx, log);
    if (!code) return {.log = without_statistics(log)};
    output.extension = architecture.ptx ? ".ptx" : ".cubin";
    output.code = *code;
    return described(std::move(output), job, *ptx, log);
  }

private:
  struct Compiled {
    Handle<nvrtcProgram> program{};
    std::string log{};
    Output output{}; ///< With the kernels' symbols.
  };

  [[nodiscard]] Compiled run(const Job& job, const std::string& architecture,
                             const std::vector<std::string>& more) const {
    Compiled compiled{create(job)};
    const auto& program = compiled.program;
    std::vector<std::string> flags = options(job, architecture);
    flags.insert(flags.end(), more.begin(), more.end());
    std::optional<TemporaryDirectory> copies;
    if (is_before(12, 4) && asks_for_headers(job)) {
      flags.push_back("-I" + copies.emplace().path().string());
      for (const JobFile& header : job.headers) write_file(copies->path() / header.name, header.text);
    }
    // A library knows a renamed header by its old name. On disk, that hides none of the toolkit's neighbours.
    for (const JobFile& header : job.headers) {
      if (job.system_dirs.empty() || !header.name.starts_with(renamed_prefix)) continue;
      if (!copies) flags.push_back("-I" + copies.emplace().path().string());
      write_file(copies->path() / header.name.substr(renamed_prefix.size()), "#include <" + header.name + ">\n");
    }
    std::vector<const char*> arguments(flags.size());
    std::ranges::transform(flags, arguments.begin(), &std::string::c_str);
    const nvrtcResult result =
        KILN_NVRTC(nvrtcCompileProgram)(program.get(), static_cast<int>(arguments.size()), arguments.data());

    compiled.log = text(program, KILN_NVRTC(nvrtcGetProgramLogSize), KILN_NVRTC(nvrtcGetProgramLog));
    Output& output = compiled.output;
    output = {.ok = result == NVRTC_SUCCESS, .log = without_statistics(compiled.log), .compiler = name()};
    if (output.ok) {
      for (const JobKernel& kernel : job.kernels)
        output.kernels.push_back({lowered(program, address_of(kernel.entry)), lowered(program, "&" + kernel.probe)});
    } else {
      if (output.log.empty()) output.log = std::string("error: ") + KILN_NVRTC(nvrtcGetErrorString)(result);
      if (is_before(12, 5) && failed_in_cub(compiled.log))
        output.log += "\nnote: CUB works with NVRTC from CUDA 12.5 on\n";
    }
    return compiled;
  }

  [[nodiscard]] std::string ptx_of(const Compiled& compiled) const {
    return without_folder(text(compiled.program, KILN_NVRTC(nvrtcGetPTXSize), KILN_NVRTC(nvrtcGetPTX)),
                          std::filesystem::current_path());
  }

  /// Adds the bounds that kernels lack to `job`, as far as a declaration can.
  [[nodiscard]] Compiled run_with_bounds(Job& job, const std::string& architecture,
                                         const std::vector<std::string>& more) const {
    std::vector<std::size_t> lacking;
    for (std::size_t at = 0; at < job.kernels.size(); ++at)
      if (job.kernels[at].bound_threads != 0) lacking.push_back(at);
    if (!lacking.empty() && !mentions_bounds(job)) {
      Job bounded = with_bounds(without_own_bounds(job), lacking, {});
      if (Compiled compiled = run(bounded, architecture, more); compiled.output.ok || !blames_bounds(compiled.log)) {
        job = std::move(bounded);
        return compiled;
      }
    }
    Compiled plain = run(job, architecture, more);
    if (!plain.output.ok || lacking.empty()) return plain;
    const std::string ptx = ptx_of(plain);
    const std::vector<std::string> symbols = symbols_of(plain.output);
    std::erase_if(lacking, [&](std::size_t at) { return !lacks_bounds(ptx, symbols[at]); });
    if (lacking.empty()) return plain;
    Job bounded = with_bounds(job, lacking, symbols);
    Compiled compiled = run(bounded, architecture, more);
    if (!compiled.output.ok) return plain;
    job = std::move(bounded);
    return compiled;
  }

  [[nodiscard]] Output make_binary(Job job, const Architecture& architecture) const {
    Compiled compiled = run_with_bounds(job, architecture.option, {});
    Output& output = compiled.output;
    if (!output.ok) return output;
    std::string ptx = ptx_of(compiled);
    // No declaration reaches a template that the source instantiates itself, or a name that `using` brings in.
    const bool assembles_again = (architecture.ptx || !job.toolchain.companion.empty()) &&
                                 add_bounds(ptx, job, symbols_of(output)) && !architecture.ptx;
    output.notices = architecture.notices;
    output.extension = architecture.ptx ? ".ptx" : ".cubin";
    output.code =
        architecture.ptx ? ptx : bytes(compiled.program, KILN_NVRTC(nvrtcGetCUBINSize), KILN_NVRTC(nvrtcGetCUBIN));
    if (output.code.empty()) return {.log = "error: with these options NVRTC makes no code that can be loaded"};
    // With -rdc=true, or with no ptxas, nothing has looked at the names yet.
    const bool is_relocatable = std::ranges::any_of(job.options, source::asks_for_linking);
    if (std::string errors = is_relocatable || architecture.ptx ? undefined_errors(ptx) : ""; !errors.empty())
      return {.log = std::move(errors)};
    if (assembles_again) compiled.log = output.log;
    if (assembles_again ||
        (is_relocatable && !architecture.ptx && (!job.toolchain.companion.empty() || !undefined_in(ptx).empty()))) {
      const Linker linker(job, architecture);
      const std::optional<std::string> linked = linker.cubin_from_ptx(ptx, compiled.log.append("\n"));
      if (!linked) return {.log = without_statistics(compiled.log)};
      output.code = *linked;
      output.tools = linker.files();
    }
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
      ptx = ptx_of(plain);
    }
    Compiled compiled = run(job, option, {"-rdc=true", "-dlto"});
    Output& output = compiled.output;
    if (!output.ok) return output;
    output.extension = ".ltoir";
    output.code = bytes(compiled.program, KILN_NVRTC(nvrtcGetLTOIRSize), KILN_NVRTC(nvrtcGetLTOIR));
    output.link_hints = {std::filesystem::current_path()};
    if (job.reports_state()) output.state = state_in(ptx);
    return output;
  }

  [[nodiscard]] Output static_locals(const Job& job, const Architecture& architecture) const {
    Compiled compiled = run(job, "compute_" + architecture.number(), {"--device-debug"});
    if (compiled.output.ok) compiled.output.uses = static_locals_in(ptx_of(compiled), symbols_of(compiled.output));
    return std::move(compiled.output);
  }

  static std::vector<std::string> folders_of(const Job& job) {
    std::vector<std::string> folders = job.system_dirs;
    for (const std::string& folder : job.toolchain.header_dirs)
      if (std::ranges::count(job.system_dirs, folder) == 0) folders.insert(folders.end(), {folder, folder + "/cccl"});
    return folders;
  }

  [[nodiscard]] bool is_before(int major, int minor) const {
    return std::pair(major_, minor_) < std::pair(major, minor);
  }

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) throw CompileError(path_ + ": " + KILN_NVRTC(nvrtcGetErrorString)(result));
  }

  [[nodiscard]] std::vector<std::string> options(const Job& job, const std::string& architecture) const {
    // No --no-source-include: the toolkit's headers need their neighbours, and a job has no quoted includes.
    std::vector<std::string> flags{"--gpu-architecture=" + architecture, "--device-as-default-execution-space",
                                   "--ptxas-options=-v"};
    // A hit in its own cache has no statistics, and asking it starts the driver.
    if (!is_before(12, 9)) flags.emplace_back("--no-cache");
    if (job.assembly) flags.emplace_back("--generate-line-info");
    for (const std::string& folder : folders_of(job)) flags.push_back("-I" + folder);
    for (std::string& flag : language_flags(job.math, job.options)) flags.push_back(std::move(flag));
    return flags;
  }

  [[nodiscard]] Handle<nvrtcProgram> create(const Job& job) const {
    std::vector<const char*> texts;
    std::vector<const char*> names;
    for (const JobFile& header : job.headers) {
      texts.push_back(header.text.c_str());
      names.push_back(header.name.c_str());
    }
    // Its name is part of the names in unnamed namespaces, which a link must tell apart.
    const std::string file = (job.relocatable ? job.name : "kiln") + ".cu";
    nvrtcProgram raw = nullptr;
    check(KILN_NVRTC(nvrtcCreateProgram)(&raw, job.source.c_str(), file.c_str(), static_cast<int>(texts.size()),
                                         texts.data(), names.data()));
    Handle<nvrtcProgram> program(raw, [destroy = KILN_NVRTC(nvrtcDestroyProgram)](nvrtcProgram p) { destroy(&p); });
    for (const JobKernel& kernel : job.kernels)
      for (const std::string& address : {address_of(kernel.entry), "&" + kernel.probe})
        check(KILN_NVRTC(nvrtcAddNameExpression)(raw, address.c_str()));
    return program;
  }

  [[nodiscard]] std::string lowered(const Handle<nvrtcProgram>& program, const std::string& address) const {
    const char* symbol = nullptr;
    check(KILN_NVRTC(nvrtcGetLoweredName)(program.get(), address.c_str(), &symbol));
    return symbol;
  }

  using SizeOf = nvrtcResult (*)(nvrtcProgram, std::size_t*);
  using ContentOf = nvrtcResult (*)(nvrtcProgram, char*);

  [[nodiscard]] std::string bytes(const Handle<nvrtcProgram>& program, SizeOf size_of, ContentOf content_of) const {
    std::size_t size = 0;
    check(size_of(program.get(), &size));
    std::string content(size, '\0');
    if (size > 0) check(content_of(program.get(), content.data()));
    return content;
  }

  [[nodiscard]] std::string text(const Handle<nvrtcProgram>& program, SizeOf size_of, ContentOf content_of) const {
    std::string content = bytes(program, size_of, content_of);
    std::erase(content, '\0');
    return content;
  }

  Library library_;
  std::string path_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;
};

#undef KILN_NVRTC

} // namespace

std::unique_ptr<BackendCompiler> open_compiler(const Toolchain& toolchain) {
  return std::make_unique<Nvrtc>(toolchain);
}

} // namespace kiln::rtc::cuda

#else

std::unique_ptr<kiln::rtc::BackendCompiler> kiln::rtc::cuda::open_compiler(const Toolchain& /*toolchain*/) {
  throw UnavailableError("this kiln was built without the CUDA toolkit's headers, so it has no CUDA back end");
}

#endif
