#pragma once

#include "tests/support/support.hpp"

namespace kiln::testing {

struct Host {
  const char* name;
  int warp_size;
  bool clang;
};

/// The kernels of kernels/cpu.json, compiled once for each host. Most check their own results with assert().
class CpuKernels : public ::testing::TestWithParam<Host> {
protected:
  void SetUp() override;

  /// Runs a kernel that takes no arguments, or one `int*`.
  void run(std::string_view kernel, const Grid& grid = blocks(1)) const;
  [[nodiscard]] std::vector<int> run(std::string_view kernel, const Grid& grid, std::vector<int> values) const;
  [[nodiscard]] Diagnostic failure_of(std::string_view kernel) const;

  [[nodiscard]] const Device& device() const { return *device_; }
  [[nodiscard]] const Module& module() const { return *module_; }

private:
  std::optional<Device> device_;
  std::optional<Module> module_;
};

/// The clang++ in PATH; empty if there is none.
[[nodiscard]] std::filesystem::path find_clang();

/// Compiles `source`, whose kernel `k` has 64 threads, for `cpu` and with no cache. `more` adds to its entry.
[[nodiscard]] Image compile_text(std::string_view source, const std::string& more = "");

/// The line of a file in kernels/ that holds `text`.
[[nodiscard]] int line_of(const std::string& file, std::string_view text);

} // namespace kiln::testing
