#include "rtc/backend/compiler.hpp"

#include "rtc/backend/inputs.hpp"
#include "rtc/backend/llvm_text.hpp"
#include "rtc/backend/workspace.hpp"
#include "rtc/cpu/binary.hpp"
#include "rtc/cpu/compiler/bounds.hpp"
#include "rtc/cpu/compiler/dialect.hpp"
#include "rtc/cpu/compiler/gimple.hpp"
#include "rtc/cpu/compiler/math.hpp"
#include "rtc/cpu/compiler/object.hpp"
#include "src/source/outline.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::cpu {
namespace {

/// Objects that are linked together each have launchers.
std::string launcher_symbol(const Job& job, std::size_t kernel) {
  return fmt::format("kiln_launcher_{}{}", job.relocatable ? job.name + "_" : "", kernel);
}

/// What follows the job's source: the launchers, the probes and the stamp.
std::string exports(const Job& job) {
  std::string text = "\n#line 1 \"<kiln launchers>\"\n";
  std::string probes;
  const std::set<std::string> without_return = kernels_without_return(job.headers);
  for (std::size_t i = 0; i < job.kernels.size(); ++i) {
    const JobKernel& kernel = job.kernels[i];
    const auto [x, y, z] = kernel.takes_any_block ? std::array<int, 3>{} : kernel.threads;
    text += fmt::format("extern \"C\" __attribute__((visibility(\"default\"))) const ::kiln::cpu::Launcher {} = "
                        "::kiln::cpu::launcher<{}, {}, {}, {}, {}>;\n",
                        launcher_symbol(job, i), address_of(kernel.entry), x, y, z,
                        !without_return.contains(std::string(source::unqualified(kernel.entry))));
    probes += fmt::format("(const void*)&{}, ", kernel.probe);
  }
  constexpr std::string_view kept = "__attribute__((used, section(\"{}\"))) static {} = {{{}}};\n";
  text += fmt::format(kept, probes_section, "const void* kiln_probes[]", probes + "nullptr");
  return text + fmt::format(kept, stamp_section, "const ::kiln::cpu::Stamp kiln_stamp",
                            fmt::format("{}, KILN_WARP_SIZE, {}", abi::abi_version, instruction_level()));
}

/// Gives all `extern __shared__` arrays the same storage, one copy for each host thread.
std::string shared_storage(const std::set<std::string>& arrays) {
  std::string text = ".section .note.GNU-stack,\"\",%progbits\n.section .tbss,\"awT\",%nobits\n.balign 1024\n";
  for (const std::string& name : arrays) text += fmt::format(".globl {0}\n.hidden {0}\n{0}:\n", name);
  return text + fmt::format(".zero {}\n", max_shared_bytes());
}

bool links_libraries(const Job& job) {
  return std::ranges::any_of(job.options, [](const std::string& option) { return option.starts_with("-l"); });
}

/// The linker does not escape spaces, but it repeats each file on a line of its own, as a target.
std::vector<std::string> linked_files(const std::string& rules) {
  std::set<std::string> files;
  for (const std::string_view line : split(rules, '\n'))
    if (line.starts_with('/') && line.ends_with(':'))
      files.insert(replace_all(std::string(line.substr(0, line.size() - 1)), "\\ ", " "));
  return {files.begin(), files.end()};
}

class HostCompiler final : public BackendCompiler {
public:
  explicit HostCompiler(std::string path) : path_(std::move(path)) {
    const Finished version = run({.arguments = {path_, "--version"}, .environment = compiler_environment()});
    const std::string_view line = split(version.output, '\n').front();
    clang_ = line.find("clang") != std::string_view::npos;
    if (version.status != 0 || (!clang_ && version.output.find("Free Software Foundation") == std::string::npos))
      throw UnavailableError(path_ + " is neither g++ nor clang++; set KILN_CXX to one of them");
    // "g++ (Debian 12.2.0-14) 12.2.0", "Debian clang version 19.1.7 (3~deb12u1)"
    const std::string_view before = clang_ ? "version " : ") ";
    const std::size_t at = line.find(before);
    name_ = clang_ ? "clang++" : "g++";
    if (at != std::string_view::npos) name_ += " " + std::string(split(line.substr(at + before.size()), ' ').front());
  }

  [[nodiscard]] std::string name() const override { return name_; }

