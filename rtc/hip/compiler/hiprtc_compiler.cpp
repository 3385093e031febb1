#include "rtc/hip/compiler/comgr.hpp"
#include "rtc/hip/compiler/dialect.hpp"
#include "rtc/hip/compiler/flags.hpp"
#include "rtc/hip/compiler/hip_compiler.hpp"
#include "rtc/hip/compiler/hiprtc.hpp"
#include "rtc/hip/compiler/host_library.hpp"
#include "rtc/hip/compiler/ir.hpp"
#include "rtc/hip/compiler/log.hpp"
#include "rtc/hip/compiler/precompiled.hpp"
#include "rtc/toolchain/elf.hpp"
#include "rtc/toolchain/inputs.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <unistd.h>

#include <map>

namespace kiln::rtc::hip {
namespace {

/// In a fork server's working directory.
constexpr const char* prefix_file = "prefix.pch";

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

/// Those of the user's options that are about what follows the front end.
std::vector<std::string> back_end_flags(const Codegen& codegen) {
  std::vector<std::string> flags = code_flags(codegen.target);
  flags.insert(flags.end(), {version_flag, "-O3"});
  for (auto option = codegen.options.begin(); option != codegen.options.end(); ++option) {
    if (*option == "-mllvm" && option + 1 != codegen.options.end())
      flags.insert(flags.end(), {*option, *(option + 1)});
    else if (option->starts_with("-O") || option->starts_with("-mllvm=") || option->ends_with("-vectorize") ||
             option->ends_with("unroll-loops") || option->starts_with("-mcode-object-version") ||
             option->starts_with("-ffp-") || *option == "-ffast-math")
      flags.push_back(*option);
  }
  return flags;
}

class HiprtcCompiler final : public HipCompiler {
public:
  explicit HiprtcCompiler(const Toolchain& toolchain)
      : path_(toolchain.path), hiprtc_(toolchain.path), comgr_(toolchain.files.at(1)) {}

  [[nodiscard]] std::string name() const override { return name_from_file(path_); }

  [[nodiscard]] Ir front_end(const SourceSet& given) override {
    const SourceSet source = adapted(given);
    // How `with_plain_kernels` changes a file depends on the other files too.
    for (const SourceFile& file : source.headers)
      if (const auto known = prefix_texts_.find(file.name); known != prefix_texts_.end() && known->second != file.text)
        throw Failure("error: the precompiled prefix was made for other kernels\n");
    const auto prefix = source.has_prefix ? std::optional<PrecompiledHeader>(prefix_file) : std::nullopt;
    const Compiled compiled = module_of(source, source.text + address_tables(source.kernels),
                                        prefix ? prefix->flags() : std::vector<std::string>());
    const std::string log = readable_log(prefix ? prefix->plain(compiled.log) : compiled.log);
    std::string asked = asked_in(source, given.system_dirs);
    if (!compiled.ok)
      throw Failure(log.empty() ? "error: hiprtc failed and gave no reason; is TMPDIR full?\n" : log).asking(asked);
    Ir ir = ir_of(compiled.module, source);
    ir.provenance = {.compiler = name(), .log = log};
    if (source.has_full_library) ir.provenance.inputs = inputs_in(source, source.system_dirs);
    ir.asked = std::move(asked);
    return ir;
  }

  void precompile(const SourceSet& given) override {
    const SourceSet source = adapted(given);
    for (const SourceFile& file : source.headers)
      if (!file.text.starts_with(SourceSet::withheld)) prefix_texts_[file.name] = file.text;
    const Compiled compiled =
        module_of(source, fmt::format("#include <{}>\n", SourceSet::prefix_header), precompiling_flags());
    // Its warnings would be missing from each compile.
    if (!compiled.ok || !readable_log(compiled.log).empty()) throw Failure(compiled.log);
    write_file(prefix_file, compiled.module);
  }

