// Picks the kernel for each launch.

#include "rtc/attach/core/observer.hpp"
#include "rtc/attach/core/pairs.hpp"
#include "rtc/attach/core/values.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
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

bool has_bits(const void* argument, const params::BakedScalar& scalar) {
  const char* place = static_cast<const char*>(argument) + scalar.offset;
  // With a constant size, each is one instruction.
  switch (scalar.bytes) {
  case 1: return std::memcmp(place, &scalar.bits, 1) == 0;
  case 2: return std::memcmp(place, &scalar.bits, 2) == 0;
  case 4: return std::memcmp(place, &scalar.bits, 4) == 0;
  default: return std::memcmp(place, &scalar.bits, sizeof scalar.bits) == 0;
  }
}

bool serves(const params::Variant& variant, const Launch& launch) {
  const auto has_value = [&](const params::BakedScalar& scalar) {
    return launch.arguments != nullptr && has_bits(launch.arguments[scalar.parameter], scalar);
  };
  return variant.serves({launch.block.x, launch.block.y, launch.block.z}, {launch.grid.x, launch.grid.y, launch.grid.z},
                        launch.shared_bytes, has_value);
}

/// It asks the driver, which the runtime has opened for the stream, and which answers in less time.
bool may_be_capturing(void* stream) {
  static std::atomic<void*> ask = nullptr;
  if (ask == nullptr)
    if (void* driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) ask = ::dlsym(driver, "cuStreamIsCapturing");
  int status = 0;
  return ask == nullptr || reinterpret_cast<int (*)(void*, int*)>(ask.load())(stream, &status) != 0 || status != 0;
}

/// Null if none serves the launch.
const void* variant_for(const Pair& pair, const Launch& launch) {
  if (launch.is_cooperative || pair.kernel.is_exposed) return nullptr;
  for (const auto& [variant, index, capability] : pair.kernel.matches) {
    if (!serves(variant, launch) || (capability != 0 && capability != current_capability())) continue;
    // A graph's arguments can be changed where no hook sees it.
    if (launch.stream != nullptr && may_be_capturing(launch.stream)) break;
    return pair.variants[index];
  }
  return nullptr;
}

/// Stops the application at a launch that no version of the kernel is right for.
Pair* pair_for(const Runtime& runtime, const void* kernel, Dim block) {
  if (const std::string* message = no_gpu[static_cast<std::size_t>(runtime.vendor)])
    if (int count = 0; runtime.count_devices(&count) == 0 && count > 0) stop(3, *message);
  Pair* pair = find_pair(runtime, kernel);
  if (pair == nullptr) return nullptr;
  const Overridden& own = pair->kernel;
  if (std::cmp_greater(block.count(), own.takes) && std::cmp_less_equal(block.count(), own.took))
    stop(2, own.too_large);
  // The copy has that block baked in too.
  if (!own.block.empty() && !is_among(block, own.block) &&
      (std::cmp_equal(block.count(), own.old_threads) || !fits(runtime, *pair, block.count())))
    stop(2, own.stale);
  return pair;
}

const void* site_or_copy(const Runtime& runtime, Pair& pair, Dim block, std::uint64_t together,
                         std::size_t shared_bytes) {
  if (pair.kernel.copy.empty()) return pair.site;
  if (!fits(runtime, pair, block.count()))
    return pair.kernel.has_warned
               ? pair.copy
               : fall_back(pair, "a launch has " + std::to_string(block.count()) + " threads a block");
  if (together != 0 && !is_resident(runtime, pair, static_cast<int>(block.count()), together, shared_bytes))
    return fall_back(pair,
                     "that leaves no room for the " + std::to_string(together) + " blocks of a cooperative launch");
  return pair.site;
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

void add_pair(const Runtime& runtime, const void* site, const void* copy, std::vector<const void*> variants,
              Overridden& kernel) {
  auto* pair = new Pair{runtime.identity(), site, copy, std::move(variants), kernel};
  while (!bucket_of(site).compare_exchange_weak(pair->next, pair)) {}
}

// NOLINTNEXTLINE(bugprone-exception-escape): with no memory left for a few pointers, the application cannot go on.
void add_handle(const Runtime& runtime, const void* kernel, const void* handle,
                int (*get)(const void** handle, const void* kernel)) noexcept {
  if (observer != nullptr) observer->add_handle(runtime, kernel, handle);
  const Pair* pair = find_pair(runtime, kernel);
  const void* copy = nullptr;
  if (pair == nullptr || find_pair(runtime, handle) != nullptr || get(&copy, pair->copy) != 0) return;
  std::vector<const void*> variants = pair->variants;
  for (const void*& variant : variants)
    if (get(&variant, variant) != 0) variant = copy;
  add_pair(runtime, handle, copy, std::move(variants), pair->kernel);
}

Pair* find_pair(const Runtime& runtime, const void* kernel) noexcept {
  for (Pair* pair = bucket_of(kernel); pair != nullptr; pair = pair->next)
    if (pair->site == kernel && pair->runtime == runtime.identity() && pair->kernel.is_registered) return pair;
  return nullptr;
}

const void* version_in(const Pair& pair, std::size_t number) noexcept {
  if (number > pair.variants.size()) return nullptr;
  // Such a variant has less dynamic shared memory to give, and serves no launch that needs any.
  const auto takes_attributes = [&](const Match& match) {
    return match.index + 1 == number && match.variant.hint != params::Hint::spill_to_shared;
  };
  return std::ranges::any_of(pair.kernel.matches, takes_attributes) ? pair.variants[number - 1] : pair.copy;
}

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
  Pair* pair = pair_for(runtime, kernel, block);
  return pair == nullptr ? kernel : site_or_copy(runtime, *pair, block, together, shared_bytes);
}

int launch(const Runtime& runtime, const Launch& launch, RealCall real) {
  const void* chosen = launch.kernel;
  if (Pair* pair = pair_for(runtime, launch.kernel, launch.block)) {
    chosen = variant_for(*pair, launch);
    if (chosen == nullptr)
      chosen = site_or_copy(runtime, *pair, launch.block, launch.is_cooperative ? launch.grid.count() : 0,
                            launch.shared_bytes);
  }
  return observer == nullptr ? real(chosen) : observer->launch(runtime, launch, chosen, real);
}

int pass_on(const Runtime& runtime, const Event& event, RealCall real) {
  return observer == nullptr ? real() : observer->pass_on(runtime, event, real);
}

const void* choose_for_node(const Runtime& runtime, void* node, const void* kernel, Dim grid, Dim block,
                            std::size_t shared_bytes) noexcept {
  alignas(std::size_t) std::array<int, 16> is_cooperative{};
  if (node != nullptr && find_pair(runtime, kernel) != nullptr)
    runtime.node_attribute(node, cooperative_attribute, is_cooperative.data());
  return choose(runtime, kernel, block, is_cooperative[0] != 0 ? grid.count() : 0, shared_bytes);
}

const void* choose_blindly(const Runtime& runtime, const void* kernel) noexcept {
  if (observer != nullptr) observer->expose(runtime, kernel);
  Pair* pair = find_pair(runtime, kernel);
  if (pair != nullptr) pair->kernel.is_exposed = true;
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
