#include "rtc/backend/compiler.hpp"

#include "rtc/backend/inputs.hpp"
#include "rtc/backend/programs.hpp"
#include "rtc/backend/workspace.hpp"
#include "rtc/cuda/compiler/flags.hpp"
#include "rtc/cuda/compiler/linker.hpp"
#include "rtc/cuda/compiler/paths.hpp"
#include "rtc/cuda/compiler/ptx.hpp"
#include "rtc/cuda/compiler/ptx_state.hpp"
#include "rtc/cuda/compiler/ptx_trim.hpp"
#include "rtc/cuda/compiler/report.hpp"
#include "src/source/options.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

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

class Nvcc final : public BackendCompiler {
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

  [[nodiscard]] Output compile(const Job& job) override {
    const Architecture architecture(job, name_, architectures_);
    if (job.relocatable &&
        std::ranges::count(job.options, "-G") + std::ranges::count(job.options, "--device-debug") != 0)
      return {.log = "error: nvcc cannot optimise a link of code built with -G; use -lineinfo, or no \"link\""};
    const Workspace workspace(job.toolchain);
    for (const JobFile& header : job.headers) workspace.write("include/" + header.name, header.text);
    // On its command line nvcc would cut a value at each comma, and hand it to a shell.
    workspace.write("macros.h", macros_in(job.options));
    workspace.write(source_of(job), job.source + address_tables(job.kernels));

    const Inputs inputs(job);
    std::string said;
    const bool ok = run_front_end(job, architecture, workspace, said);
    const VerboseLog log(said);
    if (job.only_static_locals)
      return ok ? static_locals(job, workspace.read("unit.out")) : Output{.log = log.diagnostics};
    Output read{.tools = tools_in(said, log)};
    if (const std::string host = host_compiler_in(job.options); is_program(host)) read.tools.push_back(host);
    const std::optional<std::string> rule = ok ? workspace.read("unit.d") : read_file(workspace.path() + "/unit.d");
    // Side by side with ptxas.
    std::future<void> noted = std::async([&] { inputs.note(log, rule, {"/"}, read); });

    Output output{.log = without_statistics(log.diagnostics)};
    if (ok && job.relocatable) {
      output = {
          .ok = true, .log = output.log, .compiler = name_, .extension = ".fatbin", .code = workspace.read("unit.out")};
      output.link_hints = {workspace.path()};
      if (job.reports_state()) output.state = state_in(workspace.read(job.name + ".ptx"));
    } else if (ok) {
      output = finish(job, architecture, workspace, ptx_without_folder(workspace.read("unit.out"), workspace.path()),
                      log.diagnostics);
    }
    noted.get();
    append(output.tools, read.tools);
    output.dependencies = std::move(read.dependencies);
    output.absent = std::move(read.absent);
    output.asked = std::move(read.asked);
    return output;
  }

  [[nodiscard]] Output link(const Job& job) override {
    const Architecture architecture(job, name_, architectures_);
    const Linker linker(job, architecture);
    std::string log;
    std::optional<std::string> ptx = linker.ptx(log);
    if (!ptx) return {.log = without_statistics(log)};
    Output output = finish(job, architecture, Workspace(job.toolchain), std::move(*ptx), log);
    append(output.tools, linker.files());
    append(output.tools, job.objects.front().tools); // ptxas is among them.
    return output;
  }

  [[nodiscard]] Output assemble(const Job& job) override {
    const Architecture architecture(job, name_, architectures_);
    const std::string ptx = bounded_ptx(job);
    std::string log;
    std::string code = architecture.ptx ? ptx : machine_code(job, architecture, Workspace(job.toolchain), ptx, log);
    Output output = assembled(job, ptx, std::move(code), log);
    output.tools = job.objects.front().tools; // ptxas is among them.
    return output;
  }

private:
  static std::string source_of(const Job& job) { return job.name + ".cu"; }

  static Output static_locals(const Job& job, std::string ptx) {
    std::vector<std::string> symbols;
    symbols.reserve(job.kernels.size());
    for (const JobKernel& kernel : job.kernels) symbols.push_back(take_table(ptx, address_table(kernel)).at(0));
    return {.ok = true, .uses = static_locals_in(ptx, symbols)};
  }

