#include "rtc/attach_tuning/agent/replayer.hpp"

#include "rtc/cuda/ir/ptx.hpp"
#include "rtc/tune/measure.hpp"
#include "src/support/lists.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::attach {
namespace {

constexpr std::size_t most_allocations = 10'000;

std::shared_ptr<void> event_of(Driver& driver) {
  return {driver.create_event(), [&driver](void* event) { driver.destroy_event(event); }};
}

/// Empty if the assembler has left it out.
std::span<char> variable_in(CUmodule module, const std::string& symbol) {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  const cuda::DriverApi& api = cuda::driver_api();
  const CUresult result = api.cuModuleGetGlobal(&start, &bytes, module, symbol.c_str());
  if (result != CUDA_ERROR_NOT_FOUND) api.check(result, "find the variable " + cuda::source_name(symbol));
  return {reinterpret_cast<char*>(start), bytes};
}

} // namespace

Replayer::Replayer(Driver& driver, CUfunction original, std::string symbol, Sample launch, bool flushes_cache)
    : driver_(driver), symbol_(std::move(symbol)), launch_(std::move(launch)), helpers_(driver), memory_(driver, true),
      candidates_{{0, {.function = original}}}, start_(event_of(driver)), stop_(event_of(driver)),
      flush_bytes_(flushes_cache ? tuning::flushed_caches * driver.info().cache_bytes : 0) {
  if (flush_bytes_ != 0) flush_ = tuning::device_memory(driver, flush_bytes_);
}

void Replayer::add_variable(const cuda::Effects::Variable& variable) {
  CUmodule module = nullptr;
  api_.check(api_.cuFuncGetModule(&module, candidates_.at(0).function), "find the kernel's module");
  const std::span<char> memory = variable_in(module, variable.symbol);
  if (memory.empty()) return;
  variables_.push_back({variable, memory});
  if (variable.is_writable) {
    if (memory_.add(memory.data(), true) == nullptr || !memory_.is_writable(memory.data()))
      memory_.add_whole(memory, true);
    return;
  }
  std::string bytes(memory.size(), '\0');
  driver_.copy_and_wait(bytes.data(), memory.data(), bytes.size(), nullptr);
  memory_.add_pointers_in(bytes);
}

bool Replayer::check_restorable(std::span<char> memory) const {
  std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned type = 0;
  unsigned is_managed = 0;
  int device = 0;
  std::array<void*, 3> answers{&type, &is_managed, &device};
  api_.check(api_.cuPointerGetAttributes(asked.size(), asked.data(), answers.data(),
                                         reinterpret_cast<CUdeviceptr>(memory.data())),
             "ask about memory");
  if (is_managed != 0) return true;
  if (type == CU_MEMORYTYPE_HOST) throw Error("it can reach the host's memory, which the host may be using meanwhile");
  if (type == CU_MEMORYTYPE_DEVICE && device != driver_.info().index) throw Error("it can reach another GPU's memory");
  if (CUmemGenericAllocationHandle handle = 0;
      api_.cuMemRetainAllocationHandle(&handle, memory.data()) == CUDA_SUCCESS) {
    api_.cuMemRelease(handle);
    throw Error("it can reach memory that is mapped in pieces, whose end kiln cannot know");
  }
  return false;
}

void Replayer::save(const ReplayRequest& request) {
  for (const cuda::Effects::Variable& variable : request.variables) add_variable(variable);
  const auto mapped = tuning::AddressSpace::of_this_process();
  for (const params::BakedScalar& argument : request.addresses) {
    const auto* address = reinterpret_cast<const char*>(argument.bits);
    const bool is_known = memory_.add(address, true) != nullptr;
    if (!is_known && mapped.is_known() && mapped.may_hold(address))
      throw Error(fmt::format("argument {} points to memory whose size kiln cannot know", argument.name()));
  }
  for (const std::string& argument : launch_.arguments) memory_.add_pointers_in(argument);
  for (const std::span<char> memory : memory_.allocations()) check_restorable(memory);
  memory_.save(nullptr);
  if (memory_.allocations().size() > most_allocations)
    throw Error(fmt::format("it can reach more than {} allocations", most_allocations));
  for (const std::span<char> memory : memory_.allocations()) allocations_.push_back({memory, check_restorable(memory)});
}

