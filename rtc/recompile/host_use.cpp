#include "rtc/recompile/host_use.hpp"

#include "rtc/toolchain/elf.hpp"
#include "src/emit/attached.hpp"
#include "src/source/scan.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <regex>

namespace kiln::rtc::recompile {
namespace {

using Line = std::pair<std::string, int>;

std::string normal_path(const Command& command, std::string_view path) {
  return (std::filesystem::path(command.folder) / path).lexically_normal();
}

/// Without what moves when other code changes: the targets of jumps, and places on the stack or among the literals.
std::map<Line, std::string> code_by_line(const Replica& replica, const Object& object) {
  static const std::regex moving(R"([0-9a-f]+ <.*|-?0x[0-9a-f]+\(%r[bs]p\)|\s\.(rodata|LC|L|bss|data|text).*)");
  constexpr std::size_t longest = 400; // std::regex recurses on each character.
  const std::string listing = replica.disassemble(object);
  std::map<Line, std::string> code;
  std::string* current = nullptr;
  for (const std::string_view row : split(listing, '\n')) {
    const std::size_t colon = row.starts_with(' ') || row.starts_with('\t') ? row.find(':') : row.rfind(':');
    if (colon == row.npos) continue;
    const std::string_view rest = row.substr(colon + 1);
    if (row.front() != ' ' && row.front() != '\t')
      current = leading_number(rest) == 0
                    ? nullptr
                    : &code[{normal_path(replica.record().command, row.substr(0, colon)), leading_number(rest)}];
    else if (current != nullptr)
      current->append(std::regex_replace(std::string(rest.substr(0, longest)), moving, ""));
  }
  return code;
}

/// The last part of the name of each variable that differs, with whether host code reaches it.
std::map<std::string, bool> changed_variables(const Object& before, const Object& after) {
  const std::set<std::string> reached = after.host_sections();
  const ElfFile old_file(before.bytes(), false);
  std::map<std::string, bool> names;
  for (const ElfFile file(after.bytes(), false); const ElfFile::Section& section : file.sections) {
    const ElfFile::Section* old = has_any(section.name, {"data.", ".bss."}) ? old_file.section(section.name) : &section;
    if (old != nullptr && old->size == section.size && old->bytes == section.bytes) continue;
    const std::string name = demangle_symbol(section.name.substr(section.name.rfind('.') + 1));
    if (!has(name, "::params::")) names[name.substr(name.rfind(':') + 1)] = reached.contains(std::string(section.name));
  }
  return names;
}

struct Suspect {
  int weight = 0;
  Line line{};
  std::string key{}; ///< If the line names one.
};

class Search {
public:
  Search(const Replica& replica, const Side& before, const Side& after, const std::vector<std::string>& keys)
      : replica_(replica) {
    for (const emit::Baked& baked : emit::baked_values(after.values))
      if (std::ranges::count(keys, baked.key) != 0) keys_.emplace(baked.name, baked.key);
    try {
      const auto [old_object, new_object] = compile_both(replica, before, after, Replica::Purpose::for_lines);
      old_code_ = code_by_line(replica, old_object);
      new_code_ = code_by_line(replica, new_object);
      variables_ = changed_variables(old_object, new_object);
    } catch (const Failure&) {
      return; // Some code compiles only with optimisation. The lines that name the constant are left.
    }
  }

  Suspect likeliest() {
    const Record& record = replica_.record();
    Suspect best{0, {normal_path(record.command, record.command.source), 0}};
    for (const Record::File& file : record.files) {
      if (file.path.starts_with(record.generated)) continue;
      const std::string text = replica_.text_of(file);
      const source::Scan scan(text);
      Line line{normal_path(record.command, file.path), 0};
      for (const std::string_view code : split(scan.code(), '\n')) {
        ++line.second;
        if (Suspect own = weigh(line, code); own.weight > best.weight) best = std::move(own);
      }
    }
    return best;
  }

private:
  [[nodiscard]] Suspect weigh(const Line& line, std::string_view code) const {
    Suspect own{0, line};
    const auto names = [&](const std::string& name) { return has(code, name) && source::Scan(code).names(name); };
    for (const auto& [name, key] : keys_)
      if (own.key.empty() && names(name)) own.key = key;
    const auto [old_code, new_code] = std::pair(old_code_.find(line), new_code_.find(line));
    const bool had_code = old_code != old_code_.end();
    const bool has_code = new_code != new_code_.end();
    const bool differs = had_code != has_code || (has_code && old_code->second != new_code->second);
    const bool is_named = !own.key.empty();
    const auto defines = [&](bool is_reached) {
      return is_named && std::ranges::any_of(variables_, [&](const auto& variable) {
               return variable.second == is_reached && names(variable.first);
             });
    };
    // From the weakest evidence to the strongest.
    for (int rank = 1; const bool holds :
                       {is_named, defines(false), is_named && has_code, differs, defines(true), is_named && differs}) {
      if (holds) own.weight = rank;
      ++rank;
    }
    return own;
  }

  const Replica& replica_;
  std::map<std::string, std::string> keys_; ///< By the name that a source spells.
  std::map<Line, std::string> old_code_;
  std::map<Line, std::string> new_code_;
  std::map<std::string, bool> variables_;
};

} // namespace

std::pair<Object, Object> compile_both(const Replica& replica, const Side& before, const Side& after,
                                       Replica::Purpose purpose) {
  std::future<Object> first =
      std::async(std::launch::async, [&] { return replica.twin().compile(before.values, before.target, purpose); });
  Object second = replica.compile(after.values, after.target, purpose);
  return {first.get(), std::move(second)};
}

std::string value_call(const Settings& settings, const std::string& key) {
  return fmt::format("{0}::value(\"{1}\") from <{0}/value.hpp>", settings.program().name(), key);
}

Diagnostic host_use(const Replica& replica, const Side& before, const Side& after, const std::vector<std::string>& keys,
                    const std::string& why) {
  const Suspect found = Search(replica, before, after, keys).likeliest();
  const std::string& key = found.key.empty() ? keys.front() : found.key;
  return {.where = {found.line.first, found.line.second},
          .message = fmt::format("host code uses the compile-time value of {}, {}",
                                 found.key.empty() ? abridge(keys) : key, why),
          .key = key};
}

} // namespace kiln::rtc::recompile
