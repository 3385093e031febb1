#include "rtc/job/job_text.hpp"

#include "rtc/job/fetching.hpp"
#include "rtc/job/stand_ins.hpp"
#include "rtc/plan/source_checks.hpp"
#include "rtc/signature/probe.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::Directive;
using source::File;

std::string line_one(const std::string& path) {
  return "#line 1 " + replace_all(string_literal(path), "\\?", "?") + "\n";
}

/// All of a job but its text and kernels.
Job settings_for(const Unit& unit) {
  Job job;
  job.target = unit.view.settings.target().name();
  job.math = unit.first().math;
  job.options = unit.closure->options.passed;
  if (job.math == params::Math::strict) std::erase_if(job.options, source::relaxes_math);
  constexpr std::array line_flags{"--generate-line-info", "-gline-tables-only", "-g"}; // By `Backend`.
  if (unit.debug_info && !unit.closure->options.has_lines)
    job.options.emplace_back(line_flags.at(static_cast<std::size_t>(unit.view.settings.target().backend())));
  job.keeps_folder = unit.has_real_paths;
  job.name = "kiln_" + id_of(&unit.source());
  job.system_dirs = params::sources_of(unit.view.settings.program()).system_folders();
  // These compilers search it last by themselves, and their C++ library depends on that order.
  if (unit.is_full() || unit.view.settings.target().backend() == Backend::cpu)
    std::erase_if(job.system_dirs,
                  [](const std::string& folder) { return folder == "/usr/include" || folder == "/usr/include/"; });
  job.relocatable = unit.relocatable;
  job.reports_uses = unit.shares_source;
  job.reports_asked = unit.has_folders;
  job.stops_at_ptx = unit.stops_at_ptx();
  return job;
}

std::size_t shared_count(const Unit& unit) { return params::shared_types_of(unit.view.settings.program()).size(); }

JobKernel job_kernel(const Unit& unit, std::size_t index) {
  const params::Kernel& kernel = unit.kernel(index);
  const bool is_amd = unit.view.settings.target().backend() == Backend::hip;
  return {.entry = kernel.entry,
          .probe = probe_for("kiln_entry_" + kernel.identifier(), unit.recipe.digest.hex(), shared_count(unit)),
          .threads = kernel.threads,
          .name = kernel.identifier(),
          .bound_threads = kernel.defines && !kernel.bounded_in_ptx ? kernel.block_size() : 0,
          .second_bound = is_amd ? kernel.waves_per_simd : kernel.min_blocks,
          .takes_any_block = kernel.threads_at_launch};
}

/// Turns a unit into a job. The user's files get flat, unique names and their includes are rewritten to
/// match, since NVRTC knows an in-memory header by its spelling alone and two folders may each have a `common.h`.
class JobWriter {
public:
  JobWriter(const Unit& unit, const Attempt& attempt)
      : unit_(unit), closure_(*unit.closure), attempt_(attempt), target_(unit.view.settings.target()),
        wrapper_name_(source::wrapper_name(unit.view.settings.program())), stand_ins_(stand_ins_for(unit)),
        macros_(unit.macros) {
    macros_.insert(macros_.end(), stand_ins_.macros.begin(), stand_ins_.macros.end());
  }

  Job write() && {
    job_ = settings_for(unit_);
    if (target_.backend() == Backend::cuda) job_.constants = constant_names({&unit_});
    job_.headers.push_back({wrapper_name_, line_one("<kiln>/" + wrapper_name_) + unit_.wrapper});
    if (!macros_.empty()) {
      job_.headers.push_back({std::string(defines_header), line_one("<kiln>/main") + emit::define(macros_)});
      job_.headers.push_back({std::string(undefines_header), emit::undefine(macros_)});
    }
    for (const File* file : closure_) {
      std::string text = line_one(unit_.path_of(*file)) + text_of(*file);
      job_.headers.push_back({name_for(file), std::move(text)});
    }
    job_.source = opening() + "#include <" + name_for(&unit_.source()) + ">\n";
    job_.source += shared_types() + ending() + attempt_.const_questions.ending();
    add_fetched_headers();
    const Program& program = unit_.view.settings.program();
    if (const std::string name = source::program_header_name(program);
        unit_.is_full() && closure_.outside.contains(name))
      job_.headers.push_back({name, source::program_header(program)});
    std::map builtins = attempt_.dialect.apply(unit_, job_);
    builtins.insert(unit_.builtins->headers.begin(), unit_.builtins->headers.end());
    for (const auto& [name, text] : builtins)
      if (!closure_.served.contains(std::string(name)))
        job_.headers.push_back({std::string(name), line_one("<kiln>/" + std::string(name)).append(text), true});
    return std::move(job_);
  }

private:
  [[nodiscard]] bool is_nvrtc() const { return target_.backend() == Backend::cuda && !unit_.is_full(); }

