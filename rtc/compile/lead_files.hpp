#pragma once

#include "src/params/resolved.hpp"
#include "src/source/scan.hpp"
#include "src/support/digest.hpp"

#include <map>
#include <mutex>
#include <set>

namespace kiln::rtc {

/// What a walk to the end of a job's lead has to know of one of its files.
struct LeadFile {
  Digest digest{};
  std::vector<source::Directive> leading{}; ///< The directives before its first code.
  std::size_t code_begins = 0;              ///< Its size if it has none.
  std::set<std::string> headers{};          ///< That any directive includes.
  std::set<std::string> asked_for{};        ///< By `__has_include`.
  /// For an include guard: the index of its `#ifndef` in `leading`, and its `#endif`.
  std::optional<std::pair<std::size_t, source::Directive>> guard{};
  std::optional<std::size_t> once{}; ///< The index of its `#pragma once`.
  bool hides_once = false;           ///< It may have one elsewhere, or under a condition.
  bool names_the_wrapper = false;    ///< Its namespace.
  bool names_a_macro = false;
};

/// Reads each text once for all jobs of a build. Thread-safe.
class LeadFiles {
public:
  explicit LeadFiles(const params::Resolved& resolved);

  [[nodiscard]] const LeadFile& of(std::string_view text);
  /// Every macro that `"defines": true` gives any kernel.
  [[nodiscard]] const std::set<std::string>& macros() const { return macros_; }
  [[nodiscard]] bool names_a_macro(std::string_view code) const { return !macro_names_.find_in(code).empty(); }

private:
  [[nodiscard]] LeadFile read(std::string_view text) const;

  std::set<std::string> macros_;
  source::NameSet macro_names_;
  std::mutex mutex_;
  std::map<Digest, LeadFile> files_;
};

} // namespace kiln::rtc
