#include "rtc/backend/compiler.hpp"

#include "rtc/backend/inputs.hpp"
#include "rtc/backend/programs.hpp"
#include "rtc/backend/workspace.hpp"
#include "rtc/cache/snapshot.hpp"
#include "rtc/hip/compiler/comgr.hpp"
#include "rtc/hip/compiler/flags.hpp"
#include "rtc/hip/compiler/ir.hpp"
#include "rtc/hip/compiler/log.hpp"
#include "rtc/hip/compiler/module.hpp"
#include "rtc/hip/compiler/precompiled.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::hip {
namespace {

/// The word that follows; empty if there is no `start`.
std::string word_after(std::string_view text, std::string_view start) {
  const std::size_t at = text.find(start);
  if (at == std::string_view::npos) return "";
  text.remove_prefix(at + start.size());
  return std::string(text.substr(0, text.find_first_of(" \n")));
}

/// From what clang says under `-v`. Empty if it is no clang.
std::string name_in(std::string_view said) {
  const std::string clang = word_after(said, "clang version ");
  const std::size_t found = said.find("Found HIP installation: ");
  const std::string hip = found == std::string_view::npos ? "" : word_after(said.substr(found), ", version ");
  return clang.empty() ? "" : fmt::format("HIP {}{}clang {}", hip, hip.empty() ? "" : " with ", clang);
}

/// The real programs and libraries behind a compile, whatever script was called.
std::vector<std::string> tools_in(std::string_view said, const VerboseLog& log) {
  if (log.command.empty()) return {};
  const std::filesystem::path clang = log.command.front();
  std::vector<std::string> tools{clang, clang.parent_path() / "ld.lld", word_after(said, "InstalledDir: ") + "/clang"};
  append(tools, parts_of_driver(clang));
  std::ranges::copy_if(log.command, std::back_inserter(tools),
                       [](const std::string& word) { return word.ends_with(".bc"); });
  std::erase_if(tools, [](const std::string& tool) { return !tool.starts_with('/') || real_path(tool).empty(); });
  return tools;
}

/// How to go on as hipcc would have: its clang, with the options that it gave the optimiser.
Arguments back_end_of(const std::vector<std::string>& command) {
  Arguments arguments{command.front(), "-O3"};
  for (auto word = command.begin(); word != command.end(); ++word) {
    if (*word == "-mllvm" && word + 1 != command.end()) append(arguments, {*word, *(word + 1)});
    if (word->starts_with("-O")) arguments[1] = *word;
    if (word->starts_with("-mcode-object-version")) arguments.push_back(*word);
  }
  return arguments;
}

/// lld generates the code of a link, and clang does not tell it for what.
Arguments lto_arguments(const std::string& id, const Arguments& back_end) {
  const std::vector<std::string_view> parts = split(id, ':');
  Arguments arguments{"-flto", fmt::format("-Wl,-plugin-opt=mcpu={},-plugin-opt=O3", parts.front())};
  std::vector<std::string> features;
  for (const std::string_view feature : std::span(parts).subspan(1))
    features.push_back(feature.back() + std::string(feature.substr(0, feature.size() - 1)));
  if (!features.empty()) append(arguments, {"-Xlinker", "-plugin-opt=-mattr=" + join(features, ",")});
  for (auto word = back_end.begin(); word != back_end.end(); ++word)
    if (*word == "-mllvm") append(arguments, {"-Xlinker", "-plugin-opt=" + *(word + 1)});
  return arguments;
}

class Hipcc final : public BackendCompiler {
public:
  explicit Hipcc(Toolchain toolchain) : toolchain_(std::move(toolchain)) {}

  /// A compile learns it in passing, so this is asked only for a listing.
  [[nodiscard]] std::string name() const override {
    const Workspace workspace(toolchain_);
    workspace.write("empty.hip", "");
    std::string said;
    (void)workspace.run_compiler({"--offload-arch=gfx906", "-v", "-###", "-c", "empty.hip"}, said);
    return required_name(toolchain_, said);
  }

