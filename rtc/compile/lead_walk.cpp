#include "rtc/compile/lead_walk.hpp"

#include "rtc/job/edits.hpp"
#include "rtc/job/job_text.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

using source::Directive;

std::string refuse_if_defined(std::string_view macro) { return fmt::format("#ifdef {}\n#error\n#endif\n", macro); }

std::string include_of(std::string_view name) { return fmt::format("#include <{}>\n", name); }

/// Other pragmas may belong to the next declaration, or to their file.
bool may_move(const Directive& directive) {
  if (directive.keyword == "pragma") return directive.rest.find("diag") != std::string::npos;
  if (directive.tests()) return true;
  if (directive.keyword == "include") return !directive.headers.empty();
  return std::ranges::count(std::array{"define", "undef", "else", "endif", "error"}, directive.keyword) != 0;
}

/// A name in a `type` constant may mean something else after the lead. So each is declared in both places, which
/// compiles only if they agree.
struct TypeChecks {
  explicit TypeChecks(const Unit& unit) {
    constexpr std::array keywords{"bool", "char", "double", "float", "int", "long", "short", "signed", "unsigned"};
    const auto is_keyword = [&](std::string_view word) { return std::ranges::count(keywords, word) != 0; };
    const std::string opening = "namespace " + unit.view.settings.program().name() + "::params { using kiln_type_";
    std::set<std::string> in_order;
    for (const params::Constant* constant : unit.constants()) {
      if (constant->type != "type" || !constant->value) continue;
      const std::string type = constant->value->text();
      if (std::ranges::all_of(source::tokenize(type), is_keyword)) continue;
      const std::string alias = opening + Digest::of(type).hex() + " = ";
      in_order.insert(alias + type + "; }\n");
      after_lead += alias + replace_all(constant->key, ".", "::") + "; }\n";
    }
    for (const std::string& line : in_order) in_lead += line;
  }

  std::string in_lead;
  std::string after_lead;
};

class Walk {
public:
  Walk(const Unit& unit, const Job& job, LeadFiles& files, std::optional<Digest> last)
      : job_(job), files_(files), last_(last), is_clang_(unit.view.settings.target().backend() == Backend::hip),
        wrapper_(source::wrapper_name(unit.view.settings.program())), source_name_(name_for(&unit.source())),
        id_(Digest::of(
            wire::pack(job.target, job.math, job.options, job.system_dirs, job.whole_library, unit.is_full()))),
        types_(unit) {
    for (const JobFile& header : job.headers) {
      texts_[header.name] = header.text;
      if (header.is_builtin) whole_.insert(header.name);
    }
    // A header outside the job may include any of these.
    if (unit.builtins->has_all || job.whole_library) at_hand_ = whole_;
    for (const std::string& name : at_hand_) id_ = id_.then(name);
    stand_in(wrapper_, "#line 1\n" + unit.wrapper.substr(0, unit.wrapper.find("\nnamespace ")) + types_.in_lead +
                           "#define kiln_wrapper_is_due\n");
    // To expand such a macro in the lead is an error, even on the way to a string.
    std::string poison = "#define kiln_macros_are_due\n#define kiln_poison(a, b)\n";
    for (const std::string& name : files.macros()) {
      poison += refuse_if_defined(name) + "#define " + name + " kiln_poison(1) @\n";
      undefine_ += "#undef " + name + "\n";
    }
    stand_in(std::string(defines_header), poison);
    stand_in(std::string(undefines_header), undefine_ + "#undef kiln_macros_are_due\n");

    // And those of the program that it asks for.
    std::set<std::string> open_to_all;
    for (const JobFile& header : job.headers)
      if (!header.name.starts_with("kiln_") && !whole_.contains(header.name)) open_to_all.insert(header.name);
    if (!add("", open_to_all)) return;
    weight_ = is_clang_ ? library_weight : 0; // It reads a large header of its own first.
    rest_ = enter(job.source);
  }

  [[nodiscard]] std::vector<LeadEnd> ends() && { return std::move(ends_); }

