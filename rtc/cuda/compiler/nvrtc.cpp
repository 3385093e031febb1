#include "rtc/cuda/compiler/cuda12.hpp"
#include "rtc/cuda/compiler/cuda_compiler.hpp"
#include "rtc/cuda/compiler/nvrtc_library.hpp"
#include "rtc/cuda/ir/ptx_symbols.hpp"
#include "rtc/toolchain/inputs.hpp"
#include "src/source/builtin.hpp"
#include "src/source/options.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc::cuda {
namespace {

/// Drops the standard headers that only lead to a part of libcu++ that is not here, or that a library has itself.
/// `__has_include` then tells the truth.
SourceSet without_empty_wrappers(SourceSet set) {
  const auto is_in = [](const std::vector<std::string>& folders, std::string_view name) {
    std::error_code ignored;
    return std::ranges::any_of(folders, [&](const std::string& folder) {
      return is_regular_file(std::filesystem::path(folder) / name, ignored);
    });
  };
  const std::vector<std::string> folders = NvrtcLibrary::folders_of(set);
  std::erase_if(set.headers, [&](const SourceFile& file) {
    constexpr std::string_view opening = "#include <cuda/std/";
    if (!file.is_builtin || (!source::needs_host_library(file.name) && file.name != "kiln/libcudacxx.hpp"))
      return false;
    const std::size_t at = file.text.find(opening);
    const std::string part =
        at == std::string::npos ? "tuple" : std::string(split(file.text.substr(at + opening.size()), '>').front());
    // The algorithms came with CUDA 12.6, as did most else that kiln needs.
    return !(is_in(folders, "cuda/std/algorithm") || is_in(folders, "cuda/std/__algorithm_")) ||
           !is_in(folders, "cuda/std/" + part) || is_in(set.system_dirs, file.name);
  });
  return set;
}

class Nvrtc final : public CudaCompiler {
public:
  explicit Nvrtc(const Toolchain& toolchain) : nvrtc_(toolchain) {}

  [[nodiscard]] std::string name() const override { return nvrtc_.name(); }

  [[nodiscard]] Ir front_end(const SourceSet& given) override {
    const SourceSet source = adapted(given);
    std::string asked = asked_in(source, NvrtcLibrary::folders_of(source));
    Flags output = source.relocatable ? Flags{"-rdc=true", "-dlto"} : Flags{};
    if (source.as_text) output = {"-rdc=true"};
    NvrtcLibrary::Compiled compiled = run(source, std::move(output));
    if (!compiled.ok) throw Failure(compiled.log).asking(asked);
    Ir ir;
    if (source.as_text) {
      ir = {.modules = {nvrtc_.ptx_of(compiled)}};
    } else if (source.relocatable) {
      ir = {.modules = {nvrtc_.object_of(compiled)}, .symbols = {compiled.kernels}, .hints = {compiled.folder}};
    } else {
      const std::string ptx = nvrtc_.ptx_of(compiled);
      if (ptx.empty()) throw Failure("error: with these options NVRTC makes no code that can be loaded");
      ir = ir_of(ptx, compiled.kernels, source.constants, source.reports_uses);
    }
    ir.provenance = {.compiler = name(), .log = log_for(given.codegen, compiled.log)};
    ir.defined_externs = defined_externs_in(compiled.log);
    if (source.has_full_library) ir.provenance.inputs = inputs_in(given, NvrtcLibrary::folders_of(given));
    ir.asked = std::move(asked);
    return ir;
  }

  [[nodiscard]] Inspection inspect(const SourceSet& given) override {
    Flags flags{"--device-debug"};
    if (given.relocatable) flags.emplace_back("-rdc=true");
    const NvrtcLibrary::Compiled compiled = run(adapted(given), flags);
    if (!compiled.ok) throw Failure(compiled.log);
    return inspection_of(nvrtc_.ptx_of(compiled), compiled.kernels, given.constants);
  }

  void precompile(const SourceSet& source) override { nvrtc_.precompile(adapted(source), flags_for(source, {})); }

private:
  using Flags = std::vector<std::string>;

  [[nodiscard]] SourceSet adapted(const SourceSet& given) {
    SourceSet source = without_name_clashes(without_empty_wrappers(nvrtc_.with_own_headers(given)));
    std::erase_if(source.codegen.options, hides_warnings);
    if (source.relocatable) std::erase_if(source.codegen.options, source::asks_for_linking);
    return source;
  }

  [[nodiscard]] Flags flags_for(const SourceSet& source, Flags more) const {
    more.insert(more.end(),
                {"--gpu-architecture=compute_" + architecture_for(source.codegen).number(), "--diag-warn=20044"});
    return more;
  }

  [[nodiscard]] NvrtcLibrary::Compiled run(const SourceSet& source, Flags more) const {
    return nvrtc_.run(source, flags_for(source, std::move(more)));
  }

  [[nodiscard]] Architecture architecture_for(const Codegen& codegen) const override {
    return {codegen, name(), nvrtc_.architectures()};
  }

  [[nodiscard]] std::optional<MachineCode> ptxas(const Codegen& codegen, const std::string& ptx) const override {
    // NVRTC's own ptxas would give a debugger the tables of an empty source.
    const bool prefers_linker =
        has(ptx, ".debug_info") || std::ranges::any_of(codegen.options, source::asks_for_linking);
    if (prefers_linker && !codegen.toolchain.companion.empty()) return std::nullopt;
    return nvrtc_.assemble(codegen, architecture_for(codegen).option, ptx);
  }

  [[nodiscard]] std::vector<KernelSymbol> kernels_of(const LinkRequest& request, std::string& /*ptx*/) const override {
    std::vector<KernelSymbol> kernels;
    for (const Ir& object : request.objects) std::ranges::copy(object.symbols.kernels, std::back_inserter(kernels));
    return kernels;
  }

  NvrtcLibrary nvrtc_;
};

} // namespace

std::unique_ptr<BackendCompiler> open_compiler(const Toolchain& toolchain) {
  return std::make_unique<Nvrtc>(toolchain);
}

} // namespace kiln::rtc::cuda
