#include "app/options.hpp"

#include <CLI/CLI.hpp>

namespace tracker {

std::variant<Options, int> parse_options(int argc, const char* const* argv) {
  Options options;
  CLI::App app("Finds and fits tracks in a simulated sector of a time projection chamber.", "tracker");
  app.add_option("--target", options.target, "native, sm_90, cpu, cpu:warp64... (default: a GPU, else the CPU)")
      ->type_name("T");
  app.add_option("--config", options.configs, "An override file; later ones win")->type_name("FILE");
  app.add_option("--set", options.assignments, "One value, applied after the files")->type_name("NAME=VALUE");
  app.add_option("--hits", options.hits, "The size of the event (default: 2600000 on a GPU, 200000 on the CPU)")
      ->check(CLI::Range(1'000, 9'000'000));
  app.add_option("--seed", options.seed, "Of the simulation")->check(CLI::NonNegativeNumber);
  app.add_option("--repeat", options.repeats, "Kernel times are the median of so many runs")
      ->check(CLI::Range(1, 10'000));
  app.add_option("--cache", options.cache, "The cache folder")->type_name("DIR");
  app.add_flag("--no-cache", options.no_cache, "Neither read nor write the cache");
  app.add_option("--jobs", options.jobs, "Compile workers (default: the usable cores)")->check(CLI::Range(0, 4096));
  app.add_flag("--json", options.json, "Print JSON, and nothing else, on standard output");

  CLI::Option* tune = app.add_flag("--tune", options.tune, "First search for the fastest values on this device");
  const auto for_tuning = [&](const char* name, auto& variable, const char* help, const char* value) {
    return app.add_option(name, variable, help)->type_name(value)->needs(tune);
  };
  for_tuning("--tune-time", options.tune_seconds, "Time to search for (default: 40)", "SECONDS")
      ->check(CLI::Range(1, 1'000'000))
      ->excludes(for_tuning("--tune-budget", options.tune_budget, "Evaluations, in place of a time", "N")
                     ->check(CLI::Range(1, 1'000'000)));
  for_tuning("--tune-out", options.tune_output, "The override file to merge into (default: tracker.tuned.json)",
             "FILE");
  for_tuning("--tune-report", options.tune_report, "Write an HTML report", "FILE");
  for_tuning("--tune-journal", options.tune_journal, "Makes the search resumable, and shares it between ranks", "DIR");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return options;
}

} // namespace tracker