  [[nodiscard]] Job job() && {
    Job job = job_;
    job.source = overdue() + rest_;
    job.lead.headers.push_back({std::string(Lead::header), lead_});
    reached_.merge(at_hand_);
    for (const std::string& name : reached_)
      if (texts_.contains(name))
        job.lead.headers.push_back({name, guarded(name, texts_.at(name)), whole_.contains(name)});
    for (JobFile& header : job.headers)
      if (made_.contains(header.name)) header.text = made_.extract(header.name).mapped();
    for (auto& [name, text] : made_) job.headers.push_back({name, std::move(text)});
    for (JobFile& header : job.headers)
      if (reached_.contains(header.name)) header.text = guarded(header.name, header.text);
    job.headers.push_back(job.lead.headers.front());
    return job;
  }

private:
  /// What the lead gets in place of a header that holds values.
  void stand_in(const std::string& name, std::string text) {
    if (!texts_.contains(name)) return;
    real_[name] = texts_[name];
    texts_[name] = stand_ins_[name] = std::move(text);
    whole_.insert(name);
  }

  void make(const std::string& name, std::string text) { texts_[name] = made_[name] = std::move(text); }

  /// clang knows a file by its path, and each compile has its files in another folder.
  [[nodiscard]] std::string guarded(const std::string& name, std::string_view text) const {
    if (!is_clang_ || !files_.of(text).once) return std::string(text);
    return fmt::format("#ifndef kiln_once_{0}\n#define kiln_once_{0}\n{1}\n#endif\n", Digest::of(name).hex(), text);
  }

  /// What follows the lead: the real thing, for each stand-in that it has met.
  [[nodiscard]] std::string overdue() const {
    const std::string wrapper = replace_all(std::string(real_.at(wrapper_)), "#pragma once", "");
    std::set<std::string_view> words;
    for (const std::string_view word : source::tokenize(std::string_view(wrapper).substr(wrapper.find("\nnamespace "))))
      if (starts_identifier(word[0]) && !word.starts_with("KILN_") && !word.starts_with("__")) words.insert(word);
    std::string text = "#ifdef kiln_macros_are_due\n" + undefine_ + "#endif\n#ifdef kiln_wrapper_is_due\n";
    for (const std::string_view word : words) text += refuse_if_defined(word);
    text += wrapper + types_.after_lead + "#endif\n";
    if (real_.contains(defines_header))
      text += "#ifdef kiln_macros_are_due\n" + include_of(defines_header) + "#endif\n";
    return text;
  }

  /// Moves a text into the lead, unless one of the headers that it leads to holds a setting.
  bool add(const std::string& text, const std::set<std::string>& headers) {
    std::map<std::string, const LeadFile*> found;
    for (std::vector<std::string> open(headers.begin(), headers.end()); !open.empty();) {
      const std::string name = std::move(open.back());
      open.pop_back();
      if (reached_.contains(name) || found.contains(name)) continue;
      const LeadFile* file = found[name] = texts_.contains(name) ? &files_.of(texts_.at(name)) : nullptr;
      if (file == nullptr) continue;
      if (is_clang_ && file->hides_once && !file->guard) return false;
      if (!whole_.contains(name) &&
          (file->names_the_wrapper || (file->names_a_macro && real_.contains(defines_header))))
        return false;
      open.insert(open.end(), file->headers.begin(), file->headers.end());
      std::ranges::copy_if(file->asked_for, std::back_inserter(open),
                           [&](auto& each) { return texts_.contains(each); });
    }
    lead_ += text;
    id_ = id_.then(text);
    const std::size_t before = weight_;
    for (const auto& [name, file] : found) {
      reached_.insert(name);
      if (file != nullptr) id_ = id_.then(name).then(file->digest);
      if (!text.empty()) weight_ += file != nullptr ? texts_.at(name).size() : library_weight;
    }
    if (weight_ != before) ends_.push_back({id_, weight_});
    is_over_ = id_ == last_;
    return true;
  }

