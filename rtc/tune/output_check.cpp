#include "rtc/tune/output_check.hpp"

#include "rtc/signature/signature.hpp"
#include "src/support/access.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace kiln::tuning {

OutputCheck::OutputCheck(Device device)
    : device_(std::move(device)), driver_(detail::Access::impl(device_).driver),
      copy_watcher_(std::make_shared<const std::function<void(const void*, std::size_t, void*)>>(
          [this](const void* from, std::size_t bytes, void* stream) { watch_copy(from, bytes, stream); })),
      target_(std::make_shared<detail::LaunchWatcher>([this](const detail::KernelData* kernel, void* stream,
                                                             void** arguments) { watch(kernel, stream, arguments); })),
      watcher_(std::make_shared<const detail::LaunchWatcher>([target = std::weak_ptr(target_)](auto... launch) {
        if (const auto alive = target.lock()) (*alive)(launch...);
      })),
      saved_(*driver_) {
  const detail::DeviceData& data = detail::Access::impl(device_);
  const std::lock_guard lock(*data.mutex);
  data.copy_watcher = copy_watcher_;
  *data.has_copy_watcher = true;
}

OutputCheck::~OutputCheck() { *detail::Access::impl(device_).has_copy_watcher = false; }

/// A later launch may overwrite it.
void OutputCheck::watch_copy(const void* from, std::size_t bytes, void* stream) {
  const std::lock_guard lock(mutex_);
  if (reached_ && reached_->is_writable(from) && !driver_->is_capturing(stream))
    copied_ = copied_.then(reached_->digest_of(static_cast<const char*>(from), bytes, stream));
}

void OutputCheck::watch(const detail::KernelData* kernel, void* stream, void** arguments) {
  const std::lock_guard lock(mutex_);
  if (!is_learning_ && !reached_) return;
  if (kernel == nullptr) {
    obstacle_ = "the step takes a native handle, by which kiln sees no launch";
    return;
  }
  ReachedMemory& memory = is_learning_ ? saved_ : *reached_;
  const rtc::Signature signature = kernel->signature.value_or(rtc::Signature());
  for (std::size_t at = 0; at < signature.size(); ++at) {
    const rtc::ParameterType& type = signature[at];
    const void* address = nullptr;
    if (type.pointer) std::memcpy(static_cast<void*>(&address), arguments[at], sizeof address);
    if (!type.pointer) memory.add_pointers_in({static_cast<const char*>(arguments[at]), type.size});
    if (address == nullptr) continue;
    const std::string name = fmt::format("argument {} of {}", at + 1, kernel->resolved->name);
    const char* start = memory.add(address, !type.to_const);
    if (start != nullptr && is_learning_) names_.try_emplace(start, name);
    if (start == nullptr && !type.to_const) obstacle_ = name + " points to memory whose size kiln cannot know";
  }
  if (!is_learning_ || driver_->is_capturing(stream)) return;
  const std::vector<rtc::VariableSymbol>& variables = kernel->place->data->compiled.symbols.variables;
  for (std::size_t at = 0; at < variables.size(); ++at) {
    if (!kernel->place->is_set[at]) continue;
    std::string bytes(variables[at].bytes, '\0');
    driver_->copy_and_wait(bytes.data(), kernel->place->loaded->address(variables[at]), bytes.size(), stream);
    memory.add_pointers_in(bytes);
  }
  memory.save(stream);
}

OutputCheck::State OutputCheck::state_of(const Module& module) {
  driver_->synchronize();
  saved_.forget_freed();
  State state;
  for (const auto& [start, digest] : saved_.digests()) {
    const auto known = names_.find(start);
    const std::string name = known == names_.end() ? "memory behind a pointer" : known->second;
    state[name] = state[name].then(digest);
  }
  for (const detail::Write& variable : detail::variables_of(module, true)) {
    const std::string name = "the variable " + variable.name;
    state[name] = state[name].then(variable.bytes);
  }
  return state;
}

OutputCheck::State OutputCheck::outcome_of(const Module& module, const Run& run, State* before) {
  driver_->synchronize();
  saved_.forget_freed();
  saved_.restore();
  std::unique_lock lock(mutex_);
  reached_.emplace(*driver_);
  copied_ = {};
  lock.unlock();
  run(module, [&] {
    if (before != nullptr) *before = state_of(module);
  });
  lock.lock();
  ReachedMemory reached = *std::exchange(reached_, std::nullopt);
  lock.unlock();
  State state = state_of(module);
  if (copied_ != Digest{}) state["what the step downloads or copies"] = copied_;
  // What the step has allocated anew was not restored, so no other run can have the same.
  reached.forget_freed();
  if (!saved_.has_all_writable(reached)) state["memory that only this run has"] = Digest::of(std::to_string(++runs_));
  return state;
}

std::string OutputCheck::learn(const std::function<Module()>& load, const Run& run) {
  const Module first = load();
  is_learning_ = true;
  run(first, [] {});
  is_learning_ = false;
  driver_->synchronize();
  saved_.forget_freed();
  for (const detail::Write& variable : detail::variables_of(first, false)) saved_.add_pointers_in(variable.bytes);
  saved_.save(nullptr);
  if (saved_.has_lost_output()) return "the step frees memory that its kernels can write, before kiln can compare it";
  if (!obstacle_.empty()) return obstacle_;

  State before;
  expected_ = outcome_of(load(), run, &before);
  const bool has_arguments = !names_.empty() || !expected_.empty();
  const auto is_unchanged = [&](const auto& part) {
    const auto after = expected_.find(part.first);
    return after == expected_.end() || after->second == part.second;
  };
  if (has_arguments && std::ranges::all_of(before, is_unchanged))
    return "a run changes no memory that outlasts it, so a candidate that writes nothing would pass; a `reset` that "
           "wipes the outputs may mend that";
  const std::string differing = difference(load(), run);
  return differing.empty() ? "" : "two runs of the current values differ in " + differing;
}

std::string OutputCheck::difference(const Module& module, const Run& run) {
  const State state = outcome_of(module, run);
  const auto [own, expected] = std::ranges::mismatch(state, expected_);
  if (own == state.end()) return expected == expected_.end() ? "" : expected->first;
  return expected == expected_.end() ? own->first : std::min(own->first, expected->first);
}

} // namespace kiln::tuning