  std::string text_of(const File& file) {
    if (!emit::is_standalone_wrapper(file.text, unit_.view.settings.program()))
      return apply_edits(file.text, edits_for(file));
    return "#error this file holds the values that kiln generate once wrote, not the present ones; include <" +
           wrapper_name_ + "> instead\n";
  }

  /// Under the names that the compiler will look for.
  void add_fetched_headers() {
    for (const auto& [name, file] : closure_.served)
      job_.headers.push_back({name, "#include <" + name_for(file) + ">\n"});
    for (const auto& [file, include] : closure_.pieced) {
      const int line = PiecedName::parse(include.job_name).value_or(PiecedName{.file = "", .line = 1}).line;
      std::string text = fmt::format("#line {} {}\n", line, string_literal(unit_.path_of(*file)));
      text += include_text(*file, line, *source::HeaderName::parse(include.header)) + "\n";
      job_.headers.push_back({include.job_name, std::move(text)});
    }
  }

  /// Never in quotes, which would send the compiler to its working directory.
  [[nodiscard]] std::string operand(const File* from, const source::HeaderName& header) const {
    const File* file = closure_.link(from, header);
    return '<' + (file == nullptr ? header.name : name_for(file)) + '>';
  }

  /// One line that stands for several.
  std::string include_of(std::string text) {
    const std::string name = "kiln_lines_" + Digest::of(text).hex() + ".h";
    if (joined_lines_.insert(name).second) job_.headers.push_back({name, std::move(text)});
    return "#include <" + name + '>';
  }

  /// What takes the place of a macro that stands for a header's name. Each file has its own, as it has its own folder.
  [[nodiscard]] static std::string alias_of(std::string_view macro, const File* user) {
    return fmt::format("kiln_include_{}_{}", id_of(user), macro);
  }

  /// Beside each definition of such a macro go its aliases, which hold the flat name.
  [[nodiscard]] std::string define_aliases(std::string_view macro, std::string_view value) const {
    std::string text;
    for (const File* user : closure_.include_macros.find(macro)->second) {
      text += "#undef " + alias_of(macro, user) + "\n";
      if (const auto header = source::HeaderName::parse(value))
        text += "#define " + alias_of(macro, user) + " " + operand(user, *header) + "\n";
    }
    return text;
  }

  std::string include_text(const File& file, int line, const source::HeaderName& header) {
    const bool is_outside = closure_.link(&file, header) == nullptr && header.name != wrapper_name_;
    // A file that is served under this name wraps the toolkit's.
    const bool skips = is_outside && header.next && closure_.served.contains(header.name);
    std::string text = (skips ? "#include_next " : "#include ") + operand(&file, header);
    if (!is_outside || macros_.empty()) return text;
    // A library's header must not see the constants' macros: one called `N` or `T` would break it.
    return include_of(fmt::format("#include <{}>\n#line {} {}\n{}\n#include <{}>\n", undefines_header, line,
                                  string_literal(unit_.path_of(file)), text, defines_header));
  }

  std::string rewrite_include(const File& file, const Directive& directive) {
    const bool needs_line = directive.headers.empty() || !macros_.empty();
    const int line = needs_line ? file.scan.line_at(directive.begin) : 0;
    if (!directive.headers.empty()) return include_text(file, line, directive.headers.front());
    if (directive.keyword != "include")
      return "#error kiln follows #include_next only with a name in quotes or angle brackets";
    std::string asks =
        fmt::format("#include KILN_EXPANDED({}{}_{}/{})", PiecedName::prefix, id_of(&file), line, directive.rest);
    if (is_nvrtc()) {
      // NVRTC ends the name at the first quote inside it. So it gets a name in quotes between angle brackets.
      const std::string folder = fmt::format("{}{}_{}/", PiecedName::prefix, id_of(&file), line);
      job_.headers.push_back({folder + '\\', fmt::format("#line {} {}\n#include KILN_ANGLED({}{})\n", line,
                                                         string_literal(unit_.path_of(file)), folder, directive.rest)});
    }
    if (directive.header_macros.empty()) return asks;
    // A macro that is plainly one name needs no second compile.
    return include_of(fmt::format("#ifdef {0}\n#include {0}\n#else\n#line {1} {2}\n{3}\n#endif\n",
                                  alias_of(directive.rest, &file), line, string_literal(unit_.path_of(file)), asks));
  }

