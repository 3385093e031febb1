#include "core/digest.hpp"

#include <cstdint>
#include <iomanip>
#include <sstream>

namespace tracker {

std::string digest_of_bytes(std::span<const std::byte> bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::byte byte : bytes) hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
  return (std::ostringstream() << std::hex << std::setfill('0') << std::setw(16) << hash).str();
}

} // namespace tracker
