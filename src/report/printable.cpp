#include "src/report/printable.hpp"

#include "src/support/text.hpp"

#include <utf8.h>

namespace kiln {
namespace {

bool is_printable(char32_t code) {
  if (code < 0x20) return code == '\t' || code == '\n';
  const bool control = code >= 0x7f && code < 0xa0;
  return !control && code != 0xfffe && code != 0xffff;
}

} // namespace

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (const char32_t code : utf8::utf8to32(replace_all(utf8::replace_invalid(text), "\r\n", "\n")))
    utf8::append(is_printable(code) ? code : U'\uFFFD', result);
  return result;
}

} // namespace kiln