  /// For a directive that asks whether headers exist.
  [[nodiscard]] std::optional<std::string> rewrite_question(const File& file, const Directive& directive) const {
    if (directive.headers.empty() && directive.header_macros.empty()) return std::nullopt;
    std::string text = directive.rest;
    for (const auto& [offset, length] : directive.header_macros) {
      const std::size_t moved = offset + text.size() - directive.rest.size();
      text.replace(moved, length, alias_of(directive.rest.substr(offset, length), &file));
    }
    for (const auto& header : directive.headers) {
      text = replace_all(text, header.spelled(), operand(&file, header));
      if (header.next) text = replace_all(text, "__has_include_next", "__has_include");
    }
    return "#" + directive.keyword + " " + text;
  }

  std::optional<std::string> rewrite(const File& file, const Directive& directive) {
    if (directive.includes()) return rewrite_include(file, directive);
    if (directive.keyword == "embed") return "#error kiln does not follow #embed; put the data into a header";
    if (directive.keyword == "import") return "#error kiln does not follow #import; use #include and #pragma once";
    if (directive.tests()) return rewrite_question(file, directive);
    if (directive.keyword != "define" && directive.keyword != "undef") return std::nullopt;
    const std::string_view macro = directive.macro();
    // As an #error, so that a default under `#ifndef` stays legal.
    if (std::ranges::count(unit_.macros, macro, &emit::Macro::name) > 0)
      return fmt::format("#error {0} is a constant of the defaults file, which this line would override; remove the "
                         "line, or put it under #ifndef {0}",
                         macro);
    if (!closure_.include_macros.contains(macro)) return rewrite_question(file, directive);
    return include_of(fmt::format("#{} {}\n{}", directive.keyword, directive.rest,
                                  define_aliases(macro, std::string_view(directive.rest).substr(macro.size()))));
  }

  std::vector<Edit> edits_for(const File& file) {
    std::vector<Edit> edits = sibling_edits(unit_, file, attempt_.siblings);
    for (const Directive& directive : file.scan.directives())
      if (auto text = rewrite(file, directive)) edits.push_back({directive.begin, directive.end, std::move(*text)});
    // Should the compiler not take it for a comment, it must not read a file unseen.
    for (const std::size_t at : file.scan.commented_includes())
      edits.push_back({at, at, "#error kiln took this line for a comment, and did not follow it: "});
    if (target_.backend() == Backend::hip && !unit_.is_full())
      for (const source::Variable& variable : file.outline().variables)
        if (variable.after_device != 0) edits.push_back({variable.after_device, variable.after_device, " KILN_KEPT"});

    std::ranges::move(attempt_.const_questions.edits_for(file), std::back_inserter(edits));
    const auto text_of = [&](const Directive& test) {
      return rewrite_question(file, test).value_or("#" + test.keyword + " " + test.rest);
    };
    for (std::size_t index = 0; index < attempt_.doubts.size(); ++index) {
      const Doubt& doubt = attempt_.doubts[index];
      if (const std::size_t at = doubt.chain.front()->begin; doubt.file == &file)
        edits.push_back({at, at, question_for(doubt, index, text_of) + line_one(unit_.path_of(file))});
    }
    return edits;
  }

  /// Declares an alias for each, which is `void` for one that this source lacks.
  [[nodiscard]] std::string shared_types() const {
    const Program& program = unit_.view.settings.program();
    const auto& types = params::shared_types_of(program);
    std::string text;
    for (std::size_t at = 0; at < types.size() && !unit_.kernels.empty(); ++at) {
      const bool may_have_it = closure_.names(source::unqualified(types[at].name)) || !job_.system_dirs.empty() ||
                               types[at].name.find("params::") != std::string::npos;
      text += line_one(fmt::format("{}{}", shared_file_prefix, at));
      text += fmt::format("using kiln_shared_{} = {};\n", at,
                          may_have_it && !attempt_.absent_types.contains(at) ? types[at].name : "void");
    }
    return text;
  }

