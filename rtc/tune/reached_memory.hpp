#pragma once

#include "rtc/toolchain/driver.hpp"
#include "src/support/digest.hpp"

#include <map>

namespace kiln::tuning {

/// The allocations that kernels can reach, each with what it held when it was first reached. The copies are on the
/// host.
class ReachedMemory {
public:
  explicit ReachedMemory(rtc::Driver& driver) : driver_(driver) {}

  /// Whether the address lies in an allocation.
  bool add(const void* address, bool is_writable);
  /// Takes each aligned word that points into an allocation for a pointer to it.
  void add_pointers_in(std::string_view bytes);
  /// Saves those that are new, after the stream's earlier work, and adds what they point to.
  void save(void* stream);
  void forget_freed();
  /// Gives the writable ones what was saved.
  void restore() const;
  /// Whether it has each of the other's that is writable, as writable.
  [[nodiscard]] bool has_all_writable(const ReachedMemory& other) const;
  /// Of the writable ones as they are now, by address.
  [[nodiscard]] std::map<const char*, Digest> digests() const;

private:
  struct Allocation {
    std::size_t size = 0;
    bool is_writable = false;
    std::optional<std::string> saved{};
  };

  [[nodiscard]] std::string read(const char* start, std::size_t size, void* stream) const;

  rtc::Driver& driver_;
  std::map<char*, Allocation, std::greater<>> allocations_;
};

} // namespace kiln::tuning
