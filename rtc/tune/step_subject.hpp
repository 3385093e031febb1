#pragma once

#include "rtc/load/module_data.hpp"
#include "rtc/tune/output_check.hpp"
#include "rtc/tune/search/parameters.hpp"
#include "rtc/tune/subject.hpp"
#include "rtc/tune/supervision.hpp"

#include <kiln/compile.hpp>

#include <set>

namespace kiln::tuning {

/// The step that an application gives `kiln::tune`, timed with device events.
class StepSubject final : public Subject {
public:
  /// Compiles the current values. The arguments must outlive it.
  StepSubject(const Device& device, const ParameterSpace& parameters, const TuneStep& step, const TuneOptions& options,
              const SupervisorOptions& supervisor);

  [[nodiscard]] const Image& current_image() const { return current_image_; }

  /// Throws InputError unless the candidates can be compared with the current values, or differ only in bounds.
  void prepare() override;
  [[nodiscard]] Pace pace() const override;
  [[nodiscard]] std::unique_ptr<Contestant> start(const Point& point) override;
  [[nodiscard]] TuneOutcome outcome_of_failure() override;

private:
  class Entrant;

  [[nodiscard]] Module load(const Image& image) const;
  /// One run, after a reset. Passes on whatever the step throws.
  [[nodiscard]] Run once(const Module& module, const std::function<void()>& after_reset = {}) const;
  [[nodiscard]] Measurement measure(const Module& module, double best) const;

  const Device& device_;
  const ParameterSpace& parameters_;
  const TuneStep& step_;
  const TuneOptions& options_;
  const SupervisorOptions& supervisor_;
  std::vector<detail::Write> variables_; ///< Each candidate starts with these.
  mutable std::set<std::string> warned_;
  Compiler compiler_;
  Image current_image_;
  Event start_;
  Event stop_;
  std::size_t flush_bytes_;
  std::shared_ptr<void> flush_;
  std::unique_ptr<OutputCheck> output_; ///< Null if the step has a check, or nothing can be compared.
};

} // namespace kiln::tuning
