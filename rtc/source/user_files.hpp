#pragma once

#include "rtc/source/conditionals.hpp"
#include "rtc/toolchain/source_set.hpp"
#include "src/support/edits.hpp"

namespace kiln::rtc {

/// The headers that define and undefine the constants' macros.
inline constexpr std::string_view defines_header = "kiln_defines.h";
inline constexpr std::string_view undefines_header = "kiln_undefines.h";

/// What a source set calls one of the user's files.
[[nodiscard]] std::string name_for(const source::File* file);
[[nodiscard]] std::string line_directive(const std::string& path, int line = 1);

/// Rewrites the directives of the user's files. Those get flat, unique names, since NVRTC knows an in-memory header by
/// its spelling alone and two folders may each have a `common.h`.
class UserFiles {
public:
  /// The edits need further headers, which go into `headers`.
  UserFiles(const Unit& unit, bool has_macros, std::vector<SourceFile>& headers);

  [[nodiscard]] std::vector<Edit> edits_for(const source::File& file);
  /// Never in quotes, which would send the compiler to its working directory.
  [[nodiscard]] std::string operand(const source::File* from, const source::HeaderName& header) const;
  /// What the options' macros need before the source.
  [[nodiscard]] std::string opening() const;
  /// Adds what a compile has discovered, under the names that the compiler will look for.
  void add_discovered();

private:
  [[nodiscard]] std::string include_of(std::string text);
  [[nodiscard]] std::string define_aliases(std::string_view macro, std::string_view value) const;
  [[nodiscard]] std::string include_text(const source::File& file, int line, const source::HeaderName& header);
  [[nodiscard]] std::string rewrite_include(const source::File& file, const source::Directive& directive);
  [[nodiscard]] std::optional<std::string> rewrite_has_include(const source::File& file,
                                                               const source::Directive& directive) const;
  [[nodiscard]] std::optional<std::string> rewrite_macro(const source::File& file, const source::Directive& directive);
  [[nodiscard]] std::optional<std::string> rewrite(const source::File& file, const source::Directive& directive);
  [[nodiscard]] std::string error_if_hiding(std::string_view macro, std::string_view value,
                                            std::string_view what) const;

  const Unit& unit_;
  const source::Closure& closure_;
  const bool has_macros_;
  const std::vector<SuspectIf> suspects_;
  std::vector<SourceFile>& headers_;
  std::set<std::string> joined_lines_;
};

} // namespace kiln::rtc
