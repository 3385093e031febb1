#pragma once

#include "rtc/cuda/ir/assemble.hpp"
#include "src/support/handle.hpp"
#include "src/support/library.hpp"
#include "src/support/system.hpp"

#include <nvrtc.h>

namespace kiln::rtc::cuda {

/// Single runs of NVRTC.
class NvrtcLibrary {
public:
  struct Compiled {
    Handle<nvrtcProgram> program{};
    bool ok = false;
    std::string log{};
    std::vector<KernelSymbol> kernels{};
    std::string folder{}; ///< The working directory, if it is to be kept out of the code.
  };

  explicit NvrtcLibrary(const Toolchain& toolchain);

  [[nodiscard]] std::string name() const;
  /// From 13.3 on it carries headers, which serve a source that has no toolkit's.
  [[nodiscard]] SourceSet with_own_headers(SourceSet source);
  [[nodiscard]] const std::vector<int>& architectures() const { return architectures_; }
  /// Where it looks for headers that a source lacks.
  [[nodiscard]] static std::vector<std::string> folders_of(const SourceSet& source);

  [[nodiscard]] Compiled run(const SourceSet& source, const std::vector<std::string>& more) const;
  [[nodiscard]] std::string ptx_of(const Compiled& compiled) const;

  [[nodiscard]] std::string object_of(const Compiled& compiled) const;

  /// What a compile to this PTX would have gone on to. Nothing if this NVRTC cannot be made to. Throws Failure.
  [[nodiscard]] std::optional<MachineCode> assemble(const Codegen& codegen, const std::string& architecture,
                                                    const std::string& ptx) const;
  /// Writes a precompiled header of the source's prefix into the working directory. Throws Failure.
  void precompile(SourceSet source, std::vector<std::string> flags);

private:
  using SizeOf = nvrtcResult (*)(nvrtcProgram, std::size_t*);
  using ContentOf = nvrtcResult (*)(nvrtcProgram, char*);

  [[nodiscard]] bool is_before(int major, int minor) const;
  void check(nvrtcResult result) const;
  [[nodiscard]] std::vector<std::string> options(const SourceSet& source) const;
  [[nodiscard]] Handle<nvrtcProgram> create(const SourceSet& source) const;
  [[nodiscard]] std::string lowered(const Handle<nvrtcProgram>& program, const std::string& address) const;
  [[nodiscard]] std::string bytes(const Handle<nvrtcProgram>& program, SizeOf size_of, ContentOf content_of) const;
  [[nodiscard]] std::string text(const Handle<nvrtcProgram>& program, SizeOf size_of, ContentOf content_of) const;

  Library library_;
  std::string path_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;
  std::optional<TemporaryDirectory> own_headers_;
  std::string prefix_log_; ///< The warnings of what is precompiled.
};

} // namespace kiln::rtc::cuda
