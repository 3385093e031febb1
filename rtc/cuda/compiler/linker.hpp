#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/cuda/compiler/architecture.hpp"
#include "src/support/library.hpp"

namespace kiln::rtc::cuda {

/// nvJitLink, for the objects of NVRTC and of nvcc. Each call adds what it says to `log`, and gives nothing if it
/// fails.
class Linker {
public:
  /// Throws UnavailableError if the job's toolchain has none.
  Linker(const Job& job, const Architecture& architecture);

  /// The job's objects, optimised as one. It may still use names that it does not define.
  [[nodiscard]] std::optional<std::string> ptx(std::string& log) const;
  /// The same as machine code; `ptx` is what the above gave.
  [[nodiscard]] std::optional<std::string> cubin(std::string_view ptx, std::string& log) const;
  /// For PTX that needs the device runtime, as a kernel that launches kernels does, or was compiled as relocatable.
  [[nodiscard]] std::optional<std::string> cubin_from_ptx(std::string_view ptx, std::string& log) const;

  /// The files that a link reads.
  [[nodiscard]] std::vector<std::string> files() const;

private:
  struct Input {
    int type;
    std::string_view bytes;
  };

  [[nodiscard]] std::vector<Input> objects() const;
  [[nodiscard]] std::optional<std::string> assemble(std::vector<Input> inputs, std::string_view ptx,
                                                    std::string& log) const;
  [[nodiscard]] std::optional<std::string> run(std::vector<std::string> flags, const std::vector<Input>& inputs,
                                               const std::string& result, std::string& log) const;
  template <class... Arguments> int call(const std::string& function, Arguments... arguments) const;

  const Job& job_;
  std::string architecture_;
  Library library_;
  std::string suffix_;
  std::string runtime_;
};

} // namespace kiln::rtc::cuda
