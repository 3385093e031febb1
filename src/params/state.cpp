#include "src/params/state.hpp"

#include "src/params/checks.hpp"
#include "src/support/floating_point.hpp"

namespace kiln::detail {

std::vector<const params::Layer*> SettingsData::all_layers() const {
  std::vector<const params::Layer*> all{&data().defaults};
  for (const auto& layer : layers) all.push_back(layer.get());
  return all;
}

SettingsData::Outcome& SettingsData::outcome(int sm_count) const {
  if (const auto found = outcomes_.find(sm_count); found != outcomes_.end()) return found->second;
  const FloatingPointScope exact;
  return outcomes_.emplace(sm_count, Outcome{{data(), choices, target, sm_count}}).first->second;
}

const params::Evaluation& SettingsData::evaluation(int sm_count) const {
  const std::lock_guard lock(mutex_);
  return outcome(sm_count).evaluation;
}

const params::Evaluation& SettingsData::checked(int sm_count) const {
  const std::lock_guard lock(mutex_);
  Outcome& found = outcome(sm_count);
  if (found.passed) return found.evaluation;
  const FloatingPointScope exact;
  params::check_all(found.evaluation);
  found.passed = true;
  return found.evaluation;
}

const params::Resolved& SettingsData::resolved() const {
  const params::Evaluation& values = checked();
  const std::lock_guard lock(mutex_);
  if (resolved_) return *resolved_;
  const FloatingPointScope exact;
  resolved_ = params::make_resolved(values);
  if (asked) params::add_instance(*resolved_, asked->first, asked->second, params::Form::asked);
  return *resolved_;
}

} // namespace kiln::detail
