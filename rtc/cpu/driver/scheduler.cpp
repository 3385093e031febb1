#include "rtc/cpu/driver/scheduler.hpp"

#include "rtc/cpu/driver/faults.hpp"
#include "rtc/cpu/driver/trails.hpp"

#include <boost/context/detail/fcontext.hpp>

#include <algorithm>
#include <bit>
#include <thread>

namespace kiln::rtc::cpu {
namespace {

// Not Boost's public `fiber`, which makes a barrier measurably slower (docs/backends.md) and would put frames of ours
// on every stack.
namespace fcontext = boost::context::detail;
static_assert(sizeof(fcontext::transfer_t) == sizeof(abi::Transfer));

using abi::Bits;
using abi::Wait;

template <class To, class From> To function_cast(From function) {
  return reinterpret_cast<To>(reinterpret_cast<void (*)()>(function));
}

/// Runs a fiber until it waits or ends.
Fiber switch_to(void* context, const void* data) {
  const fcontext::transfer_t back = fcontext::jump_fcontext(context, const_cast<void*>(data));
  auto* request = static_cast<abi::Request*>(back.data);
  if (request != nullptr && request->wait == Wait::failed) throw thread_failure(*request);
  return {back.fctx, request};
}

void resume(Fiber& fiber) { fiber = switch_to(fiber.context, nullptr); }

std::uint64_t flatten(const unsigned (&index)[3], const std::array<unsigned, 3>& extent) {
  return index[0] + (extent[0] * (index[1] + (std::uint64_t{extent[1]} * index[2])));
}

void unflatten(std::uint64_t flat, const std::array<unsigned, 3>& extent, unsigned (&index)[3]) {
  index[0] = static_cast<unsigned>(flat < extent[0] ? flat : flat % extent[0]);
  const std::uint64_t row = flat < extent[0] ? 0 : flat / extent[0];
  index[1] = static_cast<unsigned>(row == 0 ? 0 : row % extent[1]);
  index[2] = static_cast<unsigned>(row == 0 ? 0 : row / extent[1]);
}

template <class Test> Bits lanes_where(std::span<const Fiber> warp, Test test) {
  Bits lanes = 0;
  for (std::size_t lane = 0; lane < warp.size(); ++lane)
    if (const abi::Request* request = warp[lane].request; request != nullptr && test(*request))
      lanes |= Bits{1} << lane;
  return lanes;
}

/// The first group whose mask is complete; 0 if there is none.
Bits masked_group(std::span<const Fiber> warp) {
  Bits alive = 0;
  Bits waiting = 0;
  for (std::size_t lane = 0; lane < warp.size(); ++lane) {
    const abi::Request* request = warp[lane].request;
    if (request == nullptr) continue;
    alive |= Bits{1} << lane;
    if (request->wait != Wait::lanes) continue;
    if ((request->lanes >> lane & 1U) == 0) throw mask_failure(*request, lane);
    waiting |= Bits{1} << lane;
  }
  while (waiting != 0) {
    const abi::Request& first = *warp[static_cast<std::size_t>(std::countr_zero(waiting))].request;
    const Bits group = lanes_where(warp, [&](const abi::Request& other) {
      return other.wait == Wait::lanes && other.lanes == first.lanes && same_text(other.what, first.what);
    });
    if (group == (first.lanes & alive)) return group;
    waiting &= ~group;
  }
  return 0;
}

/// Those of the lanes that are at the earliest place: on a GPU the others would be waiting for these to catch up.
Bits converged_group(std::span<const Fiber> warp, Bits candidates) {
  const abi::Request* first = nullptr;
  Bits group = 0;
  for (; candidates != 0; candidates &= candidates - 1) {
    const auto lane = static_cast<std::size_t>(std::countr_zero(candidates));
    const abi::Request* request = warp[lane].request;
    auto order = std::weak_ordering::equivalent;
    if (first == nullptr)
      order = std::weak_ordering::less;
    else if (request->wait != Wait::converged)
      order = compare_trails(*request->trail, *first->trail);
    else if (!same_call(*request, *first))
      throw order_failure(*first, *request);
    if (std::is_lt(order)) {
      first = request;
      group = 0;
    }
    if (std::is_lteq(order)) group |= Bits{1} << lane;
  }
  return group;
}

} // namespace

void Scheduler::run(const Launch& launch, std::uint64_t first, std::uint64_t end) {
  launch_ = &launch;
  const auto& grid = launch.shape.blocks;
  abi::Work work{};
  work.jump = function_cast<abi::Jump>(&fcontext::jump_fcontext);
  work.arguments = launch.arguments;
  std::ranges::copy(grid, work.grid);
  std::ranges::copy(launch.shape.threads, work.threads);
  while (first < end) {
    unflatten(first, grid, work.block);
    work.blocks = end - first;
    const Fiber waiting = start(work, 0);
    if (waiting.request == nullptr) return;
    first = flatten(waiting.request->block, grid) + 1;
    start_rest(work, waiting);
    finish_block();
  }
}

Fiber Scheduler::start(const abi::Work& work, std::size_t stack) {
  const auto entry = function_cast<void (*)(fcontext::transfer_t)>(launch_->launcher->run);
  return switch_to(fcontext::make_fcontext(stacks_.top(stack), Stacks::bytes, entry), &work);
}

/// Takes each thread after the first that waited as far as its own first wait.
void Scheduler::start_rest(abi::Work work, Fiber first) {
  const auto& extent = launch_->shape.threads;
  fibers_.assign(std::size_t{extent[0]} * extent[1] * extent[2], {});
  std::ranges::copy(first.request->block, work.block);
  work.blocks = 1;
  std::size_t stack = 1;
  for (Fiber fiber = first; fiber.request != nullptr; fiber = start(work, stack++)) {
    const std::uint64_t thread = flatten(fiber.request->thread, extent);
    fibers_[thread] = fiber;
    if (thread + 1 == fibers_.size()) break;
    unflatten(thread + 1, extent, work.thread);
  }
}

void Scheduler::finish_block() {
  const std::size_t width = launch_->warp_size;
  for (;;) {
    bool polling = false;
    for (std::size_t first = 0; first < fibers_.size(); first += width)
      if (run_warp(std::span(fibers_).subspan(first, std::min(width, fibers_.size() - first)))) polling = true;
    if (polling)
      std::this_thread::yield(); // What it polls for may be another block's to write.
    else if (!release_barrier())
      return;
  }
}

/// Runs a warp for as long as it needs no other. Gives whether it polls, and so needs another turn before any
/// barrier opens.
bool Scheduler::run_warp(std::span<Fiber> warp) {
  const auto in_warp = [](const abi::Request& r) { return r.wait != Wait::barrier && r.wait != Wait::full_barrier; };
  const auto polls = [](const abi::Request& r) { return r.wait == Wait::turn; };
  const auto accesses = [](const abi::Request& r) { return r.wait == Wait::access; };
  const auto has_no_mask = [](const abi::Request& r) {
    return r.wait == Wait::converged || r.wait == Wait::in_step || r.wait == Wait::access;
  };
  constexpr int longest_turn = 1024; // Any loop may be waiting for another warp.
  for (int steps = 0; lanes_where(warp, in_warp) != 0; ++steps) {
    if (steps == longest_turn) return true;
    // Calls without a mask wait for a lane that polls, as they would if the lanes ran in step.
    if (release_lanes(warp, lanes_where(warp, polls))) {
      release_lanes(warp, masked_group(warp));
      if (lanes_where(warp, polls) != 0) release_lanes(warp, converged_group(warp, lanes_where(warp, accesses)));
      return true;
    }
    if (!release_lanes(warp, masked_group(warp)) &&
        !release_lanes(warp, converged_group(warp, lanes_where(warp, has_no_mask))))
      break;
  }
  return false;
}

bool Scheduler::release_lanes(std::span<Fiber> warp, Bits lanes) {
  for (Bits left = lanes; left != 0; left &= left - 1) {
    const auto lane = static_cast<std::size_t>(std::countr_zero(left));
    abi::Request& request = *warp[lane].request;
    values_[lane] = request.value;
    request.values = values_.data();
    request.lanes = lanes;
  }
  for (Bits left = lanes; left != 0; left &= left - 1) resume(warp[static_cast<std::size_t>(std::countr_zero(left))]);
  return lanes != 0;
}

/// Nothing else can move. Gives false if that is because all threads have returned.
bool Scheduler::release_barrier() {
  const abi::Request* first = nullptr;
  Bits threads = 0;
  Bits votes = 0;
  for (const Fiber& fiber : fibers_) {
    if (fiber.request == nullptr) continue;
    if (first == nullptr) first = fiber.request;
    if (first->wait == Wait::lanes || !same_call(*fiber.request, *first)) throw deadlock(fibers_);
    ++threads;
    votes += fiber.request->value;
  }
  if (first == nullptr) return false;
  if (first->wait == Wait::full_barrier && threads != fibers_.size()) throw deadlock(fibers_);
  for (Fiber& fiber : fibers_) {
    if (fiber.request == nullptr) continue;
    fiber.request->value = votes;
    resume(fiber);
  }
  return true;
}

} // namespace kiln::rtc::cpu
