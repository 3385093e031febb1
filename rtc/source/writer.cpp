#include "rtc/source/writer.hpp"

#include "rtc/plan/source_checks.hpp"
#include "rtc/signature/members.hpp"
#include "rtc/signature/probe.hpp"
#include "rtc/source/computed_includes.hpp"
#include "rtc/source/other_kernels.hpp"
#include "rtc/source/prefix.hpp"
#include "rtc/source/stand_ins.hpp"
#include "rtc/source/user_files.hpp"
#include "src/source/host_code.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::Directive;
using source::File;

std::size_t shared_count(const Unit& unit) { return params::shared_types_of(unit.view.settings.program()).size(); }

std::string include_line(std::string_view name) { return fmt::format("#include <{}>\n", name); }

/// NVRTC takes the byte 0xFF for the end of a file. As an escape it means the same, in a comment and in a literal.
void escape_byte_ff(std::string& text) {
  if (!has(text, "\xff")) return;
  const source::Scan scan(text);
  std::vector<Edit> edits;
  for (std::size_t at = text.find('\xff'); at != std::string::npos; at = text.find('\xff', at + 1)) {
    const std::string_view before = scan.code().substr(0, scan.code().find_last_not_of(' ', at) + 1);
    if (before.ends_with("R\""))
      edits.push_back({before.size() - 2, before.size() - 2, "kiln_NVRTC_takes_no_byte_0xFF_in_a_raw_string + "});
    edits.push_back({at, at + 1, "\\377"});
  }
  text = apply_edits(text, edits);
}

class Writer {
public:
  Writer(const Unit& unit, const Strategy& strategy)
      : unit_(unit), closure_(*unit.closure), strategy_(strategy), backend_(unit.view.settings.target().backend()),
        wrapper_name_(source::wrapper_name(unit.view.settings.program())), stand_ins_(stand_ins_for(unit)),
        macros_(unit.macros), files_(unit, !unit.macros.empty() || !stand_ins_.macros.empty(), set_.headers) {
    macros_.insert(macros_.end(), stand_ins_.macros.begin(), stand_ins_.macros.end());
  }

  WrittenSource write() && {
    describe();
    Prelude prelude = prelude_for(unit_, strategy_.dialect, set_.codegen.options);
    set_.codegen.options = std::move(prelude.options);
    set_.has_full_library = prelude.has_full_library;

    add_generated_headers();
    open(prelude.text);
    for (const File* file : closure_) {
      std::string text = line_directive(unit_.path_of(*file)) + text_of(*file);
      set_.headers.push_back({name_for(file), std::move(text)});
    }
    add_values();
    set_.headers.push_back({std::string(opening_header), std::move(opening_)});
    set_.text = include_line(opening_header) + include_line(name_for(&unit_.source())) + shared_types() + ending();
    files_.add_discovered();
    if (unit_.is_nvrtc())
      for (SourceFile& file : set_.headers) escape_byte_ff(file.text);

    prelude.headers.insert(unit_.builtins->headers.begin(), unit_.builtins->headers.end());
    static const source::BuiltinClosure describing(Backend::cpu, params::CompilerKind::rtc, {"kiln/member_probe.hpp"},
                                                   false);
    prelude.headers.insert(describing.headers.begin(), describing.headers.end());
    for (const auto& [name, text] : prelude.headers)
      if (!closure_.served.contains(std::string(name)))
        set_.headers.push_back({std::string(name), line_directive("<kiln>/" + std::string(name)).append(text), true});
    return {std::move(set_), std::move(cuts_)};
  }

private:
  void describe() {
    set_.codegen = codegen_for(unit_);
    set_.name = "kiln_" + id_of(&unit_.source());
    set_.system_dirs = params::sources_of(unit_.view.settings.program()).system_folders();
    // These compilers search it last by themselves, and their C++ library depends on that order.
    if (unit_.is_full() || backend_ == Backend::cpu)
      std::erase_if(set_.system_dirs,
                    [](const std::string& folder) { return folder == "/usr/include" || folder == "/usr/include/"; });
    set_.kernels = kernels_for(unit_);
    if (backend_ != Backend::cpu) set_.constants = constant_names({&unit_});
    set_.relocatable = unit_.relocatable;
    set_.as_text = unit_.as_text;
    set_.reports_uses = unit_.reports_uses();
    set_.reports_asked = unit_.has_folders;
  }

