#include "rtc/tune/reached_memory.hpp"

#include <algorithm>
#include <cstring>

namespace kiln::tuning {

bool ReachedMemory::add(const void* address, bool is_writable) {
  auto own = allocations_.lower_bound(static_cast<const char*>(address));
  if (own == allocations_.end() || !std::less{}(address, own->first + own->second.size)) {
    const std::span<char> whole = driver_.allocation_at(address);
    if (whole.empty()) return false;
    own = allocations_.insert_or_assign(whole.data(), Allocation{whole.size()}).first;
  }
  own->second.is_writable = own->second.is_writable || is_writable;
  return true;
}

void ReachedMemory::add_pointers_in(std::string_view bytes) {
  // Asking a driver takes a microsecond, and a GPU's addresses lie between these. That spares it pairs of small
  // numbers.
  const std::uint64_t lowest = std::uint64_t{1} << (driver_.info().target.starts_with("cpu") ? 16U : 36U);
  constexpr std::uint64_t highest = std::uint64_t{1} << 48U;
  for (std::size_t at = 0; at + sizeof(void*) <= bytes.size(); at += sizeof(void*)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, sizeof word);
    if (word >= lowest && word < highest) add(reinterpret_cast<const void*>(word), true);
  }
}

std::string ReachedMemory::read(const char* start, std::size_t size, void* stream) const {
  std::string bytes(size, '\0');
  driver_.copy_and_wait(bytes.data(), start, size, stream);
  return bytes;
}

void ReachedMemory::save(void* stream) {
  const auto is_new = [](const auto& entry) { return !entry.second.saved; };
  for (bool has_new = true; has_new; has_new = std::ranges::any_of(allocations_, is_new))
    for (auto& [start, allocation] : allocations_)
      if (!allocation.saved) add_pointers_in(allocation.saved.emplace(read(start, allocation.size, stream)));
}

void ReachedMemory::forget_freed() {
  std::erase_if(allocations_, [&](const auto& entry) {
    const std::span<char> now = driver_.allocation_at(entry.first);
    return now.data() != entry.first || now.size() != entry.second.size;
  });
}

void ReachedMemory::restore() const {
  for (const auto& [start, allocation] : allocations_)
    if (allocation.is_writable && allocation.saved)
      driver_.copy_and_wait(start, allocation.saved->data(), allocation.size, nullptr);
}

bool ReachedMemory::has_all_writable(const ReachedMemory& other) const {
  return std::ranges::all_of(other.allocations_, [&](const auto& entry) {
    const auto own = allocations_.find(entry.first);
    return !entry.second.is_writable || (own != allocations_.end() && own->second.is_writable);
  });
}

std::map<const char*, Digest> ReachedMemory::digests() const {
  std::map<const char*, Digest> all;
  for (const auto& [start, allocation] : allocations_)
    if (allocation.is_writable) all[start] = Digest::of(read(start, allocation.size, nullptr));
  return all;
}

} // namespace kiln::tuning
