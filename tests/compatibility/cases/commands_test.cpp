#include "src/support/text.hpp"
#include "tests/compatibility/cases/release.hpp"

#include <nlohmann/json.hpp>

namespace kiln::testing {
namespace {

using nlohmann::json;

/// `promised` is a skeleton, as the head of commands.json describes it.
void expect_shape(const json& given, const json& promised, const std::string& path) {
  if (promised.is_object() && given.is_object()) {
    for (const auto& [key, member] : promised.items()) {
      if (given.contains(key))
        expect_shape(given[key], member, path + "/" + key);
      else
        ADD_FAILURE() << path << " has lost the key " << key;
    }
  } else if (promised.is_array() && given.is_array()) {
    ASSERT_GE(given.size(), promised.size()) << path;
    for (std::size_t at = 0; at < promised.size(); ++at)
      expect_shape(given[at], promised[at], path + "/" + std::to_string(at));
  } else if (promised.is_string() && promised.get<std::string>().starts_with('<')) {
    EXPECT_THAT(promised.get<std::string>(), HasSubstr(given.type_name())) << path;
  } else {
    EXPECT_EQ(given, promised) << path;
  }
}

json promised_commands() {
  return json::parse(read_file(source_path("tests/compatibility/1.0/commands.json")).value(), nullptr, true, true);
}

std::vector<std::string> command_groups() {
  std::vector<std::string> names;
  for (const json all = promised_commands(); const auto& group : all.items()) names.push_back(group.key());
  return names;
}

class Commands10 : public ::testing::TestWithParam<std::string> {};

TEST_P(Commands10, GiveTheirExitCodesKeysAndFiles) {
  if (GetParam().ends_with("_cuda")) {
    KILN_NEEDS_COMPILER(Backend::cuda);
  }
  const Release release;
  for (const json all = promised_commands(); const json& command : all.at(GetParam())) {
    const std::string line = command.at("run");
    SCOPED_TRACE(line);
    const std::vector<std::string_view> words = split(line, ' ');
    auto variables = command.value("environment", std::map<std::string, std::string>());
    variables["PATH"] = bin_folder().string() + ":" + environment("PATH").value_or("");
    const Ran ran = run({words.begin(), words.end()}, variables, release / "app");
    ASSERT_EQ(ran.code, command.value("exit", 0)) << ran.out << ran.err;
    if (command.contains("json")) expect_shape(json::parse(ran.out), command["json"], "");
    EXPECT_THAT(ran.out, HasSubstr(command.value("prints", "")));
    EXPECT_THAT(ran.err, HasSubstr(command.value("error", "")));
    for (const json files = command.value("files", json::object()); const auto& [name, part] : files.items())
      EXPECT_THAT(read_file(release / "app" / name).value_or(""), HasSubstr(part.get<std::string>())) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(, Commands10, ::testing::ValuesIn(command_groups()),
                         [](const auto& group) { return group.param; });

} // namespace
} // namespace kiln::testing
