#include "src/json/encoding.hpp"

#include "src/support/system.hpp"

#include <kiln/error.hpp>

#include <boost/locale/encoding_utf.hpp>

#include <algorithm>
#include <bit>
#include <cerrno>

namespace kiln {
namespace {

namespace utf = boost::locale::utf;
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

template <class Char> std::string checked_utf8(std::basic_string_view<Char> units, const std::string& file) {
  std::string text;
  text.reserve(units.size());
  for (auto at = units.begin(); at != units.end();) {
    const utf::code_point code = utf::utf_traits<Char>::decode(at, units.end());
    if (code == 0 || !utf::is_valid_codepoint(code))
      refuse_file(file, "this is neither UTF-8, nor UTF-16 with a byte-order mark; save the file as UTF-8 text",
                  1 + static_cast<int>(std::ranges::count(text, '\n')));
    append_utf8(text, code);
  }
  return text;
}

} // namespace

void append_utf8(std::string& text, char32_t code) { utf::utf_traits<char>::encode(code, std::back_inserter(text)); }

DecodedText decode_text(std::string_view bytes, const std::string& file) {
  if (bytes.size() > largest_text_file) refuse_size(file);
  if (bytes.starts_with("\x1F\x8B") || bytes.starts_with("PK\x03\x04"))
    refuse_file(file, "the file is an archive or a spreadsheet, not text; unpack it or export it as text");
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    const Form form = bytes[0] == '\xFE' ? Form::utf16_big : Form::utf16_little;
    if (bytes.size() % 2 != 0) refuse_file(file, "the file is UTF-16, but ends in the middle of a character");
    std::u16string units(bytes.size() / 2 - 1, 0);
    bytes.copy(reinterpret_cast<char*>(units.data()), bytes.size(), 2);
    return {checked_utf8<char16_t>(in_byte_order(std::move(units), form), file), {form, true}};
  }
  const bool has_mark = bytes.starts_with(utf8_mark);
  while (bytes.starts_with(utf8_mark)) bytes.remove_prefix(utf8_mark.size());
  return {checked_utf8(bytes, file), {Form::utf8, has_mark}};
}

std::string encode_text(std::string_view text, Encoding encoding) {
  using boost::locale::conv::utf_to_utf;
  const std::string marked = std::string(encoding.byte_order_mark ? utf8_mark : "").append(text);
  if (encoding.form == Form::utf8) return utf_to_utf<char>(marked);
  const std::u16string units = in_byte_order(utf_to_utf<char16_t>(marked), encoding.form);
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
  const auto* at = text.begin();
  while (at != text.end() && shown.size() < longest) {
    const utf::code_point code = utf::utf_traits<char>::decode(at, text.end());
    append_utf8(shown, !utf::is_valid_codepoint(code) || code < 0x20 || (code >= 0x7F && code < 0xA0) ? U'?' : code);
  }
  return shown + (at == text.end() ? "'" : "...'");
}

} // namespace kiln
