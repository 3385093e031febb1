// tune_subject DEFAULTS TARGET [JOURNAL]: searches the whole space, and prints each candidate that it checks.

#include "tests/unit/rtc/tune/workload.hpp"

#include <iostream>

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const kiln::Device device = kiln::Device::for_target(arguments.at(1));
    const kiln::Settings settings(kiln::Program::from_file(arguments.at(0)), device.target());
    kiln::testing::Workload workload(device);
    kiln::TuneStep step = workload.step();
    step.check = [check = step.check](const kiln::Module& module) {
      std::cout << "checked " + module.settings().value("choice").text() + "\n" << std::flush;
      return check(module);
    };
    const kiln::TuneOptions options{.strategy = kiln::TuneStrategy::exhaustive,
                                    .journal = arguments.size() > 2 ? arguments[2] : "",
                                    .compile = {.jobs = 1}};
    std::cout << kiln::tune(device, settings, step, options).text() + "\n";
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return kiln::exit_code(error);
  }
}
