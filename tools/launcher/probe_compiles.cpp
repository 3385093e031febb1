#include "tools/launcher/probe_compiles.hpp"

#include "rtc/toolchain/inputs.hpp"
#include "rtc/toolchain/programs.hpp"
#include "src/support/command_line.hpp"
#include "src/support/process.hpp"
#include "src/support/text.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

namespace kiln::launcher {
namespace {

using rtc::append;

std::string output_of(Arguments arguments) {
  Arguments variables{"LC_ALL=C"};
  std::ranges::copy_if(whole_environment(), std::back_inserter(variables),
                       [](const std::string& variable) { return !variable.starts_with("LC_ALL="); });
  const auto [status, output] = run({.arguments = std::move(arguments), .environment = variables});
  if (status != 0) throw Rejection{output};
  return output;
}

/// The word that follows `start`; empty if there is none.
std::string following(std::string_view line, std::string_view start) {
  const std::size_t at = line.find(start);
  if (at == line.npos) return "";
  line.remove_prefix(at + start.size());
  return std::string(line.substr(0, line.find_first_of(" \"\n")));
}

Targets targets_of_nvcc(const std::string& steps) {
  Targets targets{.kind = Command::Kind::nvcc, .architectures = following(steps, "-D__CUDA_ARCH_LIST__=")};
  for (const std::string_view step : split(steps, '\n')) {
    const std::string number = has(step, "cicc") ? following(step, " -arch compute_") : "";
    if (number.empty() || std::ranges::count(targets.all, Target("sm_" + number)) != 0) continue;
    targets.all.emplace_back("sm_" + number);
    if (!has(steps, "kind=ptx,sm=" + number + ","))
      targets.for_their_ir.push_back(fmt::format("-gencode=arch=compute_{0},code=compute_{0}", number));
  }
  return targets;
}

Targets targets_of_clang(const std::string& steps) {
  Targets targets;
  for (const std::string_view step : split(steps, '\n')) {
    std::string name = has(step, "\"-fcuda-is-device\"") ? following(step, R"("-target-cpu" ")") : "";
    if (!name.starts_with("gfx")) continue;
    for (const std::string feature : {"sramecc", "xnack"})
      for (const char sign : {'+', '-'})
        if (has(step, fmt::format("\"{}{}\"", sign, feature))) name += ':' + feature + sign;
    if (has(step, "\"+wavefrontsize64\"") && Target(name).warp_size() == 32) name += ":warp64";
    targets.kind = Command::Kind::hipcc;
    targets.all.emplace_back(name);
  }
  return targets;
}

Arguments compiler_of(const Command& command) {
  Arguments arguments{command.compiler};
  if (!command.host_compiler.empty()) append(arguments, {"-ccbin", command.host_compiler});
  return arguments;
}

/// The flags of each run of the preprocessor. nvcc's -M covers the host too.
std::vector<Arguments> passes_of(const Command& command, const std::vector<Target>& targets) {
  std::vector<Arguments> passes;
  for (const Target& target : targets) {
    passes.push_back(command.flags_for(target.name()));
    if (command.kind == Command::Kind::hipcc) passes.back().emplace_back("--cuda-device-only");
  }
  if (command.kind == Command::Kind::hipcc)
    append(passes.emplace_back(command.flags_for(targets.front().name())), {"--cuda-host-only"});
  if (passes.empty()) passes.emplace_back();
  return passes;
}

std::string probe_compile(const Command& command, const Arguments& pass, const Arguments& flags) {
  Arguments arguments = compiler_of(command);
  for (const Arguments& part : {command.flags, pass, flags, Arguments{"-w", command.source}}) append(arguments, part);
  return output_of(arguments);
}

std::string as_folder(const std::string& path) { return rtc::real_path(path) / ""; }

/// Those that the compiler searches with no flag.
std::set<std::string> usual_folders(const Command& command, const Arguments& pass, const TemporaryDirectory& scratch) {
  const bool is_c = command.source.ends_with(".c");
  const char* language = command.kind == Command::Kind::hipcc ? "hip" : !pass.empty() ? "cu" : is_c ? "c" : "c++";
  const std::string empty = scratch.path() / "empty";
  (void)open_file(empty, O_WRONLY | O_CREAT, 0600);
  Command plain{command.kind, command.compiler, command.host_compiler, "", empty, {"-x", language}};
  std::ranges::copy_if(command.flags, std::back_inserter(plain.flags), [](const std::string& flag) {
    return has_any(split(flag, '=').front(), {"--sysroot", "--gcc-", "-stdlib", "--rocm-", "--hip-"}) && has(flag, "=");
  });
  const rtc::VerboseLog log(probe_compile(plain, pass, {"-M", command.for_the_host("-v")}));
  std::set<std::string> folders;
  std::ranges::transform(log.folders, std::inserter(folders, folders.end()), as_folder);
  return folders;
}

} // namespace

Targets targets_of(const Line& line, const std::string& source) {
  Arguments arguments{line.compiler, line.is_nvcc ? "--dryrun" : "-###"};
  if (const auto host = line.value_of({"-ccbin", "--compiler-bindir"})) append(arguments, {"-ccbin", *host});
  append(arguments, line.words_of({Role::flag, Role::target}));
  if (!line.value_of({"-dc", "--device-c", "-dw", "--device-w"})) arguments.emplace_back("-c");
  arguments.push_back(source);
  const std::string steps = output_of(arguments);
  Targets targets = line.is_nvcc ? targets_of_nvcc(steps) : targets_of_clang(steps);
  if (line.value_of({"-dlto", "--dlink-time-opt"})) targets.for_their_ir.clear();
  if (targets.all.empty()) targets.architectures.clear();
  targets.dry_run = arguments;
  targets.steps = steps;
  return targets;
}

void refuse_hidden_flags(const Command& command, const Targets& targets) {
  const auto flags_in = [](std::string_view steps) {
    std::set<std::string> flags;
    for (const std::string& word : split_command(steps).words)
      if (word.size() > 2 && word[0] == '-' && has("DUIOfm", word.substr(1, 1)) &&
          !has_any(word, {"tmp", "diagnostics", "message-length", "compilation-dir", "-fcuda-include"}))
        flags.insert(word);
    return flags;
  };
  Arguments variables = rtc::environment_of(command.find_compiler());
  std::erase(variables, "TMPDIR=.");
  // A wrapper that needs its environment cannot compile on a node at all, which is an error there.
  const auto [status, steps] = run({.arguments = targets.dry_run, .environment = variables});
  std::vector<std::string> hidden;
  if (status == 0) std::ranges::set_difference(flags_in(targets.steps), flags_in(steps), std::back_inserter(hidden));
  if (!hidden.empty())
    throw InputError(Diagnostic{.where = {command.source},
                                .message = "the environment gives its compiler " + abridge(hidden) +
                                           ", which a compile at start-up would lack; put that into the command"});
}

Headers headers_of(const Command& command, const std::vector<Target>& targets) {
  const TemporaryDirectory scratch;
  const std::string rule = scratch.path() / "rule";
  const std::vector<Arguments> passes = passes_of(command, targets);
  const std::set<std::string> usual = usual_folders(command, passes.front(), scratch);
  std::set<std::string> files;
  std::set<std::string> folders;
  for (const Arguments& pass : passes) {
    const rtc::VerboseLog log(
        probe_compile(command, pass, {"-M", "-MF", rule, "-MT", "kiln_rule", command.for_the_host("-v")}));
    files.merge(rtc::files_in_rule(read_file(rule).value_or(""), command.folder));
    for (const std::string& folder : log.folders)
      if (!usual.contains(as_folder(folder))) folders.insert(folder);
  }

  Headers headers{.folders = {folders.begin(), folders.end()}};
  std::set<std::string> named;
  std::ranges::transform(folders, std::inserter(named, named.end()), as_folder);
  for (const std::string& file : files) {
    if (!std::filesystem::is_regular_file(file)) continue;
    // A library may lie below a folder of the system, as in /usr/include/eigen3.
    const std::string real = rtc::real_path(file);
    const auto depth_in = [&](const std::set<std::string>& some) {
      std::size_t depth = 0;
      for (const std::string& folder : some) depth = real.starts_with(folder) ? std::max(depth, folder.size()) : depth;
      return depth;
    };
    (depth_in(usual) > depth_in(named) ? headers.compilers : headers.own).insert(file);
  }
  headers.own.insert(std::filesystem::path(command.folder) / command.source);
  return headers;
}

std::string preprocessed(const Command& command, const std::vector<Target>& targets) {
  std::string text;
  for (const Arguments& pass : passes_of(command, targets))
    text += probe_compile(command, pass, {"-E", command.for_the_host("-dD")});
  return text;
}

} // namespace kiln::launcher
