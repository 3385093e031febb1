#include "rtc/cuda/compiler/cuda_compiler.hpp"
#include "rtc/cuda/flags.hpp"
#include "rtc/cuda/ir/paths.hpp"
#include "rtc/cuda/ir/ptx_symbols.hpp"
#include "rtc/toolchain/inputs.hpp"
#include "rtc/toolchain/programs.hpp"
#include "rtc/toolchain/workspace.hpp"
#include "src/source/options.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <map>

namespace kiln::rtc::cuda {
namespace {

/// The rest of the first line that starts so; empty if none does.
std::string line_after(std::string_view text, std::string_view start) {
  for (const std::string_view line : split(text, '\n'))
    if (line.starts_with(start)) return std::string(line.substr(start.size()));
  return "";
}

/// The programs behind a run of `nvcc -v`. These are the real ones, whatever script was called.
std::vector<std::string> tools_in(std::string_view said, const VerboseLog& log) {
  const std::string here = line_after(said, "#$ _HERE_=");
  std::vector<std::string> tools{here + "/nvcc", here + "/nvcc.profile", here + "/ptxas",
                                 line_after(said, "#$ CICC_PATH=") + "/cicc",
                                 line_after(said, "#$ NVVMIR_LIBRARY_DIR=") + "/libdevice.10.bc"};
  if (const std::string driver = line_after(said, "COLLECT_GCC="); driver.starts_with('/')) tools.push_back(driver);
  if (!log.command.empty()) {
    tools.push_back(log.command.front());
    if (log.command.front().find("clang") != std::string::npos) append(tools, parts_of_driver(log.command.front()));
  }
  std::erase_if(tools, [](const std::string& tool) { return real_path(tool).empty(); });
  return tools;
}

/// nvcc's number for a call of a host function from a `__host__ __device__` one. It then drops the code around it.
constexpr std::string_view host_call = "20011";

bool is_for_a_debugger(const std::string& option) { return option == "-G" || option == "--device-debug"; }

/// As long for every source.
std::string file_of(std::string_view name) { return std::string(name) + ".cu"; }

Arguments common_arguments(const Codegen& codegen) {
  Arguments arguments = language_flags(codegen.math, codegen.options);
  std::erase_if(arguments, source::asks_for_linking);
  std::erase_if(arguments, is_macro);
  for (const char* lto : {"-dlto", "--dlink-time-opt", "-lto", "--lto"})
    std::erase(arguments, lto); // A link always optimises.
  std::ranges::for_each(arguments, require_no_shell_code);
  arguments.emplace_back("-Wno-deprecated-gpu-targets");
  if (codegen.assembly) arguments.emplace_back("--generate-line-info");
  return arguments;
}

class Nvcc final : public CudaCompiler {
public:
  explicit Nvcc(const Toolchain& toolchain) {
    const auto ask = [&](const char* flag) {
      Arguments variables = toolchain.environment;
      append(variables, compiler_environment());
      return run({.arguments = {toolchain.path, flag}, .environment = variables}).output;
    };
    std::future<std::string> codes = std::async(ask, "--list-gpu-code");
    const std::string version = ask("--version");
    const std::string release = line_after(version, "Cuda compilation tools, release ");
    if (release.empty())
      throw UnavailableError(toolchain.path +
                             " does not answer as nvcc does: " + std::string(trim(version)).substr(0, 200));
    name_ = "nvcc " + release.substr(0, release.find(','));
    const std::string listed = codes.get();
    for (const std::string_view code : split(listed, '\n'))
      if (code.starts_with("sm_")) architectures_.push_back(std::stoi(std::string(code.substr(3))));
    std::ranges::sort(architectures_);
  }

  [[nodiscard]] std::string name() const override { return name_; }

  [[nodiscard]] Ir front_end(const SourceSet& source) override {
    const Codegen& codegen = source.codegen;
    if (source.relocatable && std::ranges::any_of(codegen.options, is_for_a_debugger))
      throw Failure("error: nvcc cannot optimise a link of code built with -G; use -lineinfo, or no \"link\"");
    const std::string number = architecture_for(codegen).number();
    Arguments output{"-ptx", "-arch=compute_" + number};
    if (source.relocatable && !source.as_text)
      output = {"-fatbin", "-gencode", fmt::format("arch=compute_{0},code=lto_{0}", number)};
    if (source.relocatable) output.emplace_back("-rdc=true");
    const Workspace workspace(codegen.toolchain);
    const InputWatch watch(source);
    std::string said;
    const bool ok = run_front_end(source, output, workspace, said);
    const VerboseLog log(said);
    auto [inputs, asked] =
        watch.read(log, ok ? workspace.read("unit.d") : read_file(workspace.path() + "/unit.d"), {"/"});
    if (!ok) throw Failure(without_statistics(log.diagnostics)).asking(asked);
    inputs.tools = tools_in(said, log);
    if (const std::string host = host_compiler_in(codegen.options); is_program(host)) inputs.tools.push_back(host);

    Ir ir{.modules = {workspace.read("unit.out")}, .hints = {workspace.path()}};
    if (!source.relocatable) {
      std::string ptx =
          without_path_hashes(ptx_without_folder(ir.modules[0], workspace.path()), file_of(source.name).size());
      std::vector<KernelSymbol> kernels = take_tables(ptx, source.kernels);
      ir = ir_of(ptx, std::move(kernels), source.constants, source.reports_uses);
    }

    ir.provenance = {.compiler = name_, .log = log_for(codegen, log.diagnostics), .inputs = std::move(inputs)};
    ir.asked = std::move(asked);
    // There is no warning for a call through a constexpr function.
    ir.may_call_host = has(log.diagnostics, fmt::format("#{}-D", host_call)) ||
                       (!source.relocatable && ignores_a_parameter(ir.modules[0], ir.symbols.kernels));
    ir.defined_externs = defined_externs_in(log.diagnostics);
    return ir;
  }

