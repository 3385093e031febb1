#pragma once

#include "tests/support/support.hpp"
#include "tests/unit/rtc/tune/workload.hpp"

namespace kiln::testing {

/// A program whose kernel suits `Workload`. It is right unless `body` says otherwise.
class TuneProject : public Scratch {
public:
  TuneProject(const std::string& constants, const std::string& body, const std::string& asserts = "") {
    write("work.cu", "#include <job/params.hpp>\nusing namespace job::params;\nnamespace job {\n"
                     "__global__ void KILN_BOUNDS(params::work) kernel(int* out) {\nout[0] = 42;\n" +
                         body + "\n}\n}\n");
    write("job.json", R"({"name": "job", "constants": {)" + constants + R"(}, "asserts": [)" + asserts +
                          R"(], "kernels": {"work": {"source": "work.cu", "entry": "job::kernel", "threads": 32}}})");
  }

  [[nodiscard]] std::string defaults() const { return *this / "job.json"; }
  [[nodiscard]] Settings settings(const Target& target = Target("cpu")) const {
    return {Program::from_file(defaults()), target};
  }

  [[nodiscard]] TuneResult search(const TuneOptions& options, const Device& device = Device::cpu()) const {
    Workload workload(device);
    return tune(device, settings(device.target()), workload.step(), options);
  }
};

/// A constant `choice` that can be tuned from 0, its default, to `last`.
inline std::string choices_to(int last) {
  return R"("choice": {"default": 0, "min": 0, "max": )" + std::to_string(last) + R"(, "tune": true})";
}

} // namespace kiln::testing
