#pragma once

#include "tests/support/support.hpp"

namespace kiln::testing {

/// A checkout with cheap kernels `k0`, `k1`..., each in its own source. Kernel i writes `answer(i, scale, step)`,
/// where `scale` is a constant and `step` comes from `include/step.h`.
class Project {
public:
  explicit Project(int kernels = 1);

  [[nodiscard]] static int answer(int kernel, int scale = 1, int step = 1) { return (1000 * kernel) + (scale * step); }
  [[nodiscard]] static std::string step_header(int step);

  /// `members` are put first in its top-level object, and end in a comma.
  void write_defaults(const std::string& members = "") const;
  [[nodiscard]] std::filesystem::path defaults() const { return files / "app.json"; }
  [[nodiscard]] Settings settings(const std::string& target, int scale = 1) const;

  Scratch files;

private:
  int kernels_;
};

/// What a kernel of a Project writes when it runs on the CPU back end.
[[nodiscard]] int answer_of(const Module& module, const Device& device, const std::string& kernel);
[[nodiscard]] int answer_of(const Image& image, const std::string& kernel = "k0");

/// The kernels that were not found in a cache or a bundle.
[[nodiscard]] std::vector<std::string> compiled_in(const Image& image);
/// A digest of its binaries.
[[nodiscard]] std::string code_of(const Image& image);

} // namespace kiln::testing
