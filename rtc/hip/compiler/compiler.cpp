#include "rtc/backend/compiler.hpp"

#include "rtc/backend/elf.hpp"
#include "rtc/backend/inputs.hpp"
#include "rtc/hip/compiler/code_object.hpp"
#include "rtc/hip/compiler/comgr.hpp"
#include "rtc/hip/compiler/dialect.hpp"
#include "rtc/hip/compiler/flags.hpp"
#include "rtc/hip/compiler/hiprtc.hpp"
#include "rtc/hip/compiler/host_library.hpp"
#include "rtc/hip/compiler/ir.hpp"
#include "rtc/hip/compiler/log.hpp"
#include "rtc/hip/compiler/module.hpp"
#include "rtc/hip/compiler/precompiled.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <set>

namespace kiln::rtc::hip {
namespace {

/// In a seed's working directory.
constexpr const char* lead_file = "lead.pch";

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
std::vector<std::string> back_end_flags(const Job& job) {
  std::vector<std::string> flags = code_flags(job.target);
  flags.insert(flags.end(), {version_flag, "-O3"});
  for (auto option = job.options.begin(); option != job.options.end(); ++option) {
    if (*option == "-mllvm" && option + 1 != job.options.end())
      flags.insert(flags.end(), {*option, *(option + 1)});
    else if (option->starts_with("-O") || option->starts_with("-mllvm=") || option->ends_with("-vectorize") ||
             option->ends_with("unroll-loops") || option->starts_with("-mcode-object-version") ||
             option->starts_with("-ffp-") || *option == "-ffast-math")
      flags.push_back(*option);
  }
  return flags;
}

std::vector<std::string> front_end_flags(const Job& job, const std::vector<std::string>& more) {
  std::vector<std::string> flags = hiprtc_flags(job);
  flags.emplace_back(Ir::marking_flag);
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

std::string source_of(const Job& job) { return job.source + address_tables(job.kernels); }

class HipCompiler final : public BackendCompiler {
public:
  explicit HipCompiler(const Toolchain& toolchain)
      : path_(toolchain.path), hiprtc_(toolchain.path), comgr_(toolchain.files.at(1)) {}

  [[nodiscard]] std::string name() const override { return name_from_file(path_); }

  [[nodiscard]] Output compile(const Job& given) override {
    const Job job = with_host_library(given);
    require_target(job.target);
    require_temporary_folder();
    refuse_hidden_options();
    if (!job.lead.id.empty() && lead_files_in(job.headers) != changed_in_lead_) return {};
    Output output = front_end(job, job.relocatable && job.assembly);
    output.asked = asked_in(job, given.system_dirs);
    if (!output.ok) return output;
    if (job.whole_library) note_outside(job, job.system_dirs, output);
    note_uses(job, optimiser(job), output);
    if (job.relocatable) return output;
    note_grid_syncs(job, {output.code}, optimiser(job), output);
    const std::string said = output.log;
    generate(job, {output.code}, output);
    if (output.log != said && !job.lead.id.empty()) return {}; // Only the whole source gives the lines.
    if (output.log != said) ask_for_lines(job, output);
    if (!output.ok || !job.assembly) return output;

    // From a compile of its own: line tables name comgr's random folder, so they must stay out of the binary.
    Output traced = front_end(job, true);
    if (traced.ok) generate(job, {traced.code}, traced);
    if (!traced.ok) throw CompileError("hiprtc failed when asked for line tables:\n" + traced.log);
    output.assembly = comgr_.disassemble(traced.code, target_id(job.target));
    return output;
  }

  [[nodiscard]] Output link(const Job& job) override {
    require_temporary_folder();
    Output output = joined(job.objects);
    std::vector<std::string_view> modules;
    modules.reserve(job.objects.size());
    for (const Output& object : job.objects) modules.emplace_back(object.code);
    note_grid_syncs(job, modules, optimiser(job), output);
    generate(job, modules, output);
    if (job.assembly && output.ok) output.assembly = comgr_.disassemble(output.code, target_id(job.target));
    return output;
  }

  [[nodiscard]] Output precompile(const Job& given) override {
    const Job job = with_host_library(given);
    require_target(job.target);
    for (const JobFile& file : job.lead.headers) lead_names_.insert(file.name);
    changed_in_lead_ = lead_files_in(job.lead.headers);
    const Compiled compiled =
        hiprtc_.module_of(fmt::format("#include <{}>\n", Lead::header), with_plain_kernels(job.lead.headers),
                          front_end_flags(job, precompiling_flags()), false);
    // Its warnings would be missing from each job.
    if (!compiled.ok || !readable_log(compiled.log).empty()) return {};
    write_file(lead_file, compiled.module);
    return {.ok = true};
  }

private:
  /// Those of the lead's files that `with_plain_kernels` changes, which depends on the other files too.
  [[nodiscard]] std::map<std::string, std::string> lead_files_in(const std::vector<JobFile>& files) const {
    std::map<std::string, std::string> changed;
    const std::vector<JobFile> plain = with_plain_kernels(files);
    for (std::size_t at = 0; at < files.size(); ++at)
      if (lead_names_.contains(files[at].name) && plain[at].text != files[at].text)
        changed[files[at].name] = plain[at].text;
    return changed;
  }

  [[nodiscard]] Compiled module_of(const Job& job, const std::string& source,
                                   const std::vector<std::string>& own) const {
    Compiled compiled;
    const auto run = [&](const std::vector<std::string>& more, std::string& log) {
      std::vector<std::string> flags = front_end_flags(job, own);
      flags.insert(flags.end(), more.begin(), more.end());
      Compiled made = hiprtc_.module_of(source, with_plain_kernels(job.headers), flags, job.relocatable);
      compiled.module = std::move(made.module);
      log = std::move(made.log);
      return made.ok;
    };
    compiled.ok = run_after(job.lead.id.empty() ? "" : std::filesystem::absolute(lead_file), run, compiled.log);
    return compiled;
  }

  [[nodiscard]] Output front_end(const Job& job, bool with_lines) const {
    const Compiled compiled =
        module_of(job, source_of(job), with_lines ? line_table_flags() : std::vector<std::string>());
    Output output{.log = readable_log(compiled.log), .compiler = name()};
    if (compiled.ok)
      take_module(job, compiled.module, output, not_const(job, Ir(compiled.module).perhaps_const()));
    else if (output.log.empty())
      output.log = "error: hiprtc failed and gave no reason; is TMPDIR full?\n";
    return output;
  }

  /// Those of the variables that the compiler says are not.
  [[nodiscard]] std::vector<std::string> not_const(const Job& job, std::vector<std::string> symbols) const {
    if (symbols.empty()) return symbols;
    std::string source = job.source;
    for (const std::string& symbol : symbols)
      source += fmt::format("static_assert(__is_same(decltype({0}), const decltype({0})), \"{1} is mutable\");\n",
                            source_name(symbol), symbol);
    const std::string log = module_of(job, source, {"-ferror-limit=0"}).log;
    std::erase_if(symbols,
                  [&](const std::string& symbol) { return log.find(": " + symbol + " is mutable") == log.npos; });
    return symbols;
  }

  /// What the back end says of a module has no line of the source, and heeds no pragma. hiprtc as a whole says it
  /// properly, except where it is about a bound that kiln added.
  void ask_for_lines(const Job& job, Output& output) const {
    const Compiled whole = hiprtc_.compile(source_of(job), with_plain_kernels(job.headers), hiprtc_flags(job));
    std::string log = readable_log(whole.log);
    const bool has_error = !whole.ok && log.find(": error: ") != std::string::npos;
    if (!output.ok && (!has_error || output.log.find("never defined") != std::string::npos)) return;
    for (const OutputKernel& kernel : output.kernels)
      for (const std::string_view line : split(output.log, '\n'))
        if (dropped_waves(line, kernel.symbol) && !dropped_waves(log, kernel.symbol))
          log += replace_all(std::string(line), "<unknown>:0:0: ", "") + "\n";
    output.ok = output.ok && !has_error;
    output.log = std::move(log);
  }

  [[nodiscard]] std::string optimised(const Job& job, const std::string& module) const {
    std::string log;
    std::optional<std::string> text = comgr_.generate(
        {module}, target_id(job.target), {"-O2", "-fno-vectorize", "-fno-slp-vectorize", "-Xclang", "-emit-llvm"}, log);
    if (!text) throw CompileError("hiprtc's optimiser failed:\n" + readable_log(log));
    return std::move(*text);
  }

  [[nodiscard]] Optimiser optimiser(const Job& job) const {
    return [this, &job](const std::string& module) { return optimised(job, module); };
  }

  void generate(const Job& job, const std::vector<std::string_view>& modules, Output& output) const {
    std::vector<std::string> flags = back_end_flags(job);
    if (job.objects.empty()) flags.insert(flags.end(), {"-mllvm", "-amdgpu-internalize-symbols"});
    std::string log;
    std::string undefined;
    std::optional<std::string> code = comgr_.generate(modules, target_id(job.target), flags, log);
    if (code)
      for (const ElfFile file(*code); const ElfFile::Symbol& symbol : file.symbols)
        if (symbol.section == SHN_UNDEF && symbol.binding == STB_GLOBAL) undefined += never_defined(symbol.name);
    if (code) code = undefined.empty() ? comgr_.link(*code, target_id(job.target), log) : std::nullopt;
    output.ok = false;
    output.log += readable_link_log(log) + undefined;
    if (code) take_code_object(job, std::move(*code), log, output);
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
  std::set<std::string> lead_names_;
  std::map<std::string, std::string> changed_in_lead_;
  Hiprtc hiprtc_;
  Comgr comgr_; ///< hiprtc opens comgr by name at its first compile, and gets this one.
};

} // namespace

std::unique_ptr<BackendCompiler> open_compiler(const Toolchain& toolchain) {
  return std::make_unique<HipCompiler>(toolchain);
}

} // namespace kiln::rtc::hip