  [[nodiscard]] Output compile(const Job& job) override {
    const bool has_lead = !job.lead.id.empty();
    if (has_lead && stamp_of(lead_inputs_) != lead_stamp_) return {};
    const Workspace workspace(job.toolchain);
    for (const JobFile& header : job.headers) workspace.write("include/" + header.name, header.text);
    workspace.write("unit.hip", job.source + address_tables(job.kernels));

    const Inputs inputs(job);
    std::string said;
    const auto run = [&](const Arguments& more, std::string& printed) {
      Arguments arguments = front_end_arguments(job, "include");
      append(arguments, more);
      printed.clear();
      return workspace.run_compiler(arguments, printed);
    };
    const bool ok = run_after(has_lead ? lead_->path() + "/unit.ll" : "", run, said);
    const VerboseLog log(said);
    Output output{.log = readable_log(log.diagnostics), .compiler = required_name(job.toolchain, said)};
    if (!ok) require_target(job, output);
    std::optional<std::string> rule = ok ? std::optional(workspace.read("unit.d")) : std::nullopt;
    if (rule && has_lead) rule = replace_all(*rule + "\n" + lead_->read("unit.d"), lead_->path() + "/", "");
    inputs.note(log, rule, {"/"}, output);
    if (!ok) return output;
    if (log.command.empty()) throw CompileError(job.toolchain.path + " did not say which compiler it ran");
    output.tools = tools_in(said, log);
    output.link_hints = back_end_of(log.command);

    take_module(job, workspace.read("unit.ll"), output);
    note_uses(job, [&](const std::string& module) { return optimised(job, workspace, output, module); }, output);
    if (!job.relocatable) generate(job, workspace, {&output}, output);
    return output;
  }

  [[nodiscard]] Output link(const Job& job) override {
    Output output = joined(job.objects);
    std::vector<const Output*> objects;
    objects.reserve(job.objects.size());
    for (const Output& object : job.objects) objects.push_back(&object);
    generate(job, Workspace(job.toolchain), objects, output);
    return output;
  }

  [[nodiscard]] Output precompile(const Job& job) override {
    const Workspace& workspace = lead_.emplace(toolchain_);
    for (const JobFile& header : job.lead.headers) workspace.write("lead/" + header.name, header.text);
    workspace.write("unit.hip", fmt::format("#include <{}>\n", Lead::header));
    Arguments arguments = front_end_arguments(job, "lead");
    append(arguments, precompiling_flags());
    const auto start = std::chrono::system_clock::now();
    const Inputs inputs(job);
    std::string said;
    if (!workspace.run_compiler(arguments, said)) return {};
    const VerboseLog log(said);
    Output read;
    inputs.note(log, workspace.read("unit.d"), {"/"}, read);
    append(read.dependencies, tools_in(said, log));
    const auto snapshot = cache::Snapshot::of_files(read.dependencies);
    lead_inputs_ = std::move(read.dependencies);
    append(lead_inputs_, read.absent);
    lead_stamp_ = stamp_of(lead_inputs_);
    // Its warnings would be missing from each job.
    return {.ok = readable_log(log.diagnostics).empty() && snapshot.settled() && !snapshot.changed_after(start)};
  }

private:
  /// clang does not look whether the system's headers in a precompiled one have changed, or new ones hide them.
  static Digest stamp_of(const std::vector<std::string>& files) { return cache::Snapshot::of_files(files).stamp(); }

  static std::string required_name(const Toolchain& toolchain, std::string_view said) {
    std::string found = name_in(said);
    if (found.empty())
      throw UnavailableError(toolchain.path +
                             " does not answer as hipcc or clang does: " + std::string(trim(said).substr(0, 300)));
    return found;
  }

  static void require_target(const Job& job, const Output& output) {
    for (const std::string_view line : split(output.log, '\n'))
      for (const char* words : {"invalid target ID", "unsupported HIP gpu arch", "cannot find ROCm device library",
                                "cannot find HIP runtime"})
        if (const std::size_t at = line.find(words); at != std::string_view::npos)
          throw UnavailableError(fmt::format("{} ({}) cannot compile for {}: {}; name a newer hipcc in KILN_HIPCC",
                                             output.compiler, job.toolchain.path, job.target,
                                             split(line.substr(at), ';').front()));
  }