  [[nodiscard]] Output compile(const Job& job) override {
    const Workspace workspace(job.toolchain);
    for (const JobFile& header : job.headers)
      workspace.write("include/" + header.name, adapt_source(with_bound_markers(header.text)));
    workspace.write("unit.cpp", adapt_source(job.source) + exports(job));

    Output output{.compiler = name_, .extension = ".o"};
    const Inputs inputs(job);
    std::string said;
    Arguments arguments = compile_arguments(job, workspace);
    append(arguments, {"-v", "-MD", "-MF", "unit.d", "-c", "unit.cpp", "-o", "unit.o"});
    output.ok = workspace.run_compiler(arguments, said);
    const VerboseLog log(said);
    // The host's own headers are no toolkit's: a program's "time.h" must not stand in for theirs.
    inputs.note(log, output.ok ? std::optional(workspace.read("unit.d")) : std::nullopt, job.system_dirs, output);
    output.log = output.ok ? log.diagnostics : explain_failure(log.diagnostics);
    if (!output.ok) return output;
    if (!log.command.empty()) output.tools = {log.command.front()};

    output.code = workspace.read("unit.o");
    const ElfFile object(output.code);
    output.kernels = kernels_of(job, object);
    output.variables = variables_of(object);
    if (job.reports_state()) output.state = state_of(object);
    if (job.reports_uses || job.reports_state()) output.uses = uses_of(job, workspace, output);
    if (!job.relocatable) make_library(job, workspace, {&output}, output);
    return output;
  }