bool Replayer::learn() {
  constexpr double quick_milliseconds = 20;
  const auto before = transformed(allocations_, [&](const auto& each) { return helpers_.digest_of(each.memory); });
  const int runs = run(0) < quick_milliseconds ? 4 : 2;
  for (Allocation& each : allocations_) each.expected = helpers_.digest_of(each.memory);
  for (int count = 1; count < runs; ++count) {
    (void)run(0);
    for (Allocation& each : allocations_)
      if (each.expected && each.expected != helpers_.digest_of(each.memory)) each.expected.reset();
  }
  // What a kernel only reads is left where it is, and so stays in the cache as it does in the application.
  for (std::size_t at = 0; at < allocations_.size(); ++at)
    allocations_[at].is_changed = allocations_[at].expected != before[at];
  return std::ranges::any_of(allocations_, [](const Allocation& each) { return !each.expected; });
}

void Replayer::load(std::uint64_t candidate, const std::string& code) {
  Candidate own{load_module(code.data())};
  api_.check(api_.cuModuleGetFunction(&own.function, own.module.get(), symbol_.c_str()), "find the kernel");
  for (const CUfunction_attribute attribute :
       {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT}) {
    int value = 0;
    api_.check(api_.cuFuncGetAttribute(&value, attribute, candidates_.at(0).function), "ask about the kernel");
    api_.check(api_.cuFuncSetAttribute(own.function, attribute, value), "give a candidate the kernel's attributes");
  }
  for (const Variable& variable : variables_)
    if (const std::span<char> copy = variable_in(own.module.get(), variable.symbol);
        copy.size() == variable.memory.size())
      own.variables.emplace_back(&variable, copy.data());
  candidates_[candidate] = std::move(own);
}

double Replayer::run(std::uint64_t candidate) {
  const Candidate& own = candidates_.at(candidate);
  for (Allocation& each : allocations_)
    if (std::exchange(each.is_spoilt, false) || (each.is_changed && has_run_)) memory_.restore(each.memory.data());
  has_run_ = true;
  for (const auto& [variable, copy] : own.variables)
    driver_.copy(copy, variable->memory.data(), variable->memory.size(), nullptr);
  if (flush_) driver_.fill(flush_.get(), 0, flush_bytes_, nullptr);
  std::vector<void*> arguments(launch_.arguments.size());
  std::ranges::transform(launch_.arguments, arguments.begin(), [](std::string& bytes) { return bytes.data(); });

  helpers_.pause();
  driver_.record_event(start_.get(), nullptr);
  const auto& [grid, block] = std::tie(launch_.grid, launch_.block);
  api_.check(api_.cuLaunchKernel(own.function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                 launch_.shared_bytes, nullptr, arguments.data(), nullptr),
             "launch it");
  driver_.record_event(stop_.get(), nullptr);
  for (const auto& [variable, copy] : own.variables)
    if (variable->is_writable) driver_.copy(variable->memory.data(), copy, variable->memory.size(), nullptr);
  driver_.synchronize();
  constexpr double resolution = 1e-6;
  return std::max(driver_.elapsed_milliseconds(start_.get(), stop_.get()), resolution);
}

bool Replayer::has_the_right_output() {
  for (Allocation& each : allocations_)
    each.is_spoilt = each.expected && each.expected != helpers_.digest_of(each.memory);
  return std::ranges::none_of(allocations_, &Allocation::is_spoilt);
}

void Replayer::restore() {
  if (!has_run_) return;
  // Another thread may be writing managed memory that the kernel only reads.
  for (const Allocation& each : allocations_)
    if (!each.is_managed || each.is_changed || each.is_spoilt) memory_.restore(each.memory.data());
  driver_.synchronize();
}

} // namespace kiln::rtc::attach
