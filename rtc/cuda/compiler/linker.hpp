#pragma once

#include "rtc/cuda/compiler/architecture.hpp"
#include "rtc/cuda/ir/assemble.hpp"
#include "src/support/library.hpp"

namespace kiln::rtc::cuda {

/// nvJitLink, for the objects of NVRTC and of nvcc. Its calls throw Failure.
class Linker {
public:
  /// `compiler` is as "nvcc 12.6". Throws UnavailableError if there is none that can read its code.
  Linker(const Codegen& codegen, const Architecture& architecture, const std::string& compiler);

  /// If so, its PTX is too new for the compiler's ptxas.
  [[nodiscard]] bool is_newer_than_compiler() const;

  /// The objects, optimised as one, as PTX. It may still use names that it does not define.
  [[nodiscard]] std::string link(const LinkRequest& request, std::string& log) const;
  /// A kernel that launches kernels `needs_runtime`.
  [[nodiscard]] MachineCode assemble(const std::string& ptx, bool needs_runtime) const;
  /// An application's module, from a fatbin for each of its units.
  [[nodiscard]] MachineCode relink(const std::vector<std::string>& fatbins) const;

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
  int major_; ///< The compiler's version.
  int minor_;
  std::string path_;
  Library library_;
  std::string runtime_;
};

} // namespace kiln::rtc::cuda