  [[nodiscard]] Output link(const Job& job) override {
    Output output{.compiler = name_};
    std::vector<const Output*> objects;
    for (const Output& object : job.objects) {
      objects.push_back(&object);
      output.kernels.insert(output.kernels.end(), object.kernels.begin(), object.kernels.end());
      output.variables.insert(output.variables.end(), object.variables.begin(), object.variables.end());
    }
    make_library(job, Workspace(job.toolchain), objects, output);
    if (output.ok) output.variables = copies_in(ElfFile(output.code), output.variables);
    return output;
  }

private:
  /// From a compile of its own, in which no variable is folded away and each instruction stays plain.
  [[nodiscard]] std::vector<Use> uses_of(const Job& job, const Workspace& workspace, const Output& output) const {
    const auto run_with = [&](const Arguments& more) {
      Arguments arguments = compile_arguments(job, workspace);
      append(arguments, {"-O2", "-g0", "-w", "-fno-sanitize=all", "-fno-tree-vectorize", "-fno-tree-slp-vectorize",
                         "-DKILN_NAMED_JUMP"});
      append(arguments, more);
      if (std::string log; !workspace.run_compiler(arguments, log))
        throw CompileError(path_ + " could not show what the kernels write:\n" + log);
    };
    Flow flow;
    if (clang_) {
      run_with({"-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "unit.cpp", "-o", "plain.ll"});
      workspace.write("kept.ll", llvm_text::with_variables_kept(workspace.read("plain.ll")));
      run_with({"-S", "-emit-llvm", "kept.ll", "-o", "optimised.ll"});
      flow = llvm_text::flow_of(workspace.read("optimised.ll"));
    } else {
      workspace.write("optimised.txt", ""); // It writes none if there is no function.
      run_with({"-fno-ipa-reference-addressable", "-fno-ipa-sra", "-fno-ipa-cp", "-fno-partial-inlining",
                "-fdump-tree-optimized-asmname=optimised.txt", "-c", "unit.cpp", "-o", "kept.o"});
      const std::string object = workspace.read("kept.o");
      flow = flow_of_gimple(workspace.read("optimised.txt"), ElfFile(object));
    }
    std::vector<Use> uses = flow.uses(symbols_of(output), job.relocatable, [](std::string_view symbol) {
      return symbol.starts_with("_ZN4kiln3cpu") ? "kiln_launcher" : source_name(symbol);
    });
    std::erase_if(uses, [](const Use& use) { return use.name.starts_with("kiln_"); });
    for (Use& use : uses)
      for (const OutputVariable& variable : output.variables)
        use.is_const |= variable.constant && variable.name == use.name;
    return uses;
  }

  static void make_library(const Job& job, const Workspace& workspace, const std::vector<const Output*>& objects,
                           Output& output) {
    Arguments arguments{"-shared", "-Wl,-Bsymbolic", "-o", "unit.so"};
    Needs needs;
    for (const Output* object : objects) {
      arguments.push_back(fmt::format("{}.o", arguments.size()));
      workspace.write(arguments.back(), object->code);
      add_needs(ElfFile(object->code), needs);
    }
    append(arguments, link_arguments(job, needs, workspace));
    std::string log;
    output.ok = workspace.run_compiler(arguments, log);
    output.log += output.ok ? log : explain_failure(log);
    if (!output.ok) return;
    output.extension = ".so";
    output.code = workspace.read("unit.so");
    if (links_libraries(job)) append(output.dependencies, linked_files(workspace.read("link.d")));
  }

  [[nodiscard]] Arguments compile_arguments(const Job& job, const Workspace& workspace) const {
    // No -pipe: the assembler would write into the middle of the lines that -v prints.
    Arguments arguments{"-std=c++20", "-O3", "-fPIC", "-fvisibility=hidden", "-ftls-model=local-dynamic"};
    // GPU code reads floats as float4 and the like, and has no exceptions, errno or floating-point traps.
    append(arguments, {"-fno-strict-aliasing", "-fno-exceptions", "-fno-math-errno", "-fno-trapping-math"});
    // A large frame must not step over its fiber's guard page.
    append(arguments, {"-fstack-clash-protection", "-fno-stack-protector", "-U_FORTIFY_SOURCE"});
    // Symbols are told apart by their sections.
    append(arguments, {"-ffunction-sections", "-fdata-sections", "-ffile-prefix-map=" + workspace.path() + "=."});
    append(arguments, {"-Wno-attributes", "-Wno-psabi", "-fdiagnostics-color=never"});
    if (clang_)
      append(arguments, {"-fno-caret-diagnostics", "-Wno-pass-failed", "-Wno-undefined-internal"});
    else
      append(arguments, {"-fno-diagnostics-show-caret", "-fno-ipa-icf", "-fno-gnu-unique", "-fno-extern-tls-init",
                         "-frandom-seed=kiln"});
    // Kept as two branches, the guard `x < width && y < height` moves out of the loop over threads.
    if (!clang_) arguments.emplace_back("--param=logical-op-non-short-circuit=0");
    if (!clang_) arguments.emplace_back(keep_links_flag);
    if (const int level = instruction_level(); level > 0) arguments.push_back("-march=" + instruction_set(level));
    append(arguments, math_flags(job.math));
    append(arguments, job.options);
    for (const std::string& folder : job.system_dirs) append(arguments, {"-isystem", folder});
    arguments.emplace_back("-Iinclude");
    return arguments;
  }

  /// No math flag reaches the link, where it would add code that changes the application's floating-point mode.
  static Arguments link_arguments(const Job& job, const Needs& needs, const Workspace& workspace) {
    Arguments arguments;
    if (!needs.shared_arrays.empty()) {
      workspace.write("shared.s", shared_storage(needs.shared_arrays));
      arguments.emplace_back("shared.s");
    }
    if (needs.asserts) arguments.emplace_back("-Wl,--defsym=__assert_fail=kiln_cpu_assert");
    for (const std::string& name : needs.aborts) arguments.push_back("-Wl,--defsym=" + name + "=kiln_cpu_abort");
    // A static library's code ends up in the binary, so a hit needs it unchanged.
    if (links_libraries(job)) arguments.emplace_back("-Wl,--dependency-file=link.d");
    bool sanitized = false;
    for (const std::string& option : job.options) {
      if (option.starts_with("-fsanitize") || option.starts_with("-l") || option.starts_with("-L"))
        arguments.push_back(option);
      sanitized = sanitized || option.starts_with("-fsanitize");
    }
    // A sanitizer's functions may be the application's. Reading libstdc++ would double the time of most links.
    if (!sanitized) arguments.emplace_back("-Wl,-z,defs");
    if (!sanitized && !needs.cxx_runtime) append(arguments, {"-nostdlib", "-Wl,--as-needed", "-lm", "-lc", "-lgcc"});
    return arguments;
  }

  static std::vector<OutputKernel> kernels_of(const Job& job, const ElfFile& object) {
    const std::vector<std::string> probes = probe_symbols(object);
    if (probes.size() != job.kernels.size())
      throw CompileError("the object file lacks kiln's probes; remove any option, such as -flto, that defers them");
    const int warp_size = Target(job.target).warp_size();
    std::vector<OutputKernel> kernels;
    for (std::size_t i = 0; i < probes.size(); ++i) {
      const auto [x, y, z] = job.kernels[i].threads;
      const int bound = declared_bound(object, job.kernels[i].entry, x * y * z);
      kernels.push_back({launcher_symbol(job, i),
                         probes[i],
                         {.max_threads = bound == 0 ? x * y * z : bound, .warp_size = warp_size}});
    }
    return kernels;
  }

  std::string path_;
  std::string name_;
  bool clang_ = false;
};

} // namespace

std::unique_ptr<BackendCompiler> open_compiler(const Toolchain& toolchain) {
  return std::make_unique<HostCompiler>(toolchain.path);
}

} // namespace kiln::rtc::cpu