  /// An older one writes version 4, which all runtimes load, and its device libraries may know no other.
  bool takes_version_flag() {
    constexpr int first_clang = 17;
    if (!clang_version_) clang_version_ = std::stoi("0" + word_after(name(), "clang "));
    return *clang_version_ >= first_clang;
  }

  Arguments front_end_arguments(const Job& job, const std::string& headers) {
    Arguments arguments{"-v", "-I" + headers, "-O3", "-fno-color-diagnostics", Ir::marking_flag};
    // Newer drivers ignore -MD for device code.
    for (const char* word : {"-dependency-file", "unit.d", "-MT", "unit", "-sys-header-deps"})
      append(arguments, {"-Xclang", word});
    if (takes_version_flag()) arguments.emplace_back(version_flag);
    append(arguments, language_flags(job));
    // With modules, clang 15 takes a precompiled header's host and device overloads for conflicting definitions.
    if (!job.lead.id.empty()) append(arguments, {"-Xclang", "-fno-cxx-modules"});
    if (job.assembly) append(arguments, line_table_flags());
    append(arguments, {"-Wno-unused-command-line-argument", "--cuda-device-only", "--no-gpu-bundle-output", "-S",
                       "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-x", "hip", "unit.hip", "-o", "unit.ll"});
    return arguments;
  }

  static std::string optimised(const Job& job, const Workspace& workspace, const Output& output,
                               const std::string& module) {
    workspace.write("kept.ll", module);
    std::string log;
    if (!workspace.run({output.link_hints.front(), "-O2", "-fno-vectorize", "-fno-slp-vectorize",
                        "--target=amdgcn-amd-amdhsa", "-mcpu=" + target_id(job.target), "-nogpulib", "-S", "-emit-llvm",
                        "kept.ll", "-o", "optimised.ll"},
                       log))
      throw CompileError("hipcc's optimiser failed:\n" + log);
    return workspace.read("optimised.ll");
  }

  static void generate(const Job& job, const Workspace& workspace, const std::vector<const Output*>& objects,
                       Output& output) {
    std::vector<std::string_view> modules(objects.size());
    std::ranges::transform(objects, modules.begin(), &Output::code);
    note_grid_syncs(
        job, modules, [&](const std::string& module) { return optimised(job, workspace, *objects.front(), module); },
        output);

    const std::string id = target_id(job.target);
    Arguments arguments = objects.front()->link_hints;
    if (!job.objects.empty()) append(arguments, lto_arguments(id, arguments));
    append(arguments, code_flags(job.target));

    append(arguments, {"--target=amdgcn-amd-amdhsa", "-mcpu=" + id, "-nogpulib", "-Wno-unused-command-line-argument",
                       "-fno-color-diagnostics", "-Wl,--no-undefined", "-o", "unit.hsaco", "-x", "ir"});
    for (std::size_t at = 0; at < objects.size(); ++at)
      workspace.write(arguments.emplace_back(fmt::format("{}.ll", at)), objects[at]->code);
    std::string log;
    output.ok = workspace.run(arguments, log);
    output.log += readable_link_log(log);
    if (!output.ok) return;

    take_code_object(job, workspace.read("unit.hsaco"), log, output);
    if (!job.assembly || job.toolchain.companion.empty()) return;
    if (const Comgr comgr(job.toolchain.companion); comgr.knows(id))
      output.assembly = comgr.disassemble(output.code, id);
  }

  Toolchain toolchain_;
  std::optional<int> clang_version_;
  std::optional<Workspace> lead_;
  std::vector<std::string> lead_inputs_;
  Digest lead_stamp_;
};

} // namespace

std::unique_ptr<BackendCompiler> open_full_compiler(const Toolchain& toolchain) {
  return std::make_unique<Hipcc>(toolchain);
}

} // namespace kiln::rtc::hip
