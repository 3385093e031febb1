#pragma once

#include "src/support/text.hpp"
#include "tests/unit/rtc/with_compiler.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace kiln::testing {

using nlohmann::json;

class Init : public ::testing::Test {
protected:
  void SetUp() override {
    for (const Backend backend : {Backend::cuda, Backend::hip}) {
      KILN_NEEDS_COMPILER(backend);
      KILN_NEEDS_FULL_COMPILER(backend);
    }
  }

  Ran kiln(std::vector<std::string> arguments, const std::map<std::string, std::string>& variables = {}) const {
    arguments.insert(arguments.begin(), "kiln");
    return run(arguments, variables, folder.path());
  }

  /// What it prints, which has to pass the self-test as it is.
  json init(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "init");
    const Ran ran = kiln(arguments);
    said = ran.err;
    EXPECT_EQ(ran.code, 0) << ran.err;
    folder.write("p.json", ran.out);
    const Ran tested = kiln({"selftest", "p.json"});
    EXPECT_EQ(tested.code, 0) << ran.out << tested.out << tested.err;
    return json::parse(ran.out);
  }

  /// For sm_90 with NVRTC alone, which is quick.
  json init_quickly(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"init", "--target", "sm_90"});
    const Ran ran = kiln(arguments, {{"KILN_NVCC", "/nonexistent"}});
    said = ran.err;
    EXPECT_EQ(ran.code, 0) << ran.err;
    return json::parse(ran.out);
  }

  /// Each is a file and its command.
  std::vector<std::string> commands(const std::vector<std::pair<std::string, std::string>>& entries) const {
    json list = json::array();
    for (const auto& [file, command] : entries)
      list.push_back({{"directory", "."}, {"file", file}, {"command", command}});
    folder.write("commands.json", list.dump());
    return {"--compile-commands", "commands.json"};
  }

  /// After checking that each leaves its block to the launch.
  static json without_block_keys(json defaults) {
    for (json& kernel : defaults.at("kernels")) {
      EXPECT_EQ(kernel.value("threads_at_launch", ""), "required");
      kernel.erase("threads_at_launch");
    }
    return defaults;
  }

  Scratch folder;
  std::string said;
};

} // namespace kiln::testing
