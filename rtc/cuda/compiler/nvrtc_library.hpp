#pragma once

#include "rtc/backend/job.hpp"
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
    std::string log{};
    Output output{};      ///< With the kernels' symbols.
    std::string folder{}; ///< The working directory, if it is to be kept out of the code.
  };

  explicit NvrtcLibrary(const Toolchain& toolchain);

  [[nodiscard]] std::string name() const;
  /// From 13.3 on it carries headers, which serve a job that has no toolkit's.
  [[nodiscard]] Job with_own_headers(Job job);
  [[nodiscard]] const std::vector<int>& architectures() const { return architectures_; }
  /// Where it looks for headers that a job lacks.
  [[nodiscard]] static std::vector<std::string> folders_of(const Job& job);

  [[nodiscard]] Compiled run(const Job& job, const std::string& architecture, std::vector<std::string> more) const;
  [[nodiscard]] std::string ptx_of(const Compiled& compiled) const;
  [[nodiscard]] std::string cubin_of(const Compiled& compiled) const;
  [[nodiscard]] std::string object_of(const Compiled& compiled) const;

  /// The cubin that a compile to this PTX would have gone on to; empty if it fails. Adds ptxas's report to `log`.
  [[nodiscard]] std::string assemble(const Job& job, const std::string& architecture, const std::string& ptx,
                                     std::string& log) const;
  /// Writes a precompiled header of the job's lead into the working directory, and gives whether that worked.
  [[nodiscard]] bool precompile(const Job& job, const std::string& architecture);

private:
  using SizeOf = nvrtcResult (*)(nvrtcProgram, std::size_t*);
  using ContentOf = nvrtcResult (*)(nvrtcProgram, char*);

  [[nodiscard]] bool is_before(int major, int minor) const;
  void check(nvrtcResult result) const;
  [[nodiscard]] std::vector<std::string> options(const Job& job, const std::string& architecture) const;
  [[nodiscard]] Handle<nvrtcProgram> create(const Job& job) const;
  [[nodiscard]] std::string lowered(const Handle<nvrtcProgram>& program, const std::string& address) const;
  [[nodiscard]] std::string bytes(const Handle<nvrtcProgram>& program, SizeOf size_of, ContentOf content_of) const;
  [[nodiscard]] std::string text(const Handle<nvrtcProgram>& program, SizeOf size_of, ContentOf content_of) const;

  Library library_;
  std::string path_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;
  std::optional<TemporaryDirectory> own_headers_;
  std::string lead_log_; ///< The warnings of what is precompiled.
};

} // namespace kiln::rtc::cuda
