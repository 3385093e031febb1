#include "src/params/state.hpp"

#include "src/params/checks.hpp"
#include "src/support/floating_point.hpp"

namespace kiln::detail {

std::vector<const params::Layer*> SettingsData::all_layers() const {
  std::vector<const params::Layer*> all{&data().defaults};
  for (const auto& layer : layers) all.push_back(layer.get());
  return all;
}

SettingsData::~SettingsData() {
  delete resolved_;
  for (Outcome* outcome = outcomes_; outcome != nullptr;) delete std::exchange(outcome, outcome->next);
}

SettingsData::Outcome& SettingsData::outcome(int sm_count) const {
  for (Outcome* known = outcomes_; known != nullptr; known = known->next)
    if (known->sm_count == sm_count) return *known;
  const FloatingPointScope exact;
  auto* made = new Outcome{sm_count, {data(), choices, target, sm_count}};
  while (!outcomes_.compare_exchange_weak(made->next, made)) {}
  return *made;
}

const params::Evaluation& SettingsData::evaluation(int sm_count) const { return outcome(sm_count).evaluation; }

const params::Evaluation& SettingsData::checked(int sm_count) const {
  Outcome& found = outcome(sm_count);
  if (found.passed) return found.evaluation;
  const FloatingPointScope exact;
  params::check_all(found.evaluation);
  found.passed = true;
  return found.evaluation;
}

const params::Resolved& SettingsData::resolved() const {
  const params::Resolved* known = resolved_;
  if (known != nullptr) return *known;
  const FloatingPointScope exact;
  auto made = std::make_unique<params::Resolved>(params::make_resolved(checked()));
  if (asked) params::add_instance(*made, asked->first, asked->second, params::Form::asked);
  return resolved_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

} // namespace kiln::detail
