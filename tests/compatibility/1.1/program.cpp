// Uses every name that 1.1 added. `compatibility_1_1 tune DEFAULTS` makes the sample's tuned files.
#include <app/program.hpp>
#include <kiln/kiln.hpp>
#include <kiln/selftest.hpp>
#include <kiln/tune.hpp>

#include <iostream>
#include <source_location>

struct Pair {
  int first, second;
};

namespace {

void require(bool holds, std::source_location at = std::source_location::current()) {
  if (!holds) throw std::logic_error("line " + std::to_string(at.line()) + " does not hold");
}

void launching(const kiln::Device& device) {
  const kiln::TemplateArgument four = 4;
  std::size_t done = 0;
  const kiln::Module module = device.compile_and_load(kiln::Settings(app::program(), device.target()),
                                                      {.jobs = 1,
                                                       .cache = {.enabled = false},
                                                       .on_progress = [&](const auto& now) { done = now.done; },
                                                       .debug_info = true});
  require(done == 2 && four.text() == "4");
  module.image().check_type<Pair>();
  try {
    module.image().check_type<int>("Pair");
    require(false);
  } catch (const kiln::InputError& error) {
    require(kiln::exit_code(error) == 2 && !error.diagnostic().message.empty());
  }

  const kiln::Buffer<int> out(device, 1);
  const auto work = module.kernel<void(int*)>("work");
  module.queue_write("offset", 100);
  work.launch(kiln::blocks(1).with_threads(5).with_priority(-1).with_overlap(), {}, out);
  require(out.download()[0] == 5137);
  const int more = 200;
  module.queue_write_bytes("offset", &more, sizeof more);
  require(work.native() == nullptr && work.native_module() == nullptr && module.native().size() == 1);

  module.instance<void(int*)>("put", {kiln::type<int>, 2}).launch(kiln::blocks(1), {}, out);
  require(out.download()[0] == 2);
  module.instance<void(int*)>("put", {"int", four}, kiln::Compiler()).launch(kiln::blocks(1), {}, out);
  require(out.download()[0] == 4);

  const kiln::Variable offset = module.variable("work:offset");
  require(offset.bytes == sizeof more && *static_cast<const int*>(offset.address) == more);
}

void self_testing() {
  const kiln::Program program =
      kiln::Program::from_memory(R"({"name": "made", "constants": {"idle": 1}, "kernels": {"k": {"source": "k.cu"}}})",
                                 {{"k.cu", "__global__ void k() {}"}});
  const auto report = kiln::selftest::run(program, {.targets = {kiln::Target("cpu")}, .probe = false});
  require(report.ok() && report.targets.at(0).kernels.at(0).name == "k");
  require(render(report, kiln::selftest::Format::codequality).find("unused-constant") != std::string::npos);
  require(kiln::find_full_compiler(kiln::Backend::cpu).available);
}

/// The least cost is at a `choice` of 5.
kiln::TuneResult tuning(const kiln::Device& device, const kiln::Program& program) {
  const auto cost = [](const kiln::Module& module, double /*milliseconds*/) {
    return 1.0 + std::abs(module.settings().value<int>("choice") - 5);
  };
  return kiln::tune(device, kiln::Settings(program, device.target()),
                    {.run = [](const kiln::Module&) {}, .figure = cost},
                    {.parameters = {"choice"},
                     .evaluations = 4,
                     .strategy = kiln::TuneStrategy::exhaustive,
                     .objective = "cost",
                     .flush_cache = true});
}

} // namespace

int main(int argc, char** argv) try {
  const kiln::Device device = kiln::Device::cpu();
  if (argc == 3) {
    std::cout << tuning(device, kiln::Program::from_file(argv[2])).text() << '\n';
    return 0;
  }
  launching(device);
  self_testing();
  const kiln::TuneResult result = tuning(device, app::program());
  require(result.objective == "cost" && !result.gave_up && result.trials.size() == 4);
  require(result.best.at("choice") == kiln::Value(4) && result.best_milliseconds == 2);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
