#pragma once

#include "tests/integration/conformance/kernels/types.hpp"
#include "tests/support/support.hpp"

// The parameter of each suite is a target. A GPU's is replaced by that of its back end's first device, if any.
namespace kiln::testing {

[[nodiscard]] std::filesystem::path conformance_defaults();

/// Needs only the compiler.
class Compiled : public ::testing::TestWithParam<const char*> {
protected:
  void SetUp() override;
  [[nodiscard]] static Backend backend() { return Target(GetParam()).backend(); }
  [[nodiscard]] static const Image& image();
};

/// Needs the device too. Each test has a module of its own.
class Running : public Compiled {
protected:
  void SetUp() override;
  [[nodiscard]] static const Device& device();
  [[nodiscard]] const Module& module() const { return *module_; }

  /// What a kernel on one block writes through its first parameter.
  template <class T, class... Rest>
  static T result_of(const Kernel<void(T*, Rest...)>& kernel, std::type_identity_t<Rest>... rest) {
    const Buffer<T> out(device(), 1);
    kernel.launch(blocks(1), {}, out, rest...);
    return out.download().front();
  }

  /// Launches `reverse` on so many bytes of dynamic shared memory, and checks what it did.
  void expect_reversal(std::size_t bytes, const Grid& grid) const;

private:
  std::optional<Module> module_;
};

/// What `fill` writes.
[[nodiscard]] std::vector<int> filled(int count, int factor = 3, int offset = 0);
/// What `churn` writes.
[[nodiscard]] unsigned churned(int rounds, int factor = 3);
/// Tens of milliseconds on a GPU.
constexpr int long_churn = 3'000'000;

} // namespace kiln::testing
