#include "rtc/cache/snapshot.hpp"
#include "rtc/hip/compiler/comgr.hpp"
#include "rtc/hip/compiler/flags.hpp"
#include "rtc/hip/compiler/hip_compiler.hpp"
#include "rtc/hip/compiler/ir.hpp"
#include "rtc/hip/compiler/log.hpp"
#include "rtc/hip/compiler/precompiled.hpp"
#include "rtc/toolchain/inputs.hpp"
#include "rtc/toolchain/programs.hpp"
#include "rtc/toolchain/workspace.hpp"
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

class Hipcc final : public HipCompiler {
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

  [[nodiscard]] Ir front_end(const SourceSet& source) override {
    if (source.has_prefix && stat_signature_of(prefix_inputs_) != prefix_signature_)
      throw Failure("error: a header has changed since the prefix was precompiled\n");
    const Toolchain& toolchain = source.codegen.toolchain;
    const Workspace workspace(toolchain);
    for (const SourceFile& header : source.headers) workspace.write("include/" + header.name, header.text);
    workspace.write("unit.hip", source.text + address_tables(source.kernels));

    const auto prefix =
        source.has_prefix ? std::optional<PrecompiledHeader>(prefix_->path() + "/unit.ll") : std::nullopt;
    Arguments arguments = front_end_arguments(source, "include", source.has_prefix);
    if (prefix) append(arguments, prefix->flags());
    const InputWatch watch(source);
    std::string said;
    const bool ok = workspace.run_compiler(arguments, said);
    const VerboseLog log(prefix ? prefix->plain(said) : said);
    Provenance made{.compiler = required_name(toolchain, said), .log = readable_log(log.diagnostics)};
    if (!ok) require_target(source.codegen, made);
    std::optional<std::string> rule = ok ? std::optional(workspace.read("unit.d")) : std::nullopt;
    if (rule && prefix) rule = prefix->plain(*rule + "\n" + prefix_->read("unit.d"));
    auto [inputs, asked] = watch.read(log, rule, {"/"});
    if (!ok) throw Failure(made.log).asking(asked);
    if (log.command.empty()) throw CompileError(toolchain.path + " did not say which compiler it ran");
    made.inputs = std::move(inputs);
    made.inputs.tools = tools_in(said, log);

    Ir ir = ir_of(workspace.read("unit.ll"), source);
    ir.provenance = std::move(made);
    ir.hints = back_end_of(log.command);
    ir.asked = std::move(asked);
    return ir;
  }

  void precompile(const SourceSet& source) override {
    const Workspace& workspace = prefix_.emplace(toolchain_);
    for (const SourceFile& header : source.headers) workspace.write("prefix/" + header.name, header.text);
    workspace.write("unit.hip", fmt::format("#include <{}>\n", SourceSet::prefix_header));
    Arguments arguments = front_end_arguments(source, "prefix", true);
    append(arguments, precompiling_flags());
    const auto start = std::chrono::system_clock::now();
    const InputWatch watch(source);
    std::string said;
    if (!workspace.run_compiler(arguments, said)) throw Failure(said);
    const VerboseLog log(said);
    const Inputs read = watch.read(log, workspace.read("unit.d"), {"/"}).first;
    prefix_inputs_ = read.headers;
    append(prefix_inputs_, tools_in(said, log));
    const auto snapshot = cache::Snapshot::of_files(prefix_inputs_);
    append(prefix_inputs_, read.absent);
    prefix_signature_ = stat_signature_of(prefix_inputs_);
    // Its warnings would be missing from each compile.
    if (!readable_log(log.diagnostics).empty() || !snapshot.settled() || snapshot.changed_after(start))
      throw Failure(log.diagnostics);
  }

private:
  /// clang does not look whether the system's headers in a precompiled one have changed, or new ones hide them.
  static Digest stat_signature_of(const std::vector<std::string>& files) {
    return cache::Snapshot::of_files(files).stat_signature();
  }

  static std::string required_name(const Toolchain& toolchain, std::string_view said) {
    std::string found = name_in(said);
    if (found.empty())
      throw UnavailableError(toolchain.path +
                             " does not answer as hipcc or clang does: " + std::string(trim(said).substr(0, 300)));
    return found;
  }

