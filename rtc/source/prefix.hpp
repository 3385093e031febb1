#pragma once

#include "rtc/source/writer.hpp"

#include <span>

// Most sources begin with the same includes, which a compiler can parse once, as a precompiled header. Such a prefix
// is the start of the very text that the compiler would get anyway, so it changes no meaning.
namespace kiln::rtc {

/// nvcc has no precompiled headers, and an object's private names come from its own source's name.
[[nodiscard]] bool can_have_prefix(const Unit& unit);

/// Those before the source's first code: each on its own, or a whole conditional.
[[nodiscard]] std::vector<std::span<const source::Directive>> leading_directives(const Unit& unit);

/// What a compiler calls the lines of a source that are in its prefix.
inline constexpr std::string_view prefix_place = "<kiln>/prefix";

/// A place where a prefix may end.
struct PrefixEnd {
  Digest id{};               ///< Of all in the source set that decides it.
  std::size_t weight = 0;    ///< What parsing up to there costs, in bytes of source.
  bool holds_values = false; ///< It reads the wrapper or the constants' macros.
  std::size_t cut = 0;
  std::string text{};
  std::set<std::string> headers{}; ///< All of the source set's that it may read.
};

/// In order.
[[nodiscard]] std::vector<PrefixEnd> prefix_ends(const Unit& unit, const WrittenSource& written);

/// Gives what to precompile, and leaves in `source` what follows it.
[[nodiscard]] SourceSet take_prefix(const Unit& unit, const PrefixEnd& end, SourceSet& source);

} // namespace kiln::rtc
