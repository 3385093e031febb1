#include "rtc/tune/reached_memory.hpp"

#include <algorithm>
#include <cstring>

namespace kiln::tuning {

ReachedMemory::Allocations::const_iterator ReachedMemory::find(const void* address) const {
  const auto below = allocations_.lower_bound(static_cast<const char*>(address));
  return below != allocations_.end() && std::less{}(address, below->first + below->second.size) ? below
                                                                                                : allocations_.end();
}

bool ReachedMemory::is_writable(const void* address) const {
  const auto own = find(address);
  return own != allocations_.end() && own->second.is_writable;
}

void ReachedMemory::add_whole(std::span<char> whole, bool is_writable) {
  Allocation& own = allocations_[whole.data()];
  if (own.size != whole.size()) {
    has_lost_output_ = has_lost_output_ || own.is_writable;
    own = {whole.size()};
    unsaved_.push_back(whole.data());
  }
  own.is_writable = own.is_writable || is_writable;
}

const char* ReachedMemory::add(const void* address, bool is_writable) {
  std::span<char> whole = driver_.allocation_at(address);
  if (whole.empty()) whole = driver_.allocation_at(static_cast<const char*>(address) - 1);
  if (!whole.empty()) add_whole(whole, is_writable);
  return whole.data();
}

void ReachedMemory::add_pointers_in(std::string_view bytes) {
  // Addresses lie between these, which spares the driver most numbers.
  const std::uint64_t lowest = std::uint64_t{1} << (driver_.info().target.starts_with("cpu") ? 16U : 32U);
  constexpr std::uint64_t highest = std::uint64_t{1} << 48U;
  for (std::size_t at = 0; at + sizeof(void*) <= bytes.size(); at += sizeof(void*)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, sizeof word);
    const auto* address = reinterpret_cast<const void*>(word);
    if (word < lowest || word >= highest || is_writable(address)) continue;
    if (const std::span<char> whole = driver_.allocation_at(address); !whole.empty()) add_whole(whole, true);
  }
}

Digest ReachedMemory::digest_of(const char* start, std::size_t size, void* stream) const {
  constexpr std::size_t most = std::size_t{16} << 20U;
  Digest digest;
  std::string part;
  for (std::size_t at = 0; at < size; at += most) {
    part.resize(std::min(most, size - at));
    driver_.copy_and_wait(part.data(), start + at, part.size(), stream);
    digest = digest.then(part);
  }
  return digest;
}

void ReachedMemory::save(void* stream) {
  while (!unsaved_.empty()) {
    const auto own = allocations_.find(unsaved_.back());
    unsaved_.pop_back();
    if (own == allocations_.end() || own->second.saved) continue;
    std::string bytes(own->second.size, '\0');
    driver_.copy_and_wait(bytes.data(), own->first, bytes.size(), stream);
    add_pointers_in(bytes);
    own->second.saved = std::move(bytes);
  }
}

void ReachedMemory::forget_freed() {
  std::erase_if(allocations_, [&](const auto& entry) {
    const std::span<char> now = driver_.allocation_at(entry.first);
    const bool is_freed = now.data() != entry.first || now.size() != entry.second.size;
    has_lost_output_ = has_lost_output_ || (is_freed && entry.second.is_writable);
    return is_freed;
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
    if (allocation.is_writable) all[start] = digest_of(start, allocation.size, nullptr);
  return all;
}

} // namespace kiln::tuning
