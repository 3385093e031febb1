#include "src/json/reader.hpp"
#include "src/params/keys.hpp"
#include "src/params/types.hpp"
#include "src/support/text.hpp"
#include "tests/unit/src/params/fixture.hpp"

namespace kiln::testing {
namespace {

using ::testing::UnorderedElementsAreArray;

std::filesystem::path schema_path(const std::string& format) {
  return source_path("params/" + format + ".schema.json");
}

/// The keys of the object, or the strings of the list, at a path in a schema.
std::vector<std::string> schema_words(const std::string& format, const std::string& path) {
  const json::Node root = json::parse(read_file(schema_path(format)).value(), format);
  const json::Node* node = &root;
  for (const std::string_view key : split(path, '/'))
    if (node = node->find(key); node == nullptr) return {};
  std::vector<std::string> words;
  words.reserve(node->children.size());
  for (const json::Node& child : node->children) words.push_back(child.key.empty() ? child.text : child.key);
  return words;
}

/// Without comments and trailing commas, which a validator does not take.
std::string strict_json(const json::Node& node, std::string_view text) {
  const bool is_object = node.kind == json::Kind::object;
  if (!is_object && node.kind != json::Kind::array)
    return std::string(text.substr(node.begin.offset, node.end - node.begin.offset));
  std::vector<std::string> parts;
  parts.reserve(node.children.size());
  for (const json::Node& child : node.children)
    parts.push_back((is_object ? '"' + child.key + "\":" : "") + strict_json(child, text));
  return (is_object ? "{" : "[") + join(parts, ",") + (is_object ? "}" : "]");
}

TEST(Schema, ListsTheKeysAndTypesThatTheReaderTakes) {
  namespace keys = params::keys;
  EXPECT_THAT(schema_words("defaults", "properties"), UnorderedElementsAreArray(keys::defaults));
  EXPECT_THAT(schema_words("defaults", "$defs/kernel/properties"), UnorderedElementsAreArray(keys::kernel));
  EXPECT_THAT(schema_words("defaults", "$defs/parameter/properties"), UnorderedElementsAreArray(keys::parameter));
  EXPECT_THAT(schema_words("defaults", "$defs/assert/properties"), UnorderedElementsAreArray(keys::assertion));
  EXPECT_THAT(schema_words("defaults", "$defs/budget/properties"), UnorderedElementsAreArray(keys::budget));
  EXPECT_THAT(schema_words("defaults", "$defs/options/properties"), UnorderedElementsAreArray(keys::backends));
  EXPECT_THAT(schema_words("defaults", "$defs/selftest/properties"), UnorderedElementsAreArray(keys::selftest));
  EXPECT_THAT(schema_words("defaults", "$defs/parameter/properties/type/enum"),
              UnorderedElementsAreArray(params::type_spellings()));
  EXPECT_THAT(schema_words("overrides", "properties"), UnorderedElementsAreArray(keys::overrides));
  EXPECT_THAT(schema_words("overrides", "$defs/variants/items/properties"), UnorderedElementsAreArray(keys::variant));
  EXPECT_THAT(schema_words("overrides", "$defs/variants/items/properties/hint/enum"),
              UnorderedElementsAreArray(params::hint_names));
}

/// Expects a validator to give each text the verdict that `read` gives it.
template <class Read>
void expect_same_verdicts(const std::string& format, const std::vector<std::string>& texts, const Read& read) {
  std::string python;
  for (const char* candidate : {"/usr/bin/python3", "python3"})
    if (python.empty() && !find_program(candidate).empty() && run({candidate, "-c", "import jsonschema"}).code == 0)
      python = candidate;
  KILN_SKIP_IF(python.empty() ? "python3-jsonschema is not installed" : "");
  std::vector<std::string> strict;
  strict.reserve(texts.size());
  for (const std::string& text : texts) strict.push_back(strict_json(json::parse(text, "case"), text));
  const Scratch scratch;
  const Ran ran = run({python, source_path("tests/unit/src/params/validate.py"), schema_path(format),
                       scratch.write("cases.json", "[" + join(strict, ",") + "]")});
  ASSERT_EQ(ran.code, 0) << ran.err;
  const std::vector<std::string_view> verdicts = split(trim(ran.out), '\n');
  ASSERT_EQ(verdicts.size(), texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (verdicts[i] == "valid")
      EXPECT_NO_THROW(read(texts[i])) << texts[i];
    else
      EXPECT_THROW(read(texts[i]), InputError) << texts[i] << '\n' << verdicts[i];
  }
}

TEST(Schema, JudgesDefaultsAsTheReaderDoes) {
  std::vector<std::string> texts{std::string(sample_defaults), "{}", R"({"name": "a b"})"};
  for (const auto& entry : std::filesystem::directory_iterator(source_path("params")))
    if (const std::string text = read_file(entry.path()).value_or("");
        text.find(R"("kernels": {)") != std::string::npos && !entry.path().string().ends_with(".schema.json"))
      texts.push_back(text);
  for (
      const std::string members :
      {R"("$schema": "s", "doc": "d", "format": 1, "include_dirs": "..", "defines": true, "asserts": ["1"])",
       R"("math": {"default": "fast", "fixed": true}, "options": {"cpu": "-g"}, "budget": {"fp64": true})",
       R"("kernels": {"k": {"threads": [{"default": 8, "max": 16}, "2"], "min_blocks": 2.0, "backends": "cpu"}})",
       R"("constants": {"x": {"type": "int[]"}, "y": [1, "warp_size"]}, "targets": {"cpu": {"budget": {"registers": 1}}})",
       R"("format": 2)",
       R"("extra": 1)",
       R"("math": "slow")",
       R"("defines": 1)",
       R"("options": {"metal": []})",
       R"("asserts": [{}])",
       R"("budget": {"registers": 1.5})",
       R"("selftest": {"target": []})",
       R"("targets": {"cpu": 1})",
       R"("constants": {"x": {}})",
       R"("constants": {"x": null})",
       R"("constants": {"x": []})",
       R"("constants": {"x-y": 1})",
       R"("constants": {"x": {"type": "half"}})",
       R"("constants": {"x": {"type": "enum"}})",
       R"("kernels": {"k": {"threads": [1, 1, 1, 1]}})",
       R"("kernels": {"k": {"threads": 1.5}})",
       R"("kernels": {"k": {"backends": []}})",
       R"("kernels": {"k": {"source": 1}})",
       R"("kernels": {"k": {"extra": 1}})"})
    texts.push_back(R"({"name": "p", )" + members + "}");
  expect_same_verdicts("defaults", texts, [](const std::string& text) { (void)Program::from_text(text, "p.json"); });
}

TEST(Schema, JudgesOverridesAsTheReaderDoes) {
  expect_same_verdicts(
      "overrides",
      {"{}", R"({"$schema": "s", "format": 1, "doc": "d", "set": {"unroll": "2", "find": {"threads": [8, 8]}}})",
       R"({"targets": {"sm_90": {"row_x": [1, "inf"]}}, "tuned": {"sm_90": {"gain": 1.5, "more": {}}}})",
       R"({"format": 2})", R"({"unroll": 2})", R"({"set": []})", R"({"set": {"unroll": null}})",
       R"({"set": {"row_x": []}})", R"({"targets": {"cpu": 1}})", R"({"tuned": {"cpu": {"device": 1}}})"},
      [](const std::string& text) { sample().apply_text(text); });
}

} // namespace
} // namespace kiln::testing
