#include "rtc/hip/compiler/ir.hpp"

#include "rtc/backend/llvm_text.hpp"
#include "rtc/hip/compiler/code_object.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

namespace kiln::rtc::hip {
namespace {

constexpr std::size_t no_place = std::string::npos;
constexpr std::string_view unbounded = R"("amdgpu-flat-work-group-size"="1,1021")";
constexpr std::string_view largest = R"("amdgpu-flat-work-group-size"="1,1024")";

int number_after(std::string_view text, std::string_view words) {
  int number = 0;
  if (const std::size_t at = text.find(words); at != no_place)
    std::from_chars(text.data() + at + words.size(), text.data() + text.size(), number);
  return number;
}

/// `@name = internal addrspace(1) global i32 0`, in device or constant memory.
struct Global {
  std::string_view symbol{};
  std::string_view head{}; ///< From its linkage to `global` or `constant`.

  [[nodiscard]] bool has(std::string_view word) const { return head.find(word) != no_place; }
  [[nodiscard]] bool in_constant_memory() const { return has("addrspace(4)"); }
  [[nodiscard]] bool is_const() const { return head.ends_with(" constant") && !has("externally_initialized"); }
  [[nodiscard]] bool is_named_in_source() const {
    const std::string name = source_name(symbol);
    return !is_digit(symbol.front()) && !symbol.starts_with("_ZZ") && !symbol.starts_with("_ZG") &&
           !symbol.starts_with("_ZT") && name.find('.') == no_place && !name.starts_with("__") &&
           !name.starts_with("kiln_");
  }
};

std::vector<Global> globals_in(std::string_view text) {
  std::vector<Global> globals;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t begin = line.starts_with('@') ? line.find(" = ") : no_place;
    if (begin == no_place) continue;
    const std::size_t kind = std::min(line.find(" global "), line.find(" constant "));
    if (kind == no_place) continue;
    const Global global{llvm_text::name_at(line, 0), line.substr(begin + 2, line.find(' ', kind + 1) - begin - 2)};
    if (!global.head.starts_with(" external ") && !global.has("appending") &&
        (global.has("addrspace(1)") || global.in_constant_memory()))
      globals.push_back(global);
  }
  return globals;
}

} // namespace

std::string Ir::take() && { return replace_all(std::move(text_), unbounded, largest); }

std::vector<std::string> Ir::table(const std::string& name) const {
  std::vector<std::string> symbols;
  const std::size_t begin = text_.find("\n@" + name + " = ");
  if (begin == no_place) return symbols;
  const std::size_t end = text_.find('\n', begin + 1);
  for (std::size_t at = text_.find('@', begin + 2); at < end; at = text_.find('@', at + 1))
    symbols.emplace_back(llvm_text::name_at(text_, at));
  return symbols;
}

std::pair<std::size_t, std::size_t> Ir::attribute_number(const std::string& symbol) const {
  for (std::size_t line = text_.find("\ndefine "); line != no_place; line = text_.find("\ndefine ", line + 1)) {
    const std::size_t name = text_.find('@', line);
    if (llvm_text::name_at(text_, name) != symbol) continue;
    const std::size_t number = text_.rfind(" #", text_.find('\n', name));
    if (number == no_place || number < name) break;
    return {number + 2, text_.find_first_not_of("0123456789", number + 2) - number - 2};
  }
  return {no_place, 0};
}

std::string Ir::attributes(const std::string& symbol) const {
  const auto [at, length] = attribute_number(symbol);
  if (at == no_place) return "";
  const std::size_t begin = text_.find('{', text_.find("\nattributes #" + text_.substr(at, length) + " = "));
  return begin == no_place ? "" : text_.substr(begin + 1, text_.find(" }\n", begin) - begin - 1);
}

Resources Ir::bounds(const std::string& symbol) const {
  const std::string own = attributes(symbol);
  const std::size_t range = own.find(R"("amdgpu-flat-work-group-size"=)");
  const int waves = number_after(own, R"("amdgpu-waves-per-eu"=")");
  const bool none = range == no_place || own.find(unbounded) != no_place;
  return {.max_threads = none ? 0 : number_after(std::string_view(own).substr(range), ","), .waves_per_simd = waves};
}

void Ir::add_bounds(const std::string& symbol, int threads, int waves_per_simd) {
  const auto [at, length] = attribute_number(symbol);
  if (at == no_place || bounds(symbol).max_threads != 0) return;
  std::string own = replace_all(attributes(symbol), unbounded, "");
  own += fmt::format(R"( "amdgpu-flat-work-group-size"="1,{}")", threads);
  if (waves_per_simd != 0 && bounds(symbol).waves_per_simd == 0)
    own += fmt::format(R"( "amdgpu-waves-per-eu"="{}")", waves_per_simd);
  // Other kernels share its group, so it gets one of its own. No group has the text's length for its number yet.
  const std::string number = std::to_string(text_.size());
  text_.replace(at, length, number);
  text_ += fmt::format("\nattributes #{} = {{{} }}\n", number, own);
}

std::vector<std::string> Ir::perhaps_const() const {
  const std::vector<Global> globals = globals_in(text_);
  const auto sample = std::ranges::find(globals, "__kiln_sample_constant", &Global::symbol);
  if (sample == globals.end() || !sample->head.ends_with(" constant")) return {};
  std::vector<std::string> symbols = table("llvm.compiler.used"); // The prelude puts every `__constant__` there.
  std::erase_if(symbols, [&](const std::string& symbol) {
    const auto global = std::ranges::find(globals, symbol, &Global::symbol);
    return global == globals.end() || !global->is_const() || !global->is_named_in_source();
  });
  return symbols;
}

void Ir::export_variables(const std::string& suffix, const std::vector<std::string>& not_const) {

  std::set<std::string, std::less<>> exported;
  std::string text;
  std::size_t copied = 0;
  for (const Global& global : globals_in(text_)) {
    if (!global.head.starts_with(" internal ") || !global.is_named_in_source()) continue;
    if (global.is_const() && std::ranges::count(not_const, global.symbol) == 0) continue;
    const auto begin = static_cast<std::size_t>(global.head.data() - text_.data());
    text.append(text_, copied, begin - copied);
    text += fmt::format(" protected addrspace({}) externally_initialized global", global.in_constant_memory() ? 4 : 1);
    copied = begin + global.head.size();
    exported.emplace(global.symbol);
  }
  text.append(text_, copied);

  text_.clear();
  copied = 0;
  for (std::size_t at = text.find('@'); at != no_place; at = text.find('@', at + 1)) {
    const std::string_view symbol = llvm_text::name_at(text, at);
    if (!exported.contains(symbol)) continue;
    const auto end = static_cast<std::size_t>(symbol.data() - text.data()) + symbol.size();
    text_.append(text, copied, end - copied).append(".static.").append(suffix);
    copied = end;
  }
  text_.append(text, copied);
}

std::vector<OutputVariable> Ir::variables() const {
  std::vector<OutputVariable> found;
  for (const Global& global : globals_in(text_))
    if (global.has("externally_initialized") && global.is_named_in_source())
      found.push_back({.name = source_name(global.symbol),
                       .symbol = std::string(global.symbol),
                       .constant = global.in_constant_memory()});
  return found;
}

std::vector<std::string> Ir::state() const {
  std::vector<std::string> names;
  for (const Global& global : globals_in(text_))
    if (global.symbol.starts_with("_ZTV") || (!global.in_constant_memory() && !global.is_const() &&
                                              !global.symbol.starts_with("__") && !is_digit(global.symbol.front())))
      names.push_back(source_name(global.symbol));
  return names;
}

} // namespace kiln::rtc::hip
