#pragma once

#include "rtc/selftest/report/formats.hpp"
#include "tests/support/support.hpp"

#include <kiln/selftest.hpp>

namespace kiln::selftest {

using namespace kiln::testing;
using ::testing::Contains;
using ::testing::EndsWith;
using ::testing::Field;
using ::testing::UnorderedElementsAre;

/// A program named `demo` in a folder of its own: `demo.json` and `k.cu`.
class Project : public Scratch {
public:
  /// `members` are those of the defaults file but its name. `source` starts on line 2, after the wrapper's include.
  Project(const std::string& members, const std::string& source) {
    define(members);
    code(source);
  }

  void define(const std::string& members) const { write("demo.json", R"({"name": "demo", )" + members + "}"); }
  void code(const std::string& source) const { write("k.cu", "#include <demo/params.hpp>\n" + source); }

  [[nodiscard]] Program program() const { return Program::from_file(path() / "demo.json"); }

  [[nodiscard]] Report check(const std::vector<std::string>& targets, Options options = {.probe = false}) const {
    for (const std::string& target : targets) options.targets.emplace_back(target);
    return selftest::run(program(), options);
  }

  /// `kiln selftest demo.json ...` in the folder.
  [[nodiscard]] Ran command(std::vector<std::string> flags,
                            const std::map<std::string, std::string>& variables = {}) const {
    flags.insert(flags.begin(), {"kiln", "selftest", "demo.json"});
    return testing::run(std::move(flags), variables, path());
  }
};

inline void PrintTo(const Finding& finding, std::ostream* out) {
  *out << finding.where.text() << " [" << finding.rule << "] " << details_of(finding);
}

inline auto is_finding(const std::string& rule, Level level, const std::string& words = "") {
  return AllOf(Field(&Finding::rule, rule), Field(&Finding::level, level), Field(&Finding::message, HasSubstr(words)));
}

inline auto is_at(const std::string& file, int line) {
  return Field(&Finding::where, AllOf(Field(&Location::file, EndsWith(file)), Field(&Location::line, line)));
}

inline auto has_note(const std::string& words) {
  return Field(&Finding::notes, Contains(Field(&Note::message, HasSubstr(words))));
}

inline const KernelResult& row_of(const Report& report, const std::string& kernel, std::size_t target = 0) {
  for (const KernelResult& row : report.targets.at(target).kernels)
    if (row.name == kernel) return row;
  throw std::out_of_range("the report has no kernel " + kernel);
}

/// One GPU of each vendor.
class OnEachVendor : public ::testing::TestWithParam<std::string> {
protected:
  void SetUp() override { KILN_NEEDS_COMPILER(Target(GetParam()).backend()); }
};

inline std::string name_of_target(const ::testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::erase(name, ':');
  return name;
}

} // namespace kiln::selftest
