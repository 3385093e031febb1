#pragma once

#include "rtc/toolchain/driver.hpp"
#include "rtc/tune/address_space.hpp"
#include "src/support/digest.hpp"

#include <map>

namespace kiln::tuning {

/// The driver must outlive it.
[[nodiscard]] std::shared_ptr<char> device_memory(rtc::Driver& driver, std::size_t bytes);

/// The allocations that kernels can reach, each with what it held when it was first reached.
class ReachedMemory {
public:
  /// The copies are on the host, unless it `may_use_device` and that has room.
  explicit ReachedMemory(rtc::Driver& driver, bool may_use_device = false)
      : driver_(driver), may_use_device_(may_use_device) {}

  /// Gives the start of the allocation that the address lies in or ends; null if there is none.
  const char* add(const void* address, bool is_writable);
  void add_whole(std::span<char> whole, bool is_writable);
  /// Takes each aligned word that points into an allocation for a pointer to it.
  void add_pointers_in(std::string_view bytes, const AddressSpace& mapped = AddressSpace::unknown());
  /// Saves those that are new, after the stream's earlier work, and adds what they point to. Throws Error if
  /// they would take more than half of the host's memory.
  void save(void* stream);
  void forget_freed();
  /// Whether one that kernels could write has been freed since it was reached.
  [[nodiscard]] bool has_lost_output() const { return has_lost_output_; }
  [[nodiscard]] bool is_writable(const void* address) const;
  /// Gives the writable ones what was saved.
  void restore() const;
  /// Likewise for the one that starts there. It is queued on the default stream.
  void restore(char* start) const;
  [[nodiscard]] std::vector<std::span<char>> allocations() const;
  /// Whether it has each of the other's that is writable, as writable.
  [[nodiscard]] bool has_all_writable(const ReachedMemory& other) const;
  /// Of the writable ones as they are now, by address.
  [[nodiscard]] std::map<const char*, Digest> digests() const;

  [[nodiscard]] Digest digest_of(const char* start, std::size_t size, void* stream) const;

private:
  struct Allocation {
    std::size_t size = 0;
    bool is_writable = false;
    std::shared_ptr<char> saved{};
  };
  using Allocations = std::map<char*, Allocation, std::greater<>>;

  /// The end if there is none.
  [[nodiscard]] Allocations::const_iterator find(const void* address) const;
  /// Null if the device has no room.
  [[nodiscard]] std::shared_ptr<char> room_on_device(std::size_t bytes);
  [[nodiscard]] std::shared_ptr<char> room_on_host(std::size_t bytes);

  rtc::Driver& driver_;
  bool may_use_device_;
  std::size_t host_bytes_ = 0;
  Allocations allocations_;
  std::vector<char*> unsaved_;
  bool has_lost_output_ = false;
};

} // namespace kiln::tuning
