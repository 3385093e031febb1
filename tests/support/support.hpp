#pragma once

#include "src/support/publish.hpp"

#include <kiln/kiln.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

// Every test process has a cache folder of its own in KILN_CACHE_DIR.
namespace kiln::testing {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

/// A folder for one test's files.
class Scratch {
public:
  /// Gives the file's path.
  std::filesystem::path write(const std::string& name, std::string_view text) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] std::filesystem::path operator/(const std::string& name) const { return folder_.path() / name; }
  [[nodiscard]] const std::filesystem::path& path() const { return folder_.path(); }

private:
  TemporaryDirectory folder_;
};

/// Sets a variable, or unsets it for null, until the end of the scope.
class ScopedVariable {
public:
  ScopedVariable(const char* name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

private:
  const char* name_;
  std::optional<std::string> before_;
};

struct Ran {
  int code = 0; ///< 128 + N for signal N.
  std::string out{};
  std::string err{};
};

/// Runs a program from the build's bin folder, from PATH or by its path, with this environment plus `variables`.
[[nodiscard]] Ran run(std::vector<std::string> arguments, const std::map<std::string, std::string>& variables = {},
                      const std::filesystem::path& directory = {});
/// Empty if it is neither in the build's bin folder nor in PATH.
[[nodiscard]] std::filesystem::path find_program(const std::string& name);

[[nodiscard]] std::filesystem::path bin_folder();
/// A path in the checkout.
[[nodiscard]] std::filesystem::path source_path(const std::string& relative);

/// The E that `action` throws.
template <class E, class Action> E thrown(Action&& action) {
  try {
    (void)std::forward<Action>(action)();
  } catch (const E& error) {
    return error;
  }
  ADD_FAILURE() << "nothing was thrown";
  return E("nothing was thrown");
}

/// Why this machine cannot; empty if it can. In CI a missing compiler also fails the test.
[[nodiscard]] std::string why_no_compiler(Backend backend);
[[nodiscard]] std::string why_no_full_compiler(Backend backend);
[[nodiscard]] std::string why_no_device(Backend backend);

} // namespace kiln::testing

#define KILN_SKIP_IF(reason)                                                                                           \
  if (const std::string kiln_reason = (reason); !kiln_reason.empty()) GTEST_SKIP() << kiln_reason
#define KILN_NEEDS_COMPILER(backend) KILN_SKIP_IF(::kiln::testing::why_no_compiler(backend))
#define KILN_NEEDS_FULL_COMPILER(backend) KILN_SKIP_IF(::kiln::testing::why_no_full_compiler(backend))
#define KILN_NEEDS_DEVICE(backend) KILN_SKIP_IF(::kiln::testing::why_no_device(backend))
