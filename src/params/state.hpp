#pragma once

#include "src/params/evaluation.hpp"
#include "src/support/access.hpp"

#include <atomic>

namespace kiln::detail {

/// One immutable state of a Settings. What follows from it is worked out once, when it is first asked for.
struct SettingsData {
  using Layers = std::vector<std::shared_ptr<const params::Layer>>;

  SettingsData(Program of, Target on, Layers applied, params::Choices chosen)
      : program(std::move(of)), target(std::move(on)), layers(std::move(applied)), choices(std::move(chosen)) {}
  ~SettingsData();

  [[nodiscard]] const ProgramData& data() const { return Access::impl(program); }
  /// The defaults, then the others.
  [[nodiscard]] std::vector<const params::Layer*> all_layers() const;
  /// Throws InputError for a cycle.
  [[nodiscard]] const params::Evaluation& evaluation(int sm_count = 0) const;
  /// Throws InputError unless it passes `check_all`.
  [[nodiscard]] const params::Evaluation& checked(int sm_count = 0) const;
  [[nodiscard]] const params::Resolved& resolved() const;

  const Program program;
  const Target target;
  const Layers layers;
  const params::Choices choices;
  std::optional<std::pair<std::size_t, params::Instance>> asked{}; ///< With its pattern.

private:
  struct Outcome {
    int sm_count;
    params::Evaluation evaluation;
    std::atomic<bool> passed = false;
    Outcome* next = nullptr;
  };

  [[nodiscard]] Outcome& outcome(int sm_count) const;

  // No lock, which a forked child might find held. Threads that race work the same thing out twice.
  mutable std::atomic<Outcome*> outcomes_ = nullptr;
  mutable std::atomic<const params::Resolved*> resolved_ = nullptr;
};

} // namespace kiln::detail

namespace kiln::params {

/// `evaluation` has passed `check_all`.
[[nodiscard]] Resolved make_resolved(const Evaluation& evaluation);
void add_instance(Resolved& resolved, std::size_t owner, const Instance& instance, Form form);

} // namespace kiln::params
