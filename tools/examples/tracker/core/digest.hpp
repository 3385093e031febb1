#pragma once

#include <span>
#include <string>
#include <vector>

namespace tracker {

/// 64 bits of FNV-1a, in hex.
[[nodiscard]] std::string digest_of_bytes(std::span<const std::byte> bytes);
template <class T> [[nodiscard]] std::string digest(const std::vector<T>& values) {
  return digest_of_bytes(std::as_bytes(std::span(values)));
}

} // namespace tracker
