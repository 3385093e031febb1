#include "app/tuning.hpp"

#include "core/quality.hpp"

#include <kiln/tune.hpp>

#include <iostream>

namespace tracker {

kiln::Module tune(const kiln::Device& device, const kiln::Module& current, Pipeline& pipeline, const Options& options,
                  const kiln::CompileOptions& compile) {
  pipeline.launch(Kernels(current));
  const Reconstruction expected = pipeline.download();

  // Looking the kernels up belongs in `reset`, which is not timed.
  std::optional<Kernels> kernels;
  const kiln::TuneStep step{.run = [&](const kiln::Module&) { pipeline.launch(*kernels); },
                            .reset =
                                [&](const kiln::Module& module) {
                                  kernels.emplace(module);
                                  pipeline.clear();
                                },
                            .check = [&](const kiln::Module&) { return identical(pipeline.download(), expected); }};

  kiln::TuneOptions plan{.evaluations = options.tune_budget,
                         .time = std::chrono::seconds(options.tune_budget > 0 ? 0 : options.tune_seconds),
                         .output = options.tune_output,
                         .report = options.tune_report,
                         .journal = options.tune_journal,
                         .compile = compile,
                         .on_progress = kiln::progress_printer(stderr)};
  if (!current.settings().value<bool>("baked"))
    plan.host_parameters = {"find_neighbours.shared_candidates", "find_neighbours.pad_candidates"};

  const kiln::TuneResult result = kiln::tune(device, current.settings(), step, plan);
  std::cerr << result.text() << '\n';
  if (!result.output.empty()) std::cerr << "To use them: tracker --config " << result.output.string() << '\n';
  return device.load(kiln::compile(result.settings, compile));
}

} // namespace tracker
