#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// Text files as editors and spreadsheets save them.
namespace kiln {

inline constexpr std::size_t largest_text_file = std::size_t{16} << 20U;

struct Encoding {
  enum class Form { utf8, utf16_little, utf16_big };
  Form form = Form::utf8;
  bool byte_order_mark = false;
};

struct DecodedText {
  std::string text{}; ///< Valid UTF-8 with no byte-order mark. Line ends are as they were.
  Encoding encoding{};
};

/// UTF-8, or UTF-16 with a byte-order mark. Throws InputError, naming `file`.
[[nodiscard]] DecodedText decode_text(std::string_view bytes, const std::string& file);
/// The inverse, for writing a file back.
[[nodiscard]] std::string encode_text(std::string_view text, Encoding encoding);
/// A file's bytes, for `decode_text`. `what` names its kind in the InputError: "override file".
[[nodiscard]] std::string read_text_file(const std::filesystem::path& path, std::string_view what);

/// A user's text, short and on one line, in single quotes.
[[nodiscard]] std::string quote(std::string_view text);

} // namespace kiln