  [[nodiscard]] std::string wrapper() const {
    if (strategy_.omission == nullptr) return unit_.wrapper;
    emit::View view = unit_.view;
    view.withheld = strategy_.omission->members;
    view.asserts.clear();
    return emit::wrapper(view);
  }

  void add_generated_headers() {
    set_.headers.push_back({wrapper_name_, line_directive("<kiln>/" + wrapper_name_) + wrapper()});
    if (!macros_.empty()) {
      std::vector<emit::Macro> implicit = macros_;
      std::erase_if(implicit, [&](const emit::Macro& macro) { return !is_implicit_macro(unit_, macro.name); });
      set_.headers.push_back({std::string(defines_header),
                              line_directive("<kiln>/main") + emit::undefine(implicit) + emit::define(macros_)});
      set_.headers.push_back({std::string(undefines_header), emit::undefine(macros_)});
    }
    const Program& program = unit_.view.settings.program();
    if (const std::string name = source::program_header_name(program);
        unit_.is_full() && closure_.outside.contains(name))
      set_.headers.push_back({name, source::program_header(program)});
  }

  void add_to_opening(std::string text) {
    if (unit_.is_nvrtc()) escape_byte_ff(text);
    cuts_.push_back(opening_.append(text).size());
  }

  void open(const std::string& prelude) {
    const auto is_cooperative = [&](std::size_t index) { return unit_.kernel(index).cooperative != 0; };
    const bool may_sync =
        backend_ == Backend::cpu && (unit_.kernels.empty() || std::ranges::any_of(unit_.view.kernels, is_cooperative));
    std::string text = line_directive("<kiln>/main") + emit::target_macros(unit_.view.settings.target()) +
                       (may_sync ? "#define KILN_MAY_SYNC_GRID\n" : "") + prelude;
    // nvcc and both libraries give a source their runtime's header unasked. One that asks may define macros first,
    // but those of a trial replace the header's.
    const bool has_trial_macros = strategy_.omission != nullptr && !strategy_.omission->macros.empty();
    if (unit_.is_full() && backend_ == Backend::hip &&
        (has_trial_macros || !closure_.outside.contains("hip/hip_runtime.h")))
      text += include_line("hip/hip_runtime.h");
    if (closure_.has_computed_includes)
      text += "#define KILN_TEXT(...) #__VA_ARGS__\n#define KILN_EXPANDED(...) KILN_TEXT(__VA_ARGS__)\n"
              "#define KILN_ANGLED(...) <__VA_ARGS__>\n";
    if (closure_.has_computed_includes && unit_.is_nvrtc())
      text += "#pragma nv_diag_suppress 14\n"; // "Extra text" after a name.
    if (!strategy_.keeps_others && !unit_.others.empty()) text += pragmas_for_others(unit_);
    if (strategy_.probe != nullptr) text += ConstProbe::opening();
    if (strategy_.omission != nullptr) text += strategy_.omission->macros;
    // Here it is part of a shared prefix, and the source's macros cannot break it. It takes a fifth of a small compile.
    describes_ = strategy_.describes_members && !unit_.kernels.empty() &&
                 (closure_.names("struct") || closure_.names("class") || !set_.system_dirs.empty() ||
                  !source::device_variables(closure_).empty());
    if (describes_) text += include_line("kiln/member_probe.hpp");
    add_to_opening(text + files_.opening());
    if (!stand_ins_.declarations.empty()) add_to_opening(stand_ins_.declarations);

    // The macros would break the wrapper, so a source that wants both gets the wrapper first.
    lacks_values_ = unit_.first().defines || !stand_ins_.macros.empty();
    if (closure_.outside.contains(wrapper_name_) || !closure_.pre_includes.empty()) add_values();
    for (const std::string& name : closure_.options.pre_includes)
      add_to_opening("#include " + files_.operand(nullptr, {name, true}) + "\n");
  }

