#include "rtc/signature/type_name.hpp"

#include "src/support/text.hpp"

#include <algorithm>
#include <array>

namespace kiln::rtc {
namespace {

struct Synonym {
  std::string_view word;
  std::string_view meaning;
};

constexpr std::string_view plain_char = std::is_signed_v<char> ? "signed char" : "unsigned char";

constexpr auto synonyms = std::to_array<Synonym>({
    {"char8_t", "unsigned char"},
    {"char16_t", "unsigned short"},
    {"char32_t", "unsigned int"},
    {"wchar_t", std::is_signed_v<wchar_t> ? "int" : "unsigned int"},
    {"__half", "half"},
    {"_Float16", "half"},
    {"__half2", "half2"},
    {"__nv_bfloat16", "bfloat16"},
    {"__hip_bfloat16", "bfloat16"},
    {"hip_bfloat16", "bfloat16"},
    {"__nv_bfloat162", "bfloat162"},
    {"__hip_bfloat162", "bfloat162"},
});

bool strip_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

/// Whether they included const.
bool strip_qualifiers(std::string_view& type) {
  strip_suffix(type, " restrict");
  strip_suffix(type, " volatile");
  return strip_suffix(type, " const");
}

std::string with_cuda_vector_names(std::string type) {
  constexpr std::string_view opening = "HIP_vector_type<";
  for (std::size_t start = 0; (start = type.find(opening, start)) != std::string::npos; ++start) {
    const std::size_t comma = type.find(", ", start);
    const std::size_t end = type.find('>', comma);
    if (end == std::string::npos) break;
    std::string name = type.substr(start + opening.size(), comma - start - opening.size());
    name = replace_all(replace_all(replace_all(name, "unsigned ", "u"), "signed ", ""), " ", "") + type[comma + 2];
    type.replace(start, end + 1 - start, name);
  }
  return type;
}

std::string without_noise(std::string_view spelling) {
  std::string type(spelling);
  if (type.find_first_of("(<") == std::string::npos) return type;
  return replace_all(with_cuda_vector_names(replace_all(type, "(anonymous namespace)::", "")), " >", ">");
}

/// `before` is the comparable text so far.
std::string comparable_word(std::string_view word, std::string_view before) {
  if (is_digit(word.front())) return std::string(word.substr(0, word.find_first_of("ul")));
  if (word == "char" && !before.ends_with("signed ")) return std::string(plain_char);
  if (word.starts_with("longlong") || word.starts_with("ulonglong"))
    return replace_all(std::string(word), "longlong", "long");
  const auto* synonym = std::ranges::find(synonyms, word, &Synonym::word);
  return std::string(synonym == synonyms.end() ? word : synonym->meaning);
}

/// One spelling for all that have the same meaning in memory.
std::string comparable(std::string_view spelling) {
  static_assert(sizeof(long) == sizeof(long long));
  std::string type = replace_all(without_noise(spelling), "long long", "long");
  // libcu++ orders the members of these otherwise than the host's library, at the same size.
  if (!has_any(type, {"::tuple<", "::variant<"})) type = replace_all(type, "cuda::std::", "std::");
  std::string result;
  for (std::string_view rest = type; !rest.empty();) {
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(rest, continues_identifier) - rest.begin());
    const std::string_view word = rest.substr(0, std::max<std::size_t>(length, 1));
    rest.remove_prefix(word.size());
    const bool version_namespace = word.starts_with("__") && result.ends_with("std::") && rest.starts_with("::");
    if (version_namespace)
      rest.remove_prefix(2);
    else
      result += comparable_word(word, result);
  }
  return result;
}

} // namespace

std::string readable_type(std::string_view spelling) {
  const std::string type = without_noise(spelling);
  std::size_t end_of_base = 0;
  for (int depth = 0; end_of_base < type.size(); ++end_of_base) {
    const char c = type[end_of_base];
    depth += c == '<' ? 1 : c == '>' ? -1 : 0;
    if (depth == 0 && (c == '*' || c == '&' || c == '(')) break;
  }
  std::string_view base = trim(std::string_view(type).substr(0, end_of_base));
  const std::string declarator = type.substr(base.size());
  const bool is_volatile = strip_suffix(base, " volatile");
  const bool is_const = strip_suffix(base, " const");
  return std::string(is_const ? "const " : "") + (is_volatile ? "volatile " : "") + std::string(base) + declarator;
}

bool same_type(std::string_view host, std::string_view kernel) {
  if (host == kernel) return true;
  bool const_so_far = true;
  for (bool outermost = true; host.ends_with('*') && kernel.ends_with('*'); outermost = false) {
    host.remove_suffix(1);
    kernel.remove_suffix(1);
    const bool host_const = strip_qualifiers(host);
    const bool kernel_const = strip_qualifiers(kernel);
    if (!outermost && host_const != kernel_const && (host_const || !const_so_far)) return false;
    const_so_far = const_so_far && kernel_const;
  }
  // A pointer to an array has its const in the middle.
  const auto plain = [](std::string_view type) { return replace_all(comparable(type), " const (*) [", " (*) ["); };
  return host == kernel || plain(host) == plain(kernel);
}

} // namespace kiln::rtc
