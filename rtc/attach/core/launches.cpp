// Picks the kernel for each launch.

#include "rtc/attach/core/pairs.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <utility>

namespace kiln::rtc::attach {
namespace {

constexpr unsigned bucket_bits = 10;
std::array<std::atomic<Pair*>, 1U << bucket_bits> buckets;
std::array<std::atomic<const std::string*>, 2> no_gpu;

std::atomic<Pair*>& bucket_of(const void* kernel) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  return buckets[(reinterpret_cast<std::uintptr_t>(kernel) * golden_ratio) >> (64 - bucket_bits)];
}

const void* fall_back(Pair& pair, const std::string& cause) {
  if (!pair.kernel.has_warned.exchange(true))
    std::fputs((pair.kernel.warning + ", but " + cause + "; such launches run the kernel as it was built\n").c_str(),
               stderr);
  return pair.copy;
}

bool is_among(Dim block, const std::vector<unsigned>& extents) {
  for (std::size_t at = 0; at + 2 < extents.size(); at += 3)
    if (block.x == extents[at] && block.y == extents[at + 1] && block.z == extents[at + 2]) return true;
  return false;
}

/// More registers than it was built with may leave room for fewer blocks.
bool is_resident(const Runtime& runtime, const Pair& pair, int threads, std::uint64_t blocks,
                 std::size_t shared_bytes) {
  const int multiprocessor_count = runtime.vendor == Vendor::cuda ? 16 : 63;
  int device = 0;
  int multiprocessors = 0;
  int each = 0;
  return runtime.current_device(&device) == 0 &&
         runtime.device_attribute(&multiprocessors, multiprocessor_count, device) == 0 &&
         runtime.resident_blocks(&each, pair.site, threads, shared_bytes) == 0 &&
         blocks <= static_cast<std::uint64_t>(each) * multiprocessors;
}

} // namespace

void stop(int exit_code, const char* message) noexcept {
  std::fputs(message, stderr);
  std::fflush(nullptr);
  ::_exit(exit_code); // Its static objects may be half made.
}

void note_no_gpu(Vendor vendor, const std::string& message) {
  if (auto& note = no_gpu[static_cast<std::size_t>(vendor)]; note == nullptr) note = new std::string(message);
}

void add_pair(const Runtime& runtime, const void* site, const void* copy, Overridden& kernel) {
  auto* pair = new Pair{runtime.identity(), site, copy, kernel};
  while (!bucket_of(site).compare_exchange_weak(pair->next, pair)) {}
}

void add_handles(const Runtime& runtime, Pair& pair, const void* site, const void* copy) noexcept {
  if (find_pair(runtime, site) == nullptr) add_pair(runtime, site, copy, pair.kernel);
}

Pair* find_pair(const Runtime& runtime, const void* kernel) noexcept {
  for (Pair* pair = bucket_of(kernel); pair != nullptr; pair = pair->next)
    if (pair->site == kernel && pair->runtime == runtime.identity() && pair->kernel.is_registered) return pair;
  return nullptr;
}

const void* copy_in(const Pair& pair) noexcept { return pair.copy; }

bool fits(const Runtime& runtime, const Pair& pair, std::uint64_t threads) noexcept {
  if (pair.kernel.is_given_up || std::cmp_greater(threads, pair.kernel.may_fit)) return false;
  if (std::cmp_less_equal(threads, pair.kernel.fits)) return true;
  // The node's GPUs differ, so it depends on the current one.
  const std::size_t max_threads_per_block = runtime.vendor == Vendor::cuda ? 6 : 7;
  alignas(std::size_t) std::array<int, 256> attributes{};
  return runtime.kernel_attributes(attributes.data(), pair.site) == 0 &&
         std::cmp_less_equal(threads, attributes[max_threads_per_block]);
}

const void* choose(const Runtime& runtime, const void* kernel, Dim block, std::uint64_t together,
                   std::size_t shared_bytes) noexcept {
  if (const std::string* message = no_gpu[static_cast<std::size_t>(runtime.vendor)])
    if (int count = 0; runtime.count_devices(&count) == 0 && count > 0) stop(3, *message);
  Pair* pair = find_pair(runtime, kernel);
  if (pair == nullptr) return kernel;
  const Overridden& own = pair->kernel;
  if (std::cmp_greater(block.count(), own.takes) && std::cmp_less_equal(block.count(), own.took))
    stop(2, own.too_large);
  // The copy has that block baked in too.
  if (!own.block.empty() && !is_among(block, own.block) &&
      (std::cmp_equal(block.count(), own.old_threads) || !fits(runtime, *pair, block.count())))
    stop(2, own.stale);
  if (own.copy.empty()) return kernel;
  if (!fits(runtime, *pair, block.count()))
    return pair->kernel.has_warned
               ? pair->copy
               : fall_back(*pair, "a launch has " + std::to_string(block.count()) + " threads a block");
  if (together != 0 && !is_resident(runtime, *pair, static_cast<int>(block.count()), together, shared_bytes))
    return fall_back(*pair,
                     "that leaves no room for the " + std::to_string(together) + " blocks of a cooperative launch");
  return kernel;
}

const void* choose_for_node(const Runtime& runtime, void* node, const void* kernel, Dim grid, Dim block,
                            std::size_t shared_bytes) noexcept {
  alignas(std::size_t) std::array<int, 16> is_cooperative{};
  if (node != nullptr && find_pair(runtime, kernel) != nullptr)
    runtime.node_attribute(node, cooperative_attribute, is_cooperative.data());
  return choose(runtime, kernel, block, is_cooperative[0] != 0 ? grid.count() : 0, shared_bytes);
}

const void* choose_blindly(const Runtime& runtime, const void* kernel) noexcept {
  Pair* pair = find_pair(runtime, kernel);
  if (pair == nullptr || !pair->kernel.is_narrower) return kernel;
  // What the application sets through the handle reaches only the copy.
  pair->kernel.is_given_up = true;
  return fall_back(*pair, "the application takes a handle by which kiln cannot see whether a launch fits");
}

const void* site_of(const Runtime& runtime, const void* kernel) noexcept {
  const Pair* pair = find_pair(runtime, reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(kernel) - 1));
  return pair != nullptr && pair->copy == kernel ? pair->site : kernel;
}

} // namespace kiln::rtc::attach
