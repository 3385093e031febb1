#pragma once

#include "core/quality.hpp"
#include "core/reference.hpp"
#include "tests/support/support.hpp"

namespace tracker {

inline kiln::Program defaults() { return kiln::Program::from_file(kiln::testing::source_path("params/tracker.json")); }

/// A simulated event, and the settings that go with it.
struct Scene {
  explicit Scene(int hits, const std::vector<std::string>& assignments = {})
      : settings(settings_for(hits, assignments)), detector(settings), event(simulate(detector, hits, 1)) {}

  [[nodiscard]] Reconstruction run(const std::string& target, const std::vector<std::string>& assignments = {}) const {
    const kiln::Device device = kiln::Device::for_target(target);
    kiln::Settings variant = settings.for_target(device.target());
    for (const std::string& assignment : assignments) variant.apply_assignment(assignment);
    Pipeline pipeline(device, detector, event);
    pipeline.clear();
    pipeline.launch(Kernels(device.load(kiln::compile(variant))));
    return pipeline.download();
  }

  static kiln::Settings settings_for(int hits, const std::vector<std::string>& assignments) {
    kiln::Settings made(defaults(), kiln::Target("cpu"));
    fit_sector_to(made, hits);
    for (const std::string& assignment : assignments) made.apply_assignment(assignment);
    return made;
  }

  kiln::Settings settings;
  Detector detector;
  Event event;
};

} // namespace tracker