  [[nodiscard]] Binary rebuild(const RebuildRequest& request) override {
    require_target(request.codegen.target);
    require_temporary_folder();
    AssembleRequest plain{request.codegen, {.symbols = request.code.symbols, .is_linked = request.code.is_linked}};
    plain.codegen.options = request.code.units.at(0).options;
    std::string log;
    for (const ModuleUnit& unit : request.code.units) {
      if (unit.ir.empty()) continue;
      const std::optional<std::string> text =
          comgr_.generate({unit.ir}, target_id(request.codegen.target),
                          {"-Xclang", "-disable-llvm-passes", "-Xclang", "-emit-llvm"}, log);
      if (!text)
        throw UnavailableError(name() +
                               " cannot read the application's bitcode; use that of the ROCm that built it:\n" +
                               readable_log(log));
      plain.ir.modules.push_back(with_site_bounds(*text, request));
    }
    read_bounds(plain.ir);
    Binary binary{.extension = ".hsaco", .symbols = plain.ir.symbols, .provenance = {.compiler = name()}};
    binary.code = request.bounds.empty() ? request.code.units[0].object : generate(plain, plain.ir.modules, log);
    request.check_symbols(binary.code);
    read_symbols(binary, log);
    if (request.codegen.assembly) binary.assembly = disassemble(request.codegen, binary.code);
    return binary;
  }

private:
  [[nodiscard]] SourceSet adapted(const SourceSet& given) const {
    require_target(given.codegen.target);
    require_temporary_folder();
    refuse_hidden_options();
    SourceSet source = with_host_library(given);
    source.headers = with_plain_kernels(std::move(source.headers));
    return source;
  }

  [[nodiscard]] Compiled module_of(const SourceSet& source, const std::string& text,
                                   const std::vector<std::string>& more) const {
    std::vector<std::string> flags = hiprtc_flags(source);
    flags.insert(flags.end(), more.begin(), more.end());
    return hiprtc_.module_of(text, source.headers, flags, source.relocatable);
  }

  [[nodiscard]] std::string optimised(const AssembleRequest& request, const std::string& module) const override {
    std::string log;
    std::optional<std::string> text =
        comgr_.generate({module}, target_id(request.codegen.target),
                        {"-O2", "-fno-vectorize", "-fno-slp-vectorize", "-Xclang", "-emit-llvm"}, log);
    if (!text) throw Failure(readable_log(log));
    return std::move(*text);
  }

  [[nodiscard]] std::string generate(const AssembleRequest& request, const std::vector<std::string>& modules,
                                     std::string& log) const override {
    require_temporary_folder();
    const std::string id = target_id(request.codegen.target);
    std::vector<std::string> flags = back_end_flags(request.codegen);
    if (!request.ir.is_linked) flags.insert(flags.end(), {"-mllvm", "-amdgpu-internalize-symbols"});
    std::string undefined;
    std::optional<std::string> code = comgr_.generate({modules.begin(), modules.end()}, id, flags, log);
    if (code)
      for (const ElfFile file(*code); const ElfFile::Symbol& symbol : file.symbols)
        if (symbol.section == SHN_UNDEF && symbol.binding == STB_GLOBAL) undefined += never_defined(symbol.name);
    if (code) code = undefined.empty() ? comgr_.link(*code, id, log) : std::nullopt;
    if (!code) throw Failure(readable_log(log) + undefined);
    return std::move(*code);
  }

  [[nodiscard]] std::string disassemble(const Codegen& codegen, const std::string& code) const override {
    return comgr_.disassemble(code, target_id(codegen.target));
  }

  void require_target(const std::string& target) const {
    const std::string id = target_id(target);
    if (comgr_.knows(id)) return;
    const std::string architecture = id.substr(0, id.find(':'));
    const std::string reason = comgr_.knows(architecture) ? fmt::format("{} does not have these features", architecture)
                                                          : "its targets are " + join(comgr_.architectures(), ", ");
    throw UnavailableError(fmt::format("{} ({}) cannot compile for {}: {}", name(), path_, target, reason));
  }

  std::string path_;
  std::map<std::string, std::string> prefix_texts_;
  Hiprtc hiprtc_;
  Comgr comgr_; ///< hiprtc opens comgr by name at its first compile, and gets this one.
};

} // namespace

std::unique_ptr<BackendCompiler> open_compiler(const Toolchain& toolchain) {
  return std::make_unique<HiprtcCompiler>(toolchain);
}

} // namespace kiln::rtc::hip