  static Arguments common_arguments(const Job& job) {
    Arguments arguments = language_flags(job.math, job.options);
    std::erase_if(arguments, source::asks_for_linking);
    std::erase_if(arguments, is_macro);
    std::erase(arguments, "-dlto"); // A link always optimises.
    arguments.emplace_back("-Wno-deprecated-gpu-targets");
    if (job.assembly) arguments.emplace_back("--generate-line-info");
    return arguments;
  }

  static bool run_front_end(const Job& job, const Architecture& architecture, const Workspace& workspace,
                            std::string& said) {
    Arguments arguments = front_end_arguments(job, architecture);
    arguments.push_back(std::string("-Xcompiler=") + keep_links_flag);
    if (workspace.run_compiler(arguments, said)) return true;
    if (said.find(std::string("unknown argument: '") + keep_links_flag) == std::string::npos) return false;
    arguments.pop_back(); // The host's compiler is clang, which keeps links anyway.
    return workspace.run_compiler(arguments, said = "");
  }

  static Arguments front_end_arguments(const Job& job, const Architecture& architecture) {
    // nvcc's own -MD would preprocess a second time, for the host.
    Arguments arguments{"-v", "-Xcompiler=-v,-MD,-MF,unit.d,-imacros,macros.h,-fdiagnostics-color=never", "-Iinclude",
                        "--expt-relaxed-constexpr"};
    for (const std::string& folder : job.system_dirs) append(arguments, {"-isystem", folder});
    append(arguments, common_arguments(job));
    if (job.only_static_locals) arguments.emplace_back("--device-debug");
    const std::string number = architecture.number();
    if (!job.relocatable)
      append(arguments, {"-ptx", "-arch=compute_" + number});
    else if (job.reports_state())
      append(arguments, {"-fatbin", "-rdc=true", "--keep", "-gencode",
                         fmt::format("arch=compute_{0},code=[compute_{0},lto_{0}]", number)});
    else
      append(arguments, {"-fatbin", "-rdc=true", "-gencode", fmt::format("arch=compute_{0},code=lto_{0}", number)});
    append(arguments, {source_of(job), "-o", "unit.out"});
    return arguments;
  }

  /// The bounds go into the PTX, where each kernel has one name, whatever macro or template wrote it.
  [[nodiscard]] Output finish(const Job& job, const Architecture& architecture, const Workspace& workspace,
                              std::string ptx, std::string log) const {
    ptx = without_path_hashes(std::move(ptx), source_of(job).size());
    Output output{.compiler = name_,
                  .extension = architecture.ptx || job.stops_at_ptx ? ".ptx" : ".cubin",
                  .notices = architecture.notices};
    for (const JobKernel& kernel : job.kernels) {
      std::vector<std::string> symbols = take_table(ptx, address_table(kernel));
      symbols.resize(2);
      output.kernels.push_back({symbols[0], symbols[1]});
    }
    add_bounds(ptx, job, symbols_of(output));
    if (std::string errors = undefined_errors(ptx); !errors.empty()) return {.log = std::move(errors)};

    ptx = trimmed(ptx, job, output);
    log += '\n';
    output.code = architecture.ptx || job.stops_at_ptx ? ptx : machine_code(job, architecture, workspace, ptx, log);
    if (output.code.empty()) return {.log = without_statistics(log)};
    return described(std::move(output), job, ptx, log);
  }

  /// Empty if it fails.
  static std::string machine_code(const Job& job, const Architecture& architecture, const Workspace& workspace,
                                  const std::string& ptx, std::string& log) {
    if (!job.objects.empty() && !undefined_in(ptx).empty())
      return Linker(job, architecture).cubin_from_ptx(ptx, log).value_or("");
    workspace.write("unit.ptx", ptx);
    Arguments arguments = common_arguments(job);
    append(arguments, {"-cubin", "-arch=" + architecture.option, "-Xptxas=-v", "unit.ptx", "-o", "unit.cubin"});
    return workspace.run_compiler(arguments, log) ? workspace.read("unit.cubin") : "";
  }

  std::string name_;
  std::vector<int> architectures_;
};

} // namespace

std::unique_ptr<BackendCompiler> open_full_compiler(const Toolchain& toolchain) {
  return std::make_unique<Nvcc>(toolchain);
}

} // namespace kiln::rtc::cuda
