#include "rtc/tune/reached_memory.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace kiln::tuning {
namespace {

constexpr std::size_t largest_part = std::size_t{16} << 20U;

/// Gives `take` the device's memory in parts, after the stream's earlier work.
void download(rtc::Driver& driver, std::span<const char> memory, void* stream, const auto& take) {
  std::string part;
  for (std::size_t at = 0; at < memory.size(); at += largest_part) {
    part.resize(std::min(largest_part, memory.size() - at));
    driver.copy_and_wait(part.data(), memory.data() + at, part.size(), stream);
    take(part);
  }
}

} // namespace

std::shared_ptr<char> device_memory(rtc::Driver& driver, std::size_t bytes) {
  return {static_cast<char*>(driver.allocate(bytes)), [&driver](char* memory) { driver.release(memory); }};
}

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

void ReachedMemory::add_pointers_in(std::string_view bytes, const AddressSpace& mapped) {
  // Addresses lie between these, which spares the driver most numbers.
  const std::uint64_t lowest = std::uint64_t{1} << (driver_.info().target.starts_with("cpu") ? 16U : 32U);
  constexpr std::uint64_t highest = std::uint64_t{1} << 48U;
  // Pairs of small integers look like low addresses, and repeat.
  std::array<std::uint64_t, 1021> misses{};
  for (std::size_t at = 0; at + sizeof(void*) <= bytes.size(); at += sizeof(void*)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, sizeof word);
    const auto* address = reinterpret_cast<const void*>(word);
    if (word < lowest || word >= highest || !mapped.may_hold(address) || is_writable(address)) continue;
    std::uint64_t& miss = misses[word % misses.size()];
    if (miss == word) continue;
    if (const std::span<char> whole = driver_.allocation_at(address); !whole.empty())
      add_whole(whole, true);
    else
      miss = word;
  }
}

Digest ReachedMemory::digest_of(const char* start, std::size_t size, void* stream) const {
  Digest digest;
  download(driver_, {start, size}, stream, [&](std::string_view part) { digest = digest.then(part); });
  return digest;
}

std::shared_ptr<char> ReachedMemory::room_on_device(std::size_t bytes) try {
  constexpr std::size_t left_for_kernels = std::size_t{1} << 30U;
  if (!may_use_device_ || driver_.free_bytes() < bytes + left_for_kernels) return nullptr;
  return device_memory(driver_, bytes);
} catch (const DeviceError&) {
  return nullptr;
}

std::shared_ptr<char> ReachedMemory::room_on_host(std::size_t bytes) {
  const auto all = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  host_bytes_ += bytes;
  if (host_bytes_ > all / 2)
    throw Error(fmt::format("the kernels can reach {} MiB or more, and a copy of that would take over half of the "
                            "host's memory",
                            host_bytes_ >> 20U));
  return {new char[bytes], std::default_delete<char[]>()};
}

void ReachedMemory::save(void* stream) {
  if (unsaved_.empty()) return;
  AddressSpace mapped = AddressSpace::of_this_process();
  while (!unsaved_.empty()) {
    const auto own = allocations_.find(unsaved_.back());
    unsaved_.pop_back();
    if (own == allocations_.end() || own->second.saved) continue;
    const auto& [start, allocation] = *own;
    if (!mapped.may_hold(start)) mapped = AddressSpace::unknown();
    std::shared_ptr<char> copy = room_on_device(allocation.size);
    const bool is_on_host = copy == nullptr;
    if (is_on_host) copy = room_on_host(allocation.size);
    driver_.copy_and_wait(copy.get(), start, allocation.size, stream);
    const auto follow = [&](std::string_view bytes) { add_pointers_in(bytes, mapped); };
    if (is_on_host)
      follow({copy.get(), allocation.size});
    else
      download(driver_, {start, allocation.size}, stream, follow);
    own->second.saved = std::move(copy);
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
      driver_.copy_and_wait(start, allocation.saved.get(), allocation.size, nullptr);
}

void ReachedMemory::restore(char* start) const {
  const Allocation& own = allocations_.at(start);
  driver_.copy(start, own.saved.get(), own.size, nullptr);
}

std::vector<std::span<char>> ReachedMemory::allocations() const {
  std::vector<std::span<char>> all;
  all.reserve(allocations_.size());
  for (const auto& [start, allocation] : allocations_) all.emplace_back(start, allocation.size);
  return all;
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
