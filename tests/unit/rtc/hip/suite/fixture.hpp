#pragma once

#include "tests/support/support.hpp"

namespace kiln::testing {

/// Compiles one source, `k.cu`, with the real hiprtc.
class Hiprtc : public ::testing::Test {
protected:
  void SetUp() override { KILN_NEEDS_COMPILER(Backend::hip); }

  /// `kernels` maps names to more of each one's JSON, and `program` is more of the program's, ending in a comma.
  /// Threads are 256 unless that says otherwise. The source's first line is line 1, and may use `P::NAME`.
  [[nodiscard]] Settings settings(const std::string& source, const std::map<std::string, std::string>& kernels,
                                  const std::string& target = "gfx90a", const std::string& program = "") const {
    scratch.write("k.cu", "#include <p/params.hpp>\nnamespace P = p::params;\n#line 1\n" + source);
    std::string json = R"({"name": "p", )" + program + R"( "kernels": {)";
    for (const auto& [name, more] : kernels) {
      const char* threads = more.find("\"threads\"") == std::string::npos ? R"(, "threads": 256)" : "";
      json += "\"" + name + R"(": {"source": "k.cu")" + threads + (more.empty() ? "" : ", ") + more + "},";
    }
    json.back() = '}';
    return {Program::from_text(json + "}", scratch / "p.json"), Target(target)};
  }

  static constexpr const char* empty_kernel = "__global__ void KILN_BOUNDS(P::k) k(int) {}";

  Scratch scratch;
};

} // namespace kiln::testing
