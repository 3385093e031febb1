#pragma once

#include "rtc/cache/file_header.hpp"
#include "rtc/plan/cache_key.hpp"
#include "rtc/toolchain/products.hpp"

// The bytes of a bundle, as docs/cache.md describes them. Every later release reads them: keys may be added to the
// two JSON sections, and any other change needs a new format number and a reader for this one.
namespace kiln::rtc::cache {

inline constexpr FileHeader bundle_header{"KILNBNDL", 1};

/// What a binary was made from.
struct Origin {
  std::string program{};
  std::string target{};
  std::vector<std::string> kernels{};
  std::vector<KeyField> fields{};
};

struct Payload {
  Binary binary{};                      ///< Or the PTX for late bounds.
  std::vector<std::string> processor{}; ///< What the host must have; empty for a GPU's code.
};

/// A bundle holds the PTX for late bounds as it would a binary.
[[nodiscard]] Binary stored_form(const Ir& ptx);
[[nodiscard]] Ir from_stored_form(Binary ptx);

/// One binary's sections, as views. Only those of the binaries that are asked for are ever parsed.
struct BundleRecord {
  std::string_view digest;
  std::string_view origin_json;
  std::string_view output_json;
  std::string_view code;

  /// Both throw InputError that names `bundle`.
  [[nodiscard]] Origin origin(const std::string& bundle) const;
  [[nodiscard]] Payload payload(const std::string& bundle) const;
};

[[nodiscard]] std::string encode_record(const Digest& digest, const Origin& origin, const Payload& payload);
/// Sorts the records and keeps one for each digest, so their order and number of copies do not show.
[[nodiscard]] std::string encode_bundle(std::vector<std::string> records);
/// Throws InputError that names `bundle`.
[[nodiscard]] std::vector<BundleRecord> decode_bundle(std::string_view bytes, const std::string& bundle);

} // namespace kiln::rtc::cache