  /// They come as late as they can, so that a prefix of library headers serves every value.
  void add_values() {
    if (!std::exchange(lacks_values_, false)) return;
    add_to_opening(line_directive("<kiln>/main") +
                   (closure_.outside.contains(wrapper_name_) ? include_line(wrapper_name_) : unit_.view.includes()) +
                   (macros_.empty() ? "" : include_line(defines_header)));
  }

  /// Moves them to the opening, in their order, and their edits with them.
  void move_leading_directives(const File& file, std::vector<Edit>& edits) {
    std::size_t moved = 0;
    for (const std::span<const Directive> block : leading_directives(unit_)) {
      const Directive& first = block.front();
      const std::string place = line_directive(unit_.path_of(file), file.scan.line_at(first.begin));
      const bool is_library = first.includes() && closure_.link(&file, first.headers.front()) == nullptr;
      moved = block.back().end;
      if (lacks_values_ && is_library) {
        add_to_opening(place + include_line(first.headers.front().name));
        continue;
      }
      if (first.includes() || first.tests()) add_values();
      std::vector<Edit> own;
      for (const Edit& edit : edits)
        if (edit.begin >= first.begin && edit.end <= moved)
          own.push_back({edit.begin - first.begin, edit.end - first.begin, edit.text});
      add_to_opening(place + apply_edits(std::string_view(file.text).substr(first.begin, moved - first.begin), own));
    }
    std::erase_if(edits, [&](const Edit& edit) { return edit.begin < moved; });
    edits.push_back({0, moved, ""});
  }

  std::string text_of(const File& file) {
    if (emit::is_standalone_wrapper(file.text, unit_.view.settings.program()))
      return "#error this file holds the values that kiln generate once wrote, not the present ones; include <" +
             wrapper_name_ + "> instead\n";
    std::vector<Edit> edits = strategy_.keeps_others ? std::vector<Edit>() : leave_out_others(unit_, file);
    std::ranges::move(files_.edits_for(file), std::back_inserter(edits));
    if (backend_ == Backend::hip && !unit_.is_full())
      for (const source::Variable& variable : file.outline().variables)
        if (variable.after_device != 0) edits.push_back({variable.after_device, variable.after_device, " KILN_KEPT"});
    if (strategy_.probe != nullptr) std::ranges::move(ConstProbe::edits_for(file), std::back_inserter(edits));
    if (strategy_.omission != nullptr && strategy_.omission->edits.contains(&file))
      std::ranges::copy(strategy_.omission->edits.at(&file), std::back_inserter(edits));
    if (&file == &unit_.source()) move_leading_directives(file, edits);
    return apply_edits(file.text, edits);
  }

  /// Declares an alias for each, which is `void` for one that this source lacks.
  [[nodiscard]] std::string shared_types() const {
    const auto& types = params::shared_types_of(unit_.view.settings.program());
    std::string text;
    for (std::size_t at = 0; at < types.size() && !unit_.kernels.empty(); ++at) {
      const bool may_have_it = closure_.names(source::unqualified(types[at].name)) || !set_.system_dirs.empty() ||
                               has(types[at].name, "params::");
      text += line_directive(fmt::format("{}{}", shared_file_prefix, at));
      text += fmt::format("using kiln_shared_{} = {};\n", at,
                          may_have_it && !strategy_.absent_types.contains(at) ? types[at].name : "void");
    }
    return text;
  }

  /// Declares `kiln_members_KERNEL` for each kernel. The first one's describes the variables too.
  [[nodiscard]] std::string members() const {
    constexpr std::size_t most_variables = 256;
    std::string text;
    std::string variables;
    const auto declared = describes_ ? source::device_variables(closure_) : std::vector<const source::Variable*>();
    for (std::size_t at = 0; at < std::min(declared.size(), most_variables); ++at) {
      const std::size_t index = shared_count(unit_) + at;
      if (strategy_.absent_types.contains(index)) continue;
      const std::string name = declared[at]->scope + std::string(declared[at]->name);
      text += line_directive(fmt::format("{}{}", variable_file_prefix, index));
      text += fmt::format("using kiln_variable_{} = decltype(::{});\n", at, name);
      variables += fmt::format(", kiln_members::Variable<{}, kiln_variable_{}>", hash_of_name(name), at);
    }
    text += line_directive(std::string(members_file_prefix));
    for (const std::size_t index : unit_.kernels)
      text += fmt::format(
          fmt::runtime(describes_ ? "using kiln_members_{0} = kiln_members::Probe<kiln_entry_{0}{1}>::Result;\n"
                                  : "using kiln_members_{0} = kiln_described<kiln_words<>>;\n"),
          unit_.kernel(index).identifier(), std::exchange(variables, ""));
    return text;
  }

