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

  /// Gives the start of the allocation that the address lies in or ends; null if there is none.
  const char* add(const void* address, bool is_writable);
  /// Takes each aligned word that points into an allocation for a pointer to it.
  void add_pointers_in(std::string_view bytes);
  /// Saves those that are new, after the stream's earlier work, and adds what they point to.
  void save(void* stream);
  void forget_freed();
  /// Whether one that kernels could write has been freed since it was reached.
  [[nodiscard]] bool has_lost_output() const { return has_lost_output_; }
  [[nodiscard]] bool is_writable(const void* address) const;
  /// Gives the writable ones what was saved.
  void restore() const;
  /// Whether it has each of the other's that is writable, as writable.
  [[nodiscard]] bool has_all_writable(const ReachedMemory& other) const;
  /// Of the writable ones as they are now, by address.
  [[nodiscard]] std::map<const char*, Digest> digests() const;

  [[nodiscard]] Digest digest_of(const char* start, std::size_t size, void* stream) const;

private:
  struct Allocation {
    std::size_t size = 0;
    bool is_writable = false;
    std::optional<std::string> saved{};
  };
  using Allocations = std::map<char*, Allocation, std::greater<>>;

  /// The end if there is none.
  [[nodiscard]] Allocations::const_iterator find(const void* address) const;
  void add_whole(std::span<char> whole, bool is_writable);

  rtc::Driver& driver_;
  Allocations allocations_;
  std::vector<char*> unsaved_;
  bool has_lost_output_ = false;
};

} // namespace kiln::tuning