  /// Moves what it can from the top of a file, and gives what is left of it: nothing if no more than blanks.
  std::string enter(std::string_view text) {
    const LeadFile& file = files_.of(text);
    std::vector<Edit> edits;
    const auto drop = [&](const Directive& directive) { edits.push_back({directive.begin, directive.end, ""}); };
    for (std::size_t at = 0; at < file.leading.size() && !is_over_; ++at) {
      const Directive& directive = file.leading[at];
      if (directive.keyword == "line" || (file.guard && directive.begin == file.guard->second.begin)) continue;
      if (at == file.once) {
        drop(directive);
      } else if (file.guard && at == file.guard->first) {
        (void)add(refuse_if_defined(directive.macro()), {});
        drop(directive);
        drop(file.guard->second);
      } else if (directive.keyword == "include" && may_move(directive) && can_enter(directive.headers.front().name)) {
        edits.push_back({directive.begin, directive.end, enter_header(directive.headers.front().name)});
      } else if (const std::size_t count = move_directives(text, std::span(file.leading).subspan(at)); count != 0) {
        edits.push_back({directive.begin, file.leading[at += count - 1].end, ""});
      } else {
        is_over_ = true;
      }
    }
    return is_over_ || file.code_begins != text.size() ? apply_edits(text, edits) : "";
  }

  [[nodiscard]] bool can_enter(const std::string& name) const {
    return texts_.contains(name) && !whole_.contains(name) && !reached_.contains(name) && !entered_.contains(name) &&
           !files_.of(texts_.at(name)).hides_once;
  }

  /// Gives what takes the place of its `#include`. What is left of it gets a new name, so that it can be included
  /// again.
  std::string enter_header(const std::string& name) {
    const std::string_view text = texts_.at(name);
    entered_.insert(name);
    if (files_.of(text).once) make(name, "");
    std::string left = enter(text);
    if (left.empty()) return "";
    const std::string rest = name + ".rest";
    make(rest, std::move(left));
    if (!is_over_ && name != source_name_ && add(include_of(rest), {rest})) return "";
    is_over_ = true;
    return "#include <" + rest + '>';
  }

  /// One directive, or a conditional that holds nothing else. Gives how many it has moved.
  std::size_t move_directives(std::string_view text, std::span<const Directive> directives) {
    std::string moved;
    std::set<std::string> headers;
    int depth = 0;
    bool has_test = false;
    for (std::size_t at = 0; at < directives.size() && may_move(directives[at]); ++at) {
      const Directive& directive = directives[at];
      if (!directive.includes() && real_.contains(defines_header) && files_.names_a_macro(directive.rest)) break;
      moved.append(text.substr(directive.begin, directive.end - directive.begin)).append("\n");
      for (const source::HeaderName& header : directive.headers) headers.insert(header.name);
      depth += static_cast<int>(directive.opens_conditional()) - static_cast<int>(directive.keyword == "endif");
      has_test = has_test || directive.keyword == "if" || directive.keyword == "elif";
      if (depth > 0) continue;
      if (const std::size_t begin = directives.front().begin; has_test) // It may come to read `__LINE__`.
        moved = fmt::format("#line {}\n{}\n", std::ranges::count(text.substr(0, begin), '\n'),
                            text.substr(begin, directive.end - begin));
      return depth == 0 && add(moved, headers) ? at + 1 : 0;
    }
    return 0;
  }

  const Job& job_;
  LeadFiles& files_;
  const std::optional<Digest> last_;
  const bool is_clang_;
  const std::string wrapper_;
  const std::string source_name_;
  std::string undefine_;
  std::map<std::string, std::string_view> texts_; ///< As the lead sees them.
  std::map<std::string, std::string_view, std::less<>> real_;
  std::map<std::string, std::string> stand_ins_;
  std::map<std::string, std::string> made_;
  std::set<std::string> whole_; ///< kiln's own, which are never entered.
  std::set<std::string> at_hand_;
  std::set<std::string> entered_;
  std::set<std::string> reached_; ///< All that the lead may read.

  std::string lead_;
  Digest id_;
  const TypeChecks types_;
  std::size_t weight_ = 0;
  std::vector<LeadEnd> ends_;
  bool is_over_ = false;
  std::string rest_;
};

} // namespace

std::vector<LeadEnd> lead_ends(const Unit& unit, const Job& job, LeadFiles& files) {
  return Walk(unit, job, files, std::nullopt).ends();
}

Job with_lead(const Unit& unit, const Job& job, LeadFiles& files, const Digest& end) {
  return Walk(unit, job, files, end).job();
}

} // namespace kiln::rtc
