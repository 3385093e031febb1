#pragma once

#include "rtc/cuda/compiler/architecture.hpp"
#include "rtc/cuda/ir/assemble.hpp"
#include "src/support/library.hpp"

namespace kiln::rtc::cuda {

/// nvJitLink, for the objects of NVRTC and of nvcc. Its calls throw Failure.
class Linker {
public:
  /// Throws UnavailableError if the toolchain has none.
  Linker(const Codegen& codegen, const Architecture& architecture);

  /// The objects, optimised as one, as PTX. It may still use names that it does not define.
  [[nodiscard]] std::string link(const std::vector<Ir>& objects, std::string& log) const;
  /// A kernel that launches kernels `needs_runtime`.
  [[nodiscard]] MachineCode assemble(const std::string& ptx, bool needs_runtime) const;

  /// The files that it reads.
  [[nodiscard]] std::vector<std::string> files() const;

private:
  struct Input {
    int type;
    std::string_view bytes;
  };

  [[nodiscard]] std::string run(std::vector<std::string> flags, const std::vector<Input>& inputs,
                                const std::string& result, std::string& log) const;
  template <class... Arguments> int call(const std::string& function, Arguments... arguments) const;

  const Codegen& codegen_;
  std::string architecture_;
  Library library_;
  std::string suffix_;
  std::string runtime_;
};

} // namespace kiln::rtc::cuda
