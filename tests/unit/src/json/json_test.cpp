#include "src/json/encoding.hpp"
#include "src/json/reader.hpp"
#include "tests/unit/src/params/fixture.hpp"

namespace kiln::testing {
namespace {

TEST(Json, KeepsOrderDigitsAndPlaces) {
  const std::string text = "{ // note\n  \"z\": 1.10, /* \u00e9 */ \"a\": [18446744073709551616, \"x\",],\n}";
  const json::Node root = json::parse(text, "f");
  ASSERT_THAT(root.children, SizeIs(2));
  EXPECT_EQ(root.children[0].key, "z");
  EXPECT_EQ(root.children[0].text, "1.10");
  const json::Node& list = *root.find("a");
  EXPECT_EQ(list.children[0].text, "18446744073709551616");
  EXPECT_EQ(list.key_begin.in("f").text(), "f:2:22");
  EXPECT_EQ(text.substr(list.begin.offset, list.end - list.begin.offset), R"([18446744073709551616, "x",])");
}

TEST(Json, DecodesEscapes) {
  EXPECT_EQ(json::parse(R"("a\"\\\/\n\u00e9\u20ac\ud83d\ude00 // x")", "f").text,
            "a\"\\/\n\u00e9\u20ac\U0001F600 // x");
}

TEST(Json, CountsLinesWithEveryLineEnd) {
  for (const std::string end : {"\n", "\r\n", "\r"})
    EXPECT_EQ(json::parse("[" + end + "// c" + end + " 1]", "f").children[0].begin.in("f").text(), "f:3:2");
}

TEST(Json, NamesThePlaceAndCauseOfBadSyntax) {
  const std::pair<std::string, std::string> cases[] = {
      {" // nothing", "f:1:12: error: the file is empty"},
      {R"({"a": 1 "b": 2})", "f:1:9: error: expected ',' or '}'"},
      {R"({"a": 1)", "the file ends here"},
      {R"({"a": 1,,})", "expected a key"},
      {R"({a: 1})", "f:1:2: error: expected a key in double quotes, not 'a'"},
      {R"({'a': 1})", "straight double quotes"},
      {"{\u201Ca\u201D: 1}", "straight double quotes"},
      {R"({"a": True})", "write true in lower case"},
      {R"({"a": NaN})", R"(write "nan")"},
      {R"({"a": warp_size})", "need double quotes"},
      {R"({"a": 010})", "no leading zero"},
      {R"({"a": 2,5})", "decimal point"},
      {R"({"a": .5})", "write numbers like"},
      {"# c\n{}", "a comment starts with //"},
      {"```json\n{}\n```", "Markdown fence"},
      {"{} {}", "expected the end of the file"},
      {"{ /* open", "f:1:3: error: this comment has no closing */"},
      {"{\"a\": \"open\n}", "f:1:7: error: this string has no closing quote"},
      {R"({"a": "C:\dir"})", "write a backslash as"},
      {R"("\ud83d")", "surrogate"},
      {R"("\u0000")", "cannot hold"},
      {"{\n<<<<<<< HEAD", "merge conflict"},
      {"{\"a\": 1,\n \"b\": 2, \"a\": 1}", "f:2:10: error: duplicate key 'a'\nf:1:2: note: it is first given here"},
  };
  for (const auto& one : cases)
    EXPECT_THAT(refusal([&] { return json::parse(one.first, "f"); }), HasSubstr(one.second));
}

TEST(Encoding, RoundTripsEveryForm) {
  using Form = Encoding::Form;
  const std::string text = "{\"caf\u00e9 \u20ac\": 1}\r\n";
  for (const Encoding encoding : {Encoding{Form::utf8, false}, Encoding{Form::utf8, true},
                                  Encoding{Form::utf16_little, true}, Encoding{Form::utf16_big, true}}) {
    const DecodedText decoded = decode_text(encode_text(text, encoding), "f");
    EXPECT_EQ(decoded.text, text);
    EXPECT_EQ(decoded.encoding.form, encoding.form);
    EXPECT_EQ(decoded.encoding.byte_order_mark, encoding.byte_order_mark);
  }
}

TEST(Encoding, ReadsBytesAsOtherProgramsWriteThem) {
  using namespace std::string_view_literals;
  EXPECT_EQ(decode_text("\xFF\xFE\xE9\0\x3D\xD8\0\xDE"sv, "f").text, "\u00e9\U0001F600");
  EXPECT_EQ(encode_text("\u00e9\U0001F600", {Encoding::Form::utf16_big, true}), "\xFE\xFF\0\xE9\xD8\x3D\xDE\0"sv);
}

TEST(Encoding, SaysWhatAFileIsThatItCannotRead) {
  using namespace std::string_view_literals;
  for (const std::string_view bytes : {"\ncaf\xE9"sv, "\n\0{\0"sv, "\xFF\xFE\n\0\x3D\xD8"sv})
    EXPECT_THAT(refusal([&] { return decode_text(bytes, "f"); }), AllOf(StartsWith("f:2:"), HasSubstr("as UTF-8")));
  EXPECT_THAT(refusal([] { return decode_text("\xFF\xFE{\0}"sv, "f"); }), HasSubstr("middle of a character"));
  EXPECT_THAT(refusal([] { return decode_text("PK\x03\x04", "f"); }), HasSubstr("spreadsheet"));
}

} // namespace
} // namespace kiln::testing
