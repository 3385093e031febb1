#pragma once

#include "src/support/digest.hpp"
#include "tools/kiln/init/proposal.hpp"

// What `kiln init` reads from the binaries of its trials.
namespace kiln::cli::init {

struct KernelCode {
  Digest data{}; ///< Its name, parameters and bounds, and the variables that it reaches.
  /// Either may be the same. NVRTC's PTX has wider addresses in shared memory, and the order of variables shows in
  /// SASS.
  Digest instructions{};
  Digest machine_code{};
};

[[nodiscard]] bool operator==(const KernelCode& one, const KernelCode& other);

/// Equal for the same kernels with the same code and data, whatever lines they came from. On NVIDIA that holds between
/// NVRTC and nvcc too.
class Code {
public:
  /// From `Trial::whole`.
  explicit Code(const Image& image);

  friend bool operator==(const Code&, const Code&) = default;

private:
  std::vector<KernelCode> kernels_;
};

/// Of an image from `Trial::whole`, by the kernels' symbols.
[[nodiscard]] std::map<std::string, Launch> launches_in(const Image& image);

} // namespace kiln::cli::init
