#include "tools/kiln/init/conditionals.hpp"

#include "rtc/toolchain/source_set.hpp"
#include "src/source/host_code.hpp"
#include "src/support/edits.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

namespace kiln::cli::init {
namespace {

using source::Directive;
using source::File;

/// A branch, and a number for the compiler to work out where it is taken.
struct Branch {
  const File* file;
  const Directive* opening;
  std::string macro{};
};

constexpr std::string_view report_kernel = "void kiln_taken<";
constexpr std::string_view report_definitions = R"(

template <int, int, class, unsigned long long> __global__ void kiln_taken() {}
template <class kiln_type> constexpr unsigned long long kiln_bits(kiln_type kiln_x) { return (unsigned long long)kiln_x; }
constexpr unsigned long long kiln_bits(float kiln_x) { return __builtin_bit_cast(unsigned, kiln_x); }
constexpr unsigned long long kiln_bits(double kiln_x) { return __builtin_bit_cast(unsigned long long, kiln_x); }
)";

/// For each branch that each source takes: `BRANCH, SOURCE, TYPE, BITS`.
std::set<std::string> branches_taken(const Trial& trial, const FilesOf& files, const std::vector<Branch>& branches,
                                     const Proposal& proposal, const Target& target) {
  std::map<const File*, std::vector<Edit>> edits;
  for (std::size_t at = 0; at < branches.size(); ++at) {
    const std::size_t end = branches[at].opening->end;
    edits[branches[at].file].push_back({end, end, fmt::format("\n#define kiln_branch_{}", at)});
  }
  for (std::size_t part = 0; part < files.sources.size(); ++part) {
    std::string ending = "\n\n#ifndef kiln_has_reported\n#define kiln_has_reported" + std::string(report_definitions);
    for (std::size_t at = 0; at < branches.size(); ++at)
      ending += fmt::format("#ifdef kiln_branch_{0}\ntemplate __global__ void kiln_taken<{0}, {1}, "
                            "decltype({2}), kiln_bits({2})>();\n#endif\n",
                            at, part, branches[at].macro.empty() ? "0" : branches[at].macro);
    const File* source = files.sources[part].files.front();
    edits[source].push_back({source->text.size(), source->text.size(), ending + "#endif\n"});
  }
  Texts texts;
  for (const auto& [file, own] : edits) texts[file->path] = apply_edits(file->text, own);
  std::set<std::string> taken;
  for (const rtc::ListedKernel& kernel : kernels_in(trial.whole(proposal, target, std::move(texts))))
    if (kernel.name.starts_with(report_kernel)) taken.insert(kernel.name.substr(report_kernel.size()));
  return taken;
}

/// Each once.
std::vector<const File*> all_of(const FilesOf& files) {
  std::vector<const File*> all;
  std::set<const File*> seen;
  for (const source::Closure& closure : files.sources)
    std::ranges::copy_if(closure, std::back_inserter(all), [&](const File* file) { return seen.insert(file).second; });
  return all;
}

/// A number that follows from another macro has to go on following it, so this is only literals and operators.
bool is_plain_number(std::string_view text) {
  const source::Tokens words = source::tokenize(text);
  const auto is_literal = [](std::string_view word) {
    return is_digit(word[0]) || source::is_any(word, {"true", "false"});
  };
  const auto belongs = [&](std::string_view word) {
    return is_literal(word) || has("()+-*/%<>|&^~.'", word) ||
           source::is_any(word, {"f", "F", "int", "unsigned", "long", "float", "double"});
  };
  return !text.starts_with('\'') && std::ranges::any_of(words, is_literal) && std::ranges::all_of(words, belongs);
}

std::string_view value_of(const Directive& define) {
  return std::string_view(define.rest).substr(define.macro().size());
}

/// Whether `define` is all that an `#ifndef` of its macro holds, and no other condition applies.
bool is_a_default(const File& file, const Directive& define) {
  const std::vector<Directive>& all = file.scan.directives();
  if (define.keyword != "define" || &define == &all.front() || &define == &all.back()) return false;
  const Directive& test = (&define)[-1];
  const Directive& end = (&define)[1];
  source::Tokens asked = source::tokenize(test.rest);
  std::erase_if(asked, [](std::string_view word) { return word == "(" || word == ")"; });
  const bool asks = test.keyword == "ifndef"
                        ? asked == source::Tokens{define.macro()}
                        : test.keyword == "if" && asked == source::Tokens{"!", "defined", define.macro()};
  return asks && end.keyword == "endif" && !file.scan.is_conditional(test.begin) &&
         source::tokenize(file.scan.code().substr(define.end, end.begin - define.end)).empty() &&
         !value_of(define).starts_with('(') && is_plain_number(trim(value_of(define)));
}

/// By name, the defaults of each macro that is used, and that has the same one wherever it is defined.
std::map<std::string, std::vector<Branch>> defaults_in(const FilesOf& files) {
  std::map<std::string, std::vector<Branch>> found;
  std::set<std::string, std::less<>> unfit;
  std::map<std::string_view, std::size_t> mentions;
  for (const source::Closure& closure : files.sources)
    for (const auto& [macro, value] : closure.options.macros) unfit.insert(macro);
  for (const File* file : all_of(files)) {
    for (const Directive& directive : file->scan.directives()) {
      if (directive.keyword != "define" && directive.keyword != "undef") continue;
      const std::string macro(directive.macro());
      if (is_a_default(*file, directive))
        found[macro].push_back({file, &directive - 1, macro});
      else
        unfit.insert(macro);
    }
    for (const std::string_view word : source::tokenize(file->scan.code())) ++mentions[word];
  }
  std::erase_if(found, [&](const auto& each) {
    const std::vector<Branch>& places = each.second;
    const auto differs = [&](const Branch& other) {
      return trim(value_of(other.opening[1])) != trim(value_of(places[0].opening[1]));
    };
    return unfit.contains(each.first) || mentions[each.first] <= 2 * places.size() ||
           std::ranges::any_of(places, differs) || !can_name_a_constant(each.first);
  });
  return found;
}

/// Null for a type that constants lack.
Json constant_of(std::string_view type, std::uint64_t bits) {
  const auto typed = [](const char* name, const Json& value) { return Json{{"type", name}, {"default", value}}; };
  if (type == "bool") return bits != 0;
  if (type == "int") return static_cast<int>(bits);
  if (type == "unsigned int") return typed("uint", bits);
  if (type == "long" || type == "long long") return typed("int64", static_cast<std::int64_t>(bits));
  if (type == "unsigned long" || type == "unsigned long long") return typed("uint64", bits);
  if (const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
      type == "float" && std::isfinite(value))
    return typed("float", leading_number<double>(fmt::format("{}", value))); // Its shortest digits.
  if (const auto value = std::bit_cast<double>(bits); type == "double" && std::isfinite(value))
    return typed("double", value);
  return nullptr;
}

} // namespace