  [[nodiscard]] std::string opening() const {
    const auto is_cooperative = [&](std::size_t index) { return unit_.kernel(index).cooperative != 0; };
    const bool may_sync = target_.backend() == Backend::cpu &&
                          (unit_.kernels.empty() || std::ranges::any_of(unit_.view.kernels, is_cooperative));
    std::string text = line_one("<kiln>/main") + emit::target_macros(target_) +
                       (may_sync ? "#define KILN_MAY_SYNC_GRID\n" : "") + attempt_.dialect.before_prelude() +
                       "#include <kiln/prelude.hpp>\n" + attempt_.dialect.after_prelude(unit_);
    // nvcc and both libraries give a source their runtime's header unasked. One that asks may define macros first.
    if (unit_.is_full() && target_.backend() == Backend::hip && !closure_.outside.contains("hip/hip_runtime.h"))
      text += "#include <hip/hip_runtime.h>\n";
    if (closure_.has_computed_includes)
      text += "#define KILN_TEXT(...) #__VA_ARGS__\n#define KILN_EXPANDED(...) KILN_TEXT(__VA_ARGS__)\n"
              "#define KILN_ANGLED(...) <__VA_ARGS__>\n";
    if (closure_.has_computed_includes && is_nvrtc())
      text += "#pragma nv_diag_suppress 14\n"; // "Extra text" after a name.
    text += sibling_pragmas(unit_, attempt_.siblings) + attempt_.const_questions.opening();
    if (unit_.is_full()) text += stand_ins_.declarations;
    for (const auto& [macro, value] : closure_.options.macros)
      if (closure_.include_macros.contains(macro)) text += define_aliases(macro, value);
    if (unit_.first().defines || !stand_ins_.macros.empty()) {
      // The macros would break the wrapper, so a source that wants both gets the wrapper first.
      text += closure_.outside.contains(wrapper_name_) ? "#include <" + wrapper_name_ + ">\n" : unit_.view.includes();
      if (!macros_.empty()) text += fmt::format("#include <{}>\n", defines_header);
    }
    for (const std::string& name : closure_.options.pre_includes)
      text += "#include " + operand(nullptr, {name, true}) + "\n";
    return text;
  }

  std::string ending() {
    std::vector<emit::Macro> spent = macros_;
    std::string checks;
    std::string wrapper; // An entry may use it though the source does not.
    const std::string digest = unit_.recipe.digest.hex();
    for (const std::size_t index : unit_.kernels) {
      const params::Kernel& kernel = unit_.kernel(index);
      for (const std::string_view word : source::tokenize(kernel.entry))
        std::erase_if(spent, [&](const emit::Macro& macro) { return macro.name == word; });
      if (kernel.entry.find("params::") != std::string::npos) wrapper = "#include <" + wrapper_name_ + ">\n";
      checks += line_one(std::string(entry_file_prefix) + kernel.identifier());
      checks += fmt::format("using kiln_entry_{} = decltype({});\n", kernel.identifier(), address_of(kernel.entry));
      job_.kernels.push_back(job_kernel(unit_, index));
    }
    return emit::undefine(spent) + wrapper + checks + line_one("<kiln>/probe") +
           probe_definitions(shared_count(unit_)) + "\n" + probe_digest_declaration(digest) + "\n";
  }

  const Unit& unit_;
  const source::Closure& closure_;
  const Attempt& attempt_;
  const Target& target_;
  std::string wrapper_name_;
  StandIns stand_ins_;
  std::vector<emit::Macro> macros_; ///< The unit's and the stand-ins'.
  std::set<std::string> joined_lines_;
  Job job_;
};

} // namespace

std::string name_for(const File* file) {
  std::string name = std::filesystem::path(file->path).filename();
  std::ranges::replace_if(name, [](char c) { return !continues_identifier(c) && c != '.'; }, '_');
  return fmt::format("kiln_{}_{}", id_of(file), replace_all(name, "..", "__"));
}

Job job_for(const Unit& unit, const Attempt& attempt) { return JobWriter(unit, attempt).write(); }

Job link_job_for(const std::vector<const Unit*>& objects) {
  Job job = settings_for(*objects.front());
  job.reports_uses = std::ranges::any_of(objects, &Unit::shares_source);
  job.constants = constant_names(objects);
  job.stops_at_ptx = std::ranges::any_of(objects, &Unit::stops_at_ptx);
  for (const Unit* object : objects)
    for (const std::size_t index : object->kernels) job.kernels.push_back(job_kernel(*object, index));
  return job;
}

Job assembly_job_for(const std::vector<const Unit*>& units, Output ptx) {
  Job job = settings_for(*units.front());
  job.assembles = true;
  job.objects = {std::move(ptx)};
  for (const Unit* unit : units) {
    for (const std::size_t index : unit->kernels) {
      const params::Kernel& kernel = unit->kernel(index);
      job.kernels.push_back(job_kernel(*unit, index));
      if (kernel.bounded_in_ptx || kernel.defines) job.kernels.back().bound_threads = kernel.block_size();
    }
  }
  return job;
}

std::string listing(const Job& job) {
  std::string text;
  for (const JobFile& file : job.headers)
    if (!file.is_builtin) text += "// ==== " + file.name + "\n" + file.text + "\n";
  return text + "// ==== the main file\n" + job.source;
}

} // namespace kiln::rtc
