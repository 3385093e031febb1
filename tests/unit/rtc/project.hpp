#pragma once

#include "tests/support/support.hpp"

#include <unistd.h>

namespace kiln::testing {

/// A program called `t` in a scratch folder, with a cache of its own.
class Project : public Scratch {
public:
  /// `members` are those of the defaults file, after its name.
  Project(const std::string& members, const std::map<std::string, std::string>& files) {
    write("p.json", "{\"name\": \"t\",\n" + members + "}");
    for (const auto& [name, text] : files) write(name, text);
  }

  [[nodiscard]] std::string defaults() const { return *this / "p.json"; }
  [[nodiscard]] Settings settings(std::string_view target = "sm_90") const {
    return {Program::from_file(defaults()), Target(target)};
  }
  [[nodiscard]] Image build(std::string_view target = "sm_90") const { return compile(settings(target)); }
  template <class E = CompileError> [[nodiscard]] E fault(std::string_view target = "sm_90") const {
    return thrown<E>([&] { return build(target); });
  }

private:
  ScopedVariable cache_{"KILN_CACHE_DIR", (path() / "cache").c_str()};
};

/// One kernel `k`, in k.cu.
inline const std::string one_kernel = R"("kernels": {"k": {"source": "k.cu", "threads": 64}})";

/// Keeps NVRTC busy for many seconds.
inline std::string slow_source() {
  std::string text = "#define S0 x = x * x + p[n++];\n";
  for (int level = 1; level <= 17; ++level) {
    const std::string lower = " S" + std::to_string(level - 1);
    text += "#define S" + std::to_string(level) + lower + lower + "\n";
  }
  return text + "__global__ void k(float* p, int n) { float x = 0; S17 *p = x; }\n";
}

/// The parent of a process that has not ended; 0 for any other.
inline int parent_of(const std::string& pid) {
  const std::string status = read_file("/proc/" + pid + "/stat").value_or("");
  const std::size_t state = status.rfind(") ");
  return state == std::string::npos || status[state + 2] == 'Z' ? 0 : std::stoi(status.substr(state + 4));
}

inline std::vector<int> children_of(int parent) {
  std::vector<int> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc"))
    if (const std::string pid = entry.path().filename(); pid[0] <= '9' && parent_of(pid) == parent)
      children.push_back(std::stoi(pid));
  return children;
}

class Nvrtc : public ::testing::Test {
protected:
  void SetUp() override { KILN_NEEDS_COMPILER(Backend::cuda); }
};

class EveryCompiler : public ::testing::TestWithParam<const char*> {
protected:
  void SetUp() override { KILN_NEEDS_COMPILER(Target(GetParam()).backend()); }
};

/// The parameter is a back end that has to run the kernel.
class EveryDevice : public ::testing::TestWithParam<Backend> {
protected:
  void SetUp() override { KILN_NEEDS_DEVICE(GetParam()); }
  static Device device() { return Device::for_target(find_devices(GetParam()).devices.front().target); }
};

} // namespace kiln::testing
