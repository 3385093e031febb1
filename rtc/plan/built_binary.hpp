#pragma once

#include "rtc/plan/plan.hpp"
#include "rtc/toolchain/products.hpp"

#include <algorithm>
#include <chrono>

namespace kiln::rtc {

/// One run of a compiler, a linker or an assembler.
struct CompilerRun {
  std::string step{};   ///< "precompile", "front end", "inspect", "link" or "assemble"
  std::string reason{}; ///< Empty for a run that every such binary takes.
  std::chrono::steady_clock::duration time{};
};

/// A finished binary, on its way into an image.
struct BuiltBinary {
  std::vector<const Unit*> units{}; ///< Those whose kernels it holds, in order. Only a link has several.
  CacheKey key{};
  Binary binary{};
  bool cached = false;
  std::vector<std::string> signatures{};        ///< If they were read along with the binary.
  std::optional<std::pair<CacheKey, Ir>> ptx{}; ///< What it is assembled from, if it has late bounds.
  std::vector<CompilerRun> runs{};              ///< That this build made for it.
  EntryId entry{};
  EntryId ptx_entry{};
};

/// What was discovered for this unit's source.
[[nodiscard]] inline const source::Discovered& discovered_for(const Unit& unit, const Provenance& provenance) {
  static const source::Discovered nothing;
  const auto found = std::ranges::find(provenance.discovered, unit.source().path, &source::Discovered::source);
  return found == provenance.discovered.end() ? nothing : *found;
}

} // namespace kiln::rtc