  static void require_target(const Codegen& codegen, const Provenance& made) {
    for (const std::string_view line : split(made.log, '\n'))
      for (const char* words : {"invalid target ID", "unsupported HIP gpu arch", "cannot find ROCm device library",
                                "cannot find HIP runtime"})
        if (const std::size_t at = line.find(words); at != std::string_view::npos)
          throw UnavailableError(fmt::format("{} ({}) cannot compile for {}: {}; name a newer hipcc in KILN_HIPCC",
                                             made.compiler, codegen.toolchain.path, codegen.target,
                                             split(line.substr(at), ';').front()));
  }

  /// An older one writes version 4, which all runtimes load, and its device libraries may know no other.
  bool takes_version_flag() {
    constexpr int first_clang = 17;
    if (!clang_version_) clang_version_ = std::stoi("0" + word_after(name(), "clang "));
    return *clang_version_ >= first_clang;
  }

  Arguments front_end_arguments(const SourceSet& source, const std::string& headers, bool has_prefix) {
    Arguments arguments{"-v", "-I" + headers, "-O3", "-fno-color-diagnostics"};
    // Newer drivers ignore -MD for device code.
    for (const char* word : {"-dependency-file", "unit.d", "-MT", "unit", "-sys-header-deps"})
      append(arguments, {"-Xclang", word});
    if (takes_version_flag()) arguments.emplace_back(version_flag);
    std::ranges::transform(language_flags(source), std::back_inserter(arguments), unlike_an_archive);
    // With modules, clang 15 takes a precompiled header's host and device overloads for conflicting definitions.
    if (has_prefix) append(arguments, {"-Xclang", "-fno-cxx-modules"});

    append(arguments, {"-Wno-unused-command-line-argument", "--cuda-device-only", "--no-gpu-bundle-output", "-S",
                       "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-x", "hip", "unit.hip", "-o", "unit.ll"});
    return arguments;
  }

  [[nodiscard]] std::string optimised(const AssembleRequest& request, const std::string& module) const override {
    const Workspace workspace(request.codegen.toolchain);
    workspace.write("plain.ll", module);
    std::string log;
    if (!workspace.run({request.ir.hints.at(0), "-O2", "-fno-vectorize", "-fno-slp-vectorize",
                        "--target=amdgcn-amd-amdhsa", "-mcpu=" + target_id(request.codegen.target), "-nogpulib", "-S",
                        "-emit-llvm", "plain.ll", "-o", "optimised.ll"},
                       log))
      throw Failure(log);
    return workspace.read("optimised.ll");
  }

  [[nodiscard]] std::string generate(const AssembleRequest& request, const std::vector<std::string>& modules,
                                     std::string& log) const override {
    const Workspace workspace(request.codegen.toolchain);
    const std::string id = target_id(request.codegen.target);
    Arguments arguments = request.ir.hints;
    if (request.ir.is_linked) append(arguments, lto_arguments(id, arguments));
    append(arguments, code_flags(request.codegen.target));
    append(arguments, {"--target=amdgcn-amd-amdhsa", "-mcpu=" + id, "-nogpulib", "-Wno-unused-command-line-argument",
                       "-fno-color-diagnostics", "-Wl,--no-undefined", "-o", "unit.hsaco", "-x", "ir"});
    for (std::size_t at = 0; at < modules.size(); ++at)
      workspace.write(arguments.emplace_back(fmt::format("{}.ll", at)), modules[at]);
    if (!workspace.run(arguments, log)) throw Failure(readable_log(log));
    return workspace.read("unit.hsaco");
  }

  [[nodiscard]] std::string disassemble(const Codegen& codegen, const std::string& code) const override {
    if (codegen.toolchain.companion.empty()) return "";
    const Comgr comgr(codegen.toolchain.companion);
    const std::string id = target_id(codegen.target);
    return comgr.knows(id) ? comgr.disassemble(code, id) : "";
  }

  Toolchain toolchain_;
  std::optional<int> clang_version_;
  std::optional<Workspace> prefix_;
  std::vector<std::string> prefix_inputs_;
  Digest prefix_signature_;
};

} // namespace

std::unique_ptr<BackendCompiler> open_full_compiler(const Toolchain& toolchain) {
  return std::make_unique<Hipcc>(toolchain);
}

} // namespace kiln::rtc::hip