  [[nodiscard]] std::string ending() const {
    std::vector<emit::Macro> spent = macros_;
    std::string checks;
    std::string wrapper; // An entry may use it though the source does not.
    for (const std::size_t index : unit_.kernels) {
      const params::Kernel& kernel = unit_.kernel(index);
      for (const std::string_view word : source::tokenize(kernel.entry))
        std::erase_if(spent, [&](const emit::Macro& macro) { return macro.name == word; });
      if (has(kernel.entry, "params::")) wrapper = include_line(wrapper_name_);
      checks += line_directive(std::string(entry_file_prefix) + kernel.identifier());
      checks += fmt::format("using kiln_entry_{} = decltype({});\n", kernel.identifier(), address_of(kernel.entry));
    }
    return emit::undefine(spent) + wrapper + checks + line_directive("<kiln>/probe") +
           probe_definitions(shared_count(unit_)) + "\n" + probe_digest_declaration(unit_.key.digest.hex()) + "\n" +
           (strategy_.probe != nullptr ? strategy_.probe->ending() : "") + members() + line_directive("<kiln>/probe");
  }

  const Unit& unit_;
  const source::Closure& closure_;
  const Strategy& strategy_;
  const Backend backend_;
  const std::string wrapper_name_;
  const StandIns stand_ins_;
  std::vector<emit::Macro> macros_; ///< The unit's and the stand-ins'.
  SourceSet set_;
  UserFiles files_;
  std::string opening_;
  std::vector<std::size_t> cuts_;
  bool lacks_values_ = false;
  bool describes_ = false;
};

} // namespace

Strategy first_strategy(const Unit& unit) {
  // An object may leave a function undefined, and a full compiler gets a source as it is if it can.
  return {dialects_for(unit).front(), unit.relocatable || unit.is_full()};
}

WrittenSource write_source(const Unit& unit, const Strategy& strategy) { return Writer(unit, strategy).write(); }

Codegen codegen_for(const Unit& unit) {
  const Target& target = unit.view.settings.target();
  Codegen codegen{.target = target.name(),
                  .math = unit.first().math,
                  .options = unit.closure->options.passed,
                  .keeps_folder = unit.has_real_paths};
  if (codegen.math == params::Math::strict) std::erase_if(codegen.options, source::relaxes_math);
  constexpr std::array line_flags{"--generate-line-info", "-gline-tables-only", "-g"}; // By `Backend`.
  if (unit.debug_info && !unit.closure->options.has_lines)
    codegen.options.emplace_back(line_flags.at(static_cast<std::size_t>(target.backend())));
  return codegen;
}

std::vector<SourceKernel> kernels_for(const Unit& unit) {
  std::vector<SourceKernel> kernels;
  kernels.reserve(unit.kernels.size());
  for (const std::size_t index : unit.kernels) {
    const params::Kernel& kernel = unit.kernel(index);
    kernels.push_back({.entry = kernel.entry,
                       .probe = probe_for(kernel.identifier(), unit.key.digest.hex(), shared_count(unit)),
                       .threads = kernel.threads,
                       .name = kernel.identifier(),
                       .takes_any_block = kernel.threads_at_launch});
  }
  return kernels;
}

std::string listing(const SourceSet& source) {
  std::string text;
  for (const SourceFile& file : source.headers)
    if (!file.is_builtin) text += "// ==== " + file.name + "\n" + file.text + "\n";
  return text + "// ==== the main file\n" + source.text;
}

} // namespace kiln::rtc
