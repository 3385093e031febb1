#include "src/json/encoding.hpp"

#include "src/support/system.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <locale>

namespace kiln {
namespace {

using Form = Encoding::Form;

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

[[noreturn]] void refuse_file(const std::string& file, const std::string& message, int line = 0) {
  throw InputError(Diagnostic{.where = {.file = file, .line = line}, .message = message});
}

[[noreturn]] void refuse_size(const std::string& file) {
  refuse_file(file, "the file is larger than the limit of " + std::to_string(largest_text_file >> 20U) + " MiB");
}

/// Its own inverse.
std::u16string in_byte_order(std::u16string units, Form form) {
  if ((form == Form::utf16_big) != (std::endian::native == std::endian::big))
    for (char16_t& unit : units) unit = std::rotl<std::uint16_t>(unit, 8);
  return units;
}

template <class Char> const auto& converter() {
  return std::use_facet<std::codecvt<Char, char8_t, std::mbstate_t>>(std::locale::classic());
}

/// Takes from the front of `text` as much as is valid, or as makes `most` units.
template <class Char> std::basic_string<Char> take_units(std::string_view& text, std::size_t most) {
  std::basic_string<Char> units(most, 0);
  std::mbstate_t state{};
  const auto* begin = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* read = begin;
  Char* written = units.data();
  converter<Char>().in(state, begin, begin + text.size(), read, units.data(), units.data() + most, written);
  text.remove_prefix(read - begin);
  units.resize(written - units.data());
  return units;
}

/// Takes from the front of `units` as much as is valid.
template <class Char> std::string take_utf8(std::basic_string_view<Char>& units) {
  std::string text(4 * units.size(), 0);
  std::mbstate_t state{};
  auto* begin = reinterpret_cast<char8_t*>(text.data());
  char8_t* written = begin;
  const Char* read = units.data();
  converter<Char>().out(state, units.data(), units.data() + units.size(), read, begin, begin + text.size(), written);
  units.remove_prefix(read - units.data());
  text.resize(written - begin);
  return text;
}

/// Some versions of the converter let surrogates through.
bool is_text(char32_t code) { return code != 0 && (code < 0xD800 || code >= 0xE000); }

/// `is_whole` is false if more followed that could not be made UTF-8.
std::string checked(std::string_view text, bool is_whole, const std::string& file) {
  std::string_view rest = text;
  const std::u32string codes = take_units<char32_t>(rest, text.size());
  const auto bad = std::ranges::find_if_not(codes, is_text);
  if (!is_whole || !rest.empty() || bad != codes.end())
    refuse_file(file, "this is neither UTF-8, nor UTF-16 with a byte-order mark; save the file as UTF-8 text",
                1 + static_cast<int>(std::count(codes.begin(), bad, U'\n')));
  return std::string(text);
}

} // namespace

void append_utf8(std::string& text, char32_t code) {
  std::u32string_view codes(&code, 1);
  text += take_utf8(codes);
}

DecodedText decode_text(std::string_view bytes, const std::string& file) {
  if (bytes.size() > largest_text_file) refuse_size(file);
  if (bytes.starts_with("\x1F\x8B") || bytes.starts_with("PK\x03\x04"))
    refuse_file(file, "the file is an archive or a spreadsheet, not text; unpack it or export it as text");
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    const Form form = bytes[0] == '\xFE' ? Form::utf16_big : Form::utf16_little;
    if (bytes.size() % 2 != 0) refuse_file(file, "the file is UTF-16, but ends in the middle of a character");
    std::u16string units(bytes.size() / 2 - 1, 0);
    bytes.copy(reinterpret_cast<char*>(units.data()), bytes.size(), 2);
    units = in_byte_order(std::move(units), form);
    std::u16string_view rest = units;
    const std::string text = take_utf8(rest);
    return {checked(text, rest.empty(), file), {form, true}};
  }
  const bool has_mark = bytes.starts_with(utf8_mark);
  while (bytes.starts_with(utf8_mark)) bytes.remove_prefix(utf8_mark.size());
  return {checked(bytes, true, file), {Form::utf8, has_mark}};
}

std::string encode_text(std::string_view text, Encoding encoding) {
  std::string marked = std::string(encoding.byte_order_mark ? utf8_mark : "").append(text);
  if (encoding.form == Form::utf8) return marked;
  std::string_view rest = marked;
  const std::u16string units = in_byte_order(take_units<char16_t>(rest, rest.size()), encoding.form);
  return {reinterpret_cast<const char*>(units.data()), 2 * units.size()};
}

std::string read_text_file(const std::filesystem::path& path, std::string_view what) {
  std::optional<std::string> bytes = read_file(path, nullptr, largest_text_file);
  if (bytes) return std::move(*bytes);
  const int code = errno;
  if (code == EFBIG) refuse_size(path.string());
  refuse_file(path.string(), "cannot read the " + std::string(what) + ": " + errno_text(code));
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 120;
  std::string shown = "'";
  while (!text.empty() && shown.size() < longest) {
    const std::u32string next = take_units<char32_t>(text, 1);
    if (next.empty()) text.remove_prefix(1);
    const char32_t code = next.empty() ? 0 : next[0];
    append_utf8(shown, !is_text(code) || code < 0x20 || (code >= 0x7F && code < 0xA0) ? U'?' : code);
  }
  return shown + (text.empty() ? "'" : "...'");
}

} // namespace kiln
