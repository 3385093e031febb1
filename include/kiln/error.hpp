#pragma once

#include <kiln/export.hpp>
#include <kiln/standard.hpp>

#include <stdexcept>
#include <string>
#include <vector>

namespace kiln {

/// A place in a file. Lines and columns count from 1; 0 and "" mean unknown.
struct KILN_API Location {
  std::string file{};
  int line = 0;
  int column = 0;

  /// "file:line:column", without the parts that are unknown.
  [[nodiscard]] std::string text() const;
  friend bool operator==(const Location&, const Location&) = default;
};

enum class Level { notice, warning, error };

struct Note {
  Location where{};
  std::string message{};
  friend bool operator==(const Note&, const Note&) = default;
};

/// One fault or notice, stated once however many kernels meet it.
struct KILN_API Diagnostic {
  Level level = Level::error;
  Location where{};
  std::string message{};
  std::string key{}; ///< The parameter or JSON key concerned.
  std::vector<std::string> kernels{};
  std::vector<Note> notes{};
  std::string log{}; ///< The compiler's own words.

  /// As a compiler would print it, notes included, with no final line end.
  [[nodiscard]] std::string text() const;
};

/// Receives notices and warnings. Calls never overlap, but may come from one of kiln's threads.
using NoticeHandler = std::function<void(const Diagnostic&)>;

/// The handler that applies unless the application gives its own.
KILN_API void print_to_standard_error(const Diagnostic& diagnostic);

class KILN_API Error : public std::runtime_error {
public:
  explicit Error(const std::string& message);
  explicit Error(Diagnostic diagnostic);
  explicit Error(std::vector<Diagnostic> diagnostics);

  /// Never empty. `what()` is their text.
  [[nodiscard]] const std::vector<Diagnostic>& diagnostics() const noexcept { return *diagnostics_; }
  [[nodiscard]] const Diagnostic& diagnostic() const noexcept { return diagnostics_->front(); }

private:
  std::shared_ptr<const std::vector<Diagnostic>> diagnostics_; // Shared, so that a copy cannot throw.
};

/// A bad file, value, name or argument; a violated assert; an impossible bound.
class KILN_API InputError : public Error {
public:
  using Error::Error;
};

/// A kernel did not compile, or its compiler died or ran out of time.
class KILN_API CompileError : public Error {
public:
  using Error::Error;
};

/// This machine lacks the compiler, worker, driver or device that was asked for.
class KILN_API UnavailableError : public Error {
public:
  using Error::Error;
};

/// A driver call or a kernel failed, or a binary is not the one that the settings describe.
class KILN_API DeviceError : public Error {
public:
  using Error::Error;
};

class KILN_API CancelledError : public Error {
public:
  using Error::Error;
};

/// The `kiln` command's exit code for an error: 2 bad input, 3 unavailable, otherwise 1.
[[nodiscard]] KILN_API int exit_code(const std::exception& error) noexcept;

} // namespace kiln
