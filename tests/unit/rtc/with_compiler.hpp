#pragma once

#include "tests/unit/rtc/project.hpp"

#include <kiln/bundle.hpp>
#include <kiln/selftest.hpp>

#include <bit>
#include <thread>

namespace kiln::testing {

/// A target and a value of `compiler`, as "sm_90 full".
class WithCompiler : public ::testing::TestWithParam<std::string> {
protected:
  void SetUp() override {
    KILN_NEEDS_COMPILER(backend());
    if (is_full()) KILN_NEEDS_FULL_COMPILER(backend());
  }
  static std::string target() { return GetParam().substr(0, GetParam().find(' ')); }
  static Backend backend() { return Target(target()).backend(); }
  static bool is_full() { return GetParam().ends_with("full"); }
  /// The first members of a defaults file.
  static std::string keys() {
    return std::string(R"("defines": true, "compiler": ")") + (is_full() ? "full" : "rtc") + "\",\n";
  }
};

inline std::string test_name(const ::testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace(name, ' ', '_');
  return name;
}

class FullCompiler : public WithCompiler {
protected:
  static const char* variable() { return backend() == Backend::cuda ? "KILN_NVCC" : "KILN_HIPCC"; }
  static std::string runtime() {
    return backend() == Backend::cuda ? "#include <cuda_runtime.h>\n" : "#include <hip/hip_runtime.h>\n";
  }
};
class AnyCompiler : public WithCompiler {};

/// Runs kernels.
class AnyDevice : public WithCompiler {
protected:
  void SetUp() override {
    KILN_NEEDS_DEVICE(backend());
    WithCompiler::SetUp();
  }
  static Device device() { return backend() == Backend::cpu ? Device::cpu() : Device::gpu(); }
  static Module load(const Project& project) { return device().load(project.build(device().target().name())); }
  /// What a kernel that takes `int*` leaves in the first element.
  static int result_of(const Module& module, const std::string& kernel) {
    const Buffer out(device(), std::vector<int>(1));
    module.kernel<void(int*)>(kernel).launch(blocks(1), {}, out);
    return out.download().front();
  }
};

/// Whether a float's bits are in the first binary, as an instruction's operand.
inline bool holds(const Image& image, float value) {
  const auto bytes = std::bit_cast<std::array<char, 4>>(value);
  return image.binaries().front().code.find(std::string_view(bytes.data(), bytes.size())) != std::string::npos;
}

/// The cache stores nothing that depends on an outside file which changed a moment before the compile.
inline void let_files_settle() { std::this_thread::sleep_for(std::chrono::milliseconds(2100)); }

inline std::string write_script(const Scratch& folder, const std::string& name, const std::string& body) {
  const std::filesystem::path path = folder.write(name, "#!/bin/sh\n" + body + "\n");
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  return path;
}

} // namespace kiln::testing
