#include "tools/bench/harness/session.hpp"

#include "src/json/encoding.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::bench {
namespace {

SessionFlags checked(SessionFlags flags) {
  constexpr int most_runs = 10'000;
  if (flags.repeats < 1 || flags.repeats > most_runs)
    throw InputError(fmt::format("--repeats takes 1 to {}, not {}", most_runs, flags.repeats));
  if (flags.warmup < 0 || flags.warmup > most_runs)
    throw InputError(fmt::format("--warmup takes 0 to {}, not {}", most_runs, flags.warmup));
  if (flags.device < 0) throw InputError("--device cannot be negative");
  if (flags.tune_budget == 0) throw InputError("--tune-budget must be at least 1");
  flags.tune = flags.tune || !flags.tune_out.empty();
  return flags;
}

Device open_device(const SessionFlags& flags) {
  const Target target = flags.one_target();
  if (flags.device == 0) return Device::for_target(target.name());
  if (!flags.targets.empty() && lower_case(flags.targets.front()) != "native")
    throw InputError("--device picks a GPU, and so its target; leave out --target");
  return Device::gpu(flags.device);
}

const cli::Registration bench_command(80, "bench", "Run the bundled benchmarks", [](const cli::Command& command) {
  define_memory(command.subcommand("memory", "Measure and verify a device's memory, chunk by chunk"));
  define_spmv(command.subcommand("spmv", "Multiply a sparse matrix and a vector, beside cuSPARSE or Eigen"));
});

} // namespace

void SessionFlags::declare_for_benchmark(const cli::Command& command) {
  command.option("--repeats", &repeats, fmt::format("Timed runs (default: {})", repeats), "N");
  command.option("--warmup", &warmup, fmt::format("Runs before those (default: {})", warmup), "N");
  command.option("--tune", &tune, "Search for the best parameters first");
  command.option("--tune-budget", &tune_budget, fmt::format("Candidates for a kernel (default: {})", tune_budget), "N");
  command.option("--tune-out", &tune_out, "Tune, and merge the winner into this override file", "FILE");
  command.option("--device", &device, "Which GPU (default: 0)", "N");
  command.option("--program", &program, "A defaults file to use in place of the built-in one", "P.json");
  declare(command);
}

Session::Session(const SessionFlags& given, const Program& built_in)
    : flags(checked(given)), device(open_device(flags)),
      program_(flags.program.empty() ? built_in : Program::from_file(flags.program)),
      compiler_(flags.compile_options()) {
  (void)settings(); // A wrong override is reported before any long work.
}

Settings Session::settings(const std::function<void(Settings&)>& derive) const {
  const Target& target = device.target();
  Settings result(program_, flags.device_name.empty() ? target : target.with_device_name(flags.device_name));
  if (derive) derive(result);
  for (const std::string& file : flags.configs) result.apply_file(file);
  for (const std::string& assignment : flags.assignments) result.apply_assignment(assignment);
  return result;
}

Module Session::load(const Settings& values, std::vector<std::string> kernels) const {
  return device.load(compiler_.compile(values, std::move(kernels)));
}

Settings Session::tuned(const Settings& values, std::vector<std::string> kernels, const TuneStep& step,
                        StreamRef stream) const {
  const TuneResult result = tune(device, values, step,
                                 {.kernels = std::move(kernels),
                                  .evaluations = flags.tune_budget,
                                  .output = flags.tune_out,
                                  .stream = stream,
                                  .compile = flags.compile_options(),
                                  .on_progress = progress_printer(stderr)});
  fmt::print(stderr, "{}\n", result.text());
  return result.settings;
}

NamedValues baked_values(const Settings& settings, const std::string& kernel) {
  NamedValues values;
  for (const Parameter& parameter : settings.parameters()) {
    const bool from_a_layer = parameter.origin.layer != "built-in default";
    if (parameter.kernel == kernel && parameter.value && from_a_layer)
      values.emplace_back(parameter.name.substr(kernel.size() + 1), *parameter.value);
  }
  return values;
}

std::string values_text(const NamedValues& values) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : values) pairs.push_back(name + "=" + value.text());
  return join(pairs, " ");
}

std::vector<std::string> parse_names(const std::vector<std::string>& lists, const std::vector<std::string>& known,
                                     std::string_view flag) {
  std::vector<std::string> names;
  for (const std::string& list : lists)
    for (const std::string_view piece : split(list, ',')) {
      const std::string name = lower_case(trim(piece));
      if (name != "all" && std::ranges::count(known, name) == 0)
        throw InputError(fmt::format("{} takes {} or all, not {}{}", flag, join(known, ", "), quote(piece),
                                     suggestion(name, known)));
      for (const std::string& meant : name == "all" ? known : std::vector{name})
        if (std::ranges::count(names, meant) == 0) names.push_back(meant);
    }
  return names;
}

} // namespace kiln::bench
