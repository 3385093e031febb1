#pragma once

#include "core/quality.hpp"

namespace tracker {

/// What one run found.
struct Summary {
  double start_up_ms = 0;   ///< From the start until the kernels were loaded.
  double simulation_ms = 0; ///< Within that, beside the compile.
  double reference_ms = 0;
  StepTimes step_ms{};
  std::size_t hits = 0;
  std::size_t particles = 0;
  std::size_t tracks = 0;
  double efficiency = 0;
  std::size_t differing_links = 0;
  bool matches_reference = false;
  std::string event_digest{};
  std::string links_digest{};
  std::string tracks_digest{};
};

void print_text(const kiln::Device& device, const kiln::Image& image, const Summary& summary);
void print_json(const kiln::Device& device, const kiln::Image& image, const Summary& summary);

} // namespace tracker
