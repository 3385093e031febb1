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

json promised_commands(const std::string& version) {
  return json::parse(read_file(source_path("tests/compatibility/" + version + "/commands.json")).value(), nullptr, true,
                     true);
}

using Group = std::pair<std::string, std::string>; ///< A version and a name.

auto groups_of(const std::string& version) {
  std::vector<Group> groups;
  for (const json all = promised_commands(version); const auto& group : all.items())
    groups.emplace_back(version, group.key());
  return ::testing::ValuesIn(groups);
}

class ReleasedCommands : public ::testing::TestWithParam<Group> {};

TEST_P(ReleasedCommands, GiveTheirExitCodesKeysAndFiles) {
  const auto& [version, group] = GetParam();
  if (has(group, "_cuda")) {
    KILN_NEEDS_COMPILER(Backend::cuda);
  }
  if (group.ends_with("_cuda13") && find_compiler(Backend::cuda).name.starts_with("NVRTC 12"))
    GTEST_SKIP() << "NVRTC 12 cannot assemble the sample's PTX";
  const Release release(version);
  for (const json all = promised_commands(version); const json& command : all.at(group)) {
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

constexpr auto group_name = [](const auto& group) { return group.param.second; };
INSTANTIATE_TEST_SUITE_P(Of10, ReleasedCommands, groups_of("1.0"), group_name);
INSTANTIATE_TEST_SUITE_P(Of11, ReleasedCommands, groups_of("1.1"), group_name);
INSTANTIATE_TEST_SUITE_P(Of12, ReleasedCommands, groups_of("1.2"), group_name);

} // namespace
} // namespace kiln::testing