bool take_same_branches(const Trial& trial, const FilesOf& files, const Proposal& one, const Proposal& other,
                        const Target& target) try {
  std::vector<Branch> branches;
  for (const File* file : all_of(files))
    for (const Directive& directive : file->scan.directives())
      if (directive.tests() || directive.keyword == "else") branches.push_back({file, &directive});
  return branches.empty() ||
         branches_taken(trial, files, branches, one, target) == branches_taken(trial, files, branches, other, target);
} catch (const CompileError&) {
  return false;
}

std::map<std::string, Json> defaults_as_constants(const Trial& trial, const FilesOf& files, const Proposal& proposal,
                                                  const Target& target) {
  std::vector<Branch> branches;
  for (const auto& [macro, places] : defaults_in(files)) std::ranges::copy(places, std::back_inserter(branches));
  // One that is never reached is a library's, such as M_PI.
  std::map<std::string, Json> reached;
  take_most<Branch>(branches, [&](std::span<const Branch> some) {
    for (const std::string& report : branches_taken(trial, files, {some.begin(), some.end()}, proposal, target)) {
      const std::vector<std::string_view> parts = split(report, ',');
      if (Json constant = constant_of(trim(parts.at(2)), leading_number<std::uint64_t>(trim(parts.back())));
          !constant.is_null())
        reached[some[leading_number<std::size_t>(report)].macro] = std::move(constant);
    }
    return true;
  });
  return reached;
}

std::set<std::string> defaults_read_by_host(const FilesOf& files) {
  std::set<std::string> names;
  for (const auto& [macro, places] : defaults_in(files))
    for (const source::Closure& closure : files.sources)
      if (!source::host_reads_of(closure, macro).empty()) names.insert(macro);
  // The launch has to give that block, wherever it is.
  for (const File* file : all_of(files)) {
    const source::Tokens words = source::tokenize(file->scan.code());
    for (std::size_t at = 0; at + 1 < words.size(); ++at)
      if (source::is_any(words[at], {"__launch_bounds__", "__block_size__"}) && words[at + 1] == "(")
        for (const std::size_t end = source::closing(words, ++at); at < end && words[at] != ","; ++at)
          if (source::is_word(words[at])) names.emplace(words[at]);
  }
  return names;
}

std::string with_nvccs_macros(const File& file) {
  std::vector<Edit> edits;
  for (const std::string_view word : source::tokenize(file.scan.code()))
    if (source::is_any(word, {"__GNUC__", "__GNUG__", "__NVCC__"}))
      edits.push_back(replacing(file.scan.code(), word, "__CUDACC_VER_MAJOR__"));
  return edits.empty() ? file.text : apply_edits(file.text, edits);
}

std::optional<std::set<std::string, std::less<>>> words_in(const FilesOf& files) {
  std::set<std::string, std::less<>> words;
  const auto add = [&](std::string_view code) {
    for (const std::string_view word : source::tokenize(code))
      if (!words.contains(word)) words.emplace(word);
  };
  for (const source::Closure& closure : files.sources) {
    if (closure.pastes()) return std::nullopt;
    for (const std::string& option : closure.options.passed)
      add(std::string_view(option).substr(rtc::is_macro(option) ? 2 : 0));
  }
  for (const File* file : all_of(files)) add(file->scan.code());
  return words;
}

} // namespace kiln::cli::init