  [[nodiscard]] Inspection inspect(const SourceSet& source) override {
    Arguments output{"-ptx", "--device-debug", "-w", "-arch=compute_" + architecture_for(source.codegen).number()};
    if (source.relocatable) output.emplace_back("-rdc=true");
    const Workspace workspace(source.codegen.toolchain);
    if (std::string said; !run_front_end(source, output, workspace, said)) throw Failure(VerboseLog(said).diagnostics);
    std::string ptx = workspace.read("unit.out");
    const std::vector<KernelSymbol> kernels = take_tables(ptx, source.kernels);
    return inspection_of(ptx, kernels, source.constants);
  }

private:
  [[nodiscard]] Architecture architecture_for(const Codegen& codegen) const override {
    return {codegen, name_, architectures_};
  }

  [[nodiscard]] std::optional<MachineCode> ptxas(const Codegen& codegen, const std::string& ptx) const override {
    const Workspace workspace(codegen.toolchain);
    workspace.write("unit.ptx", ptx);
    Arguments arguments = common_arguments(codegen);
    append(arguments,
           {"-cubin", "-arch=" + architecture_for(codegen).option, "-Xptxas=-v", "unit.ptx", "-o", "unit.cubin"});
    std::string log;
    if (!workspace.run_compiler(arguments, log)) throw Failure(without_statistics(log));
    return MachineCode{workspace.read("unit.cubin"), log};
  }

  [[nodiscard]] std::vector<KernelSymbol> kernels_of(const LinkRequest& request, std::string& ptx) const override {
    ptx = without_path_hashes(std::move(ptx), file_of(std::string(SourceSet::name_length, ' ')).size());
    return take_tables(ptx, request.kernels);
  }

  /// g++ needs the flag, and clang refuses it.
  bool takes_keep_links_flag(const Codegen& codegen, const Workspace& workspace) {
    std::string host = host_compiler_in(codegen.options);
    for (const std::string& variable : codegen.toolchain.environment)
      if (host.empty() && variable.starts_with("NVCC_CCBIN=")) host = variable.substr(variable.find('=') + 1);
    if (host.empty()) return true; // nvcc then runs gcc.
    const auto [known, is_new] = keeps_links_.try_emplace(host);
    std::string ignored;
    if (is_new && is_program(host))
      known->second = workspace.run({host, keep_links_flag, "-E", "-x", "c", "/dev/null"}, ignored);
    return known->second;
  }

  bool run_front_end(const SourceSet& source, const Arguments& output, const Workspace& workspace, std::string& said) {
    for (const SourceFile& header : source.headers) workspace.write("include/" + header.name, header.text);
    // On its command line nvcc would cut a value at each comma, and hand it to a shell.
    workspace.write("macros.h", macros_in(source.codegen.options));
    // Neither -isystem nor an option may hide the warning of a call to the host.
    Arguments folders{"-Iinclude"};
    for (const std::string& folder : source.system_dirs) append(folders, {"-I", folder});
    workspace.write("folders.txt", response_file(folders));
    workspace.write(file_of(source.name), source.text + address_tables(source.kernels));

    // nvcc's own -MD would preprocess a second time, for the host.
    Arguments arguments{"-v", "-Xcompiler=-v,-MD,-MF,unit.d,-imacros,macros.h,@folders.txt,-fdiagnostics-color=never",
                        "-Iinclude", "--expt-relaxed-constexpr"};
    if (takes_keep_links_flag(source.codegen, workspace))
      arguments.push_back(std::string("-Xcompiler=") + keep_links_flag);
    append(arguments, common_arguments(source.codegen));
    std::erase_if(arguments, hides_warnings);
    arguments.push_back(fmt::format("--diag-warn={},20044", host_call));
    append(arguments, output);
    append(arguments, {file_of(source.name), "-o", "unit.out"});
    return workspace.run_compiler(arguments, said);
  }

  std::map<std::string, bool> keeps_links_;
  std::string name_;
  std::vector<int> architectures_;
};

} // namespace

std::unique_ptr<BackendCompiler> open_full_compiler(const Toolchain& toolchain) {
  return std::make_unique<Nvcc>(toolchain);
}

} // namespace kiln::rtc::cuda
