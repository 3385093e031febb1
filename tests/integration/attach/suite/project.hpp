#pragma once

#include "src/support/text.hpp"
#include "tests/integration/attach/suite/fixture.hpp"

namespace kiln::testing {

/// A Makefile's view of an application with constants. Its sources lie in `src`, and what is built beside that.
class Project {
public:
  Project() {
    (void)scratch_.write("src/api.cuh", read_file(source_path("tests/integration/attach/apps/api.cuh")).value());
  }

  void write(const std::string& name, std::string_view text) const { (void)scratch_.write("src/" + name, text); }
  [[nodiscard]] std::string operator/(const std::string& name) const { return scratch_ / name; }

  /// `kiln compile app.json -- COMPILER ARGUMENTS`
  [[nodiscard]] Ran launch(const std::string& compiler, const Words& arguments, const Words& own = {}) const {
    return run(Words{"kiln", "compile", "app.json"} + own + Words{"--", path_of(compiler)} + arguments, {},
               scratch_ / "src");
  }

  /// For sm_90 or gfx90a, unless the flags name a target. Gives the object.
  [[nodiscard]] std::string compile(const std::string& compiler, const std::string& source, Words flags = {}) const {
    const bool is_nvcc = compiler.starts_with("nvcc");
    if (!has(join(flags, " "), "arch=") && (is_nvcc || compiler == "hipcc"))
      flags.emplace_back(is_nvcc ? "-arch=sm_90" : "--offload-arch=gfx90a");
    const std::string object = *this / (source + ".o");
    const Ran ran = launch(compiler, flags + Words{is_nvcc ? "-Xcompiler=-fPIC" : "-fPIC", "-c", source, "-o", object});
    EXPECT_EQ(ran.code, 0) << ran.err;
    EXPECT_EQ(ran.err, "");
    return object;
  }

  /// With the stand-in runtime.
  void link(const Words& inputs, const std::string& output = "app") const {
    const Ran ran = launch("g++", inputs + stand_in_flags() + Words{"-o", *this / output});
    EXPECT_EQ(ran.code, 0) << ran.err;
  }

  void remove_sources() const { std::filesystem::remove_all(scratch_ / "src"); }

  /// Runs a command beside what is built, with `values` under "set" in site.json.
  [[nodiscard]] Ran with(const std::string& values, const Words& command, Variables variables = {}) const {
    (void)scratch_.write("site.json", R"({"set": {)" + values + "}}");
    variables.insert({"KILN_CACHE_DIR", scratch_ / "cache"});
    return run(command, variables, scratch_.path());
  }

private:
  Scratch scratch_;
};

} // namespace kiln::testing
