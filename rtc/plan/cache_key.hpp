#pragma once

#include "src/support/digest.hpp"

#include <string>
#include <vector>

namespace kiln::rtc {

/// One thing that shapes a binary, in words that can explain a miss.
struct KeyField {
  std::string name{};  ///< "target", "options", "value unroll", "file ../kernels/common.h"
  std::string value{}; ///< The value itself, or a digest of a long one.
};

/// All that decides a binary but its toolchain. Nothing in it depends on where the checkout lies.
struct CacheKey {
  std::string label{}; ///< The same for every variant of one binary: program, target, source and kernels.
  std::vector<std::string> kernels{};
  /// The target, flags, values and the program's own files.
  std::vector<KeyField> fields{};
  /// Of the fields, so it holds from one kiln release to the next. Bundles match on it; binaries carry it.
  Digest digest{};
  /// Of the text that kiln adds: the wrapper, the built-in headers, and this build's way of compiling.
  Digest generated{};
  /// It includes a header that is neither the program's nor built in.
  bool reads_toolkit = false;
};

/// One version of a cache entry. A change to a system header gives the same name another content.
struct EntryId {
  std::string name{}; ///< Empty: there is no entry.
  Digest checksum{};
};

/// What a bundle files a binary under, and what the binary carries.
[[nodiscard]] Digest digest_of(const std::vector<KeyField>& fields);
/// The value of the field `target`.
[[nodiscard]] std::string target_of(const CacheKey& key);
[[nodiscard]] CacheKey with_target(CacheKey key, const std::string& target);

void fields(auto& io, KeyField& i) { io(i.name, i.value); }
void fields(auto& io, CacheKey& k) { io(k.label, k.kernels, k.fields, k.digest, k.generated, k.reads_toolkit); }
void fields(auto& io, EntryId& e) { io(e.name, e.checksum); }

} // namespace kiln::rtc
