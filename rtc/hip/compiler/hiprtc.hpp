#pragma once

#include "rtc/toolchain/source_set.hpp"
#include "src/support/library.hpp"

namespace kiln::rtc::hip {

struct Compiled {
  bool ok = false;
  std::string log{};
  std::string module{};
};

/// The hiprtc library. Its declarations are those of <hip/hiprtc.h> in ROCm 6 and 7.
class Hiprtc {
public:
  explicit Hiprtc(const std::string& path) : library_(path) { (void)library_.get<void()>("hiprtcCompileProgram"); }

  /// Runs the front end alone, and gives the text of an unoptimised module. It crashes on a target that comgr does not
  /// know.
  [[nodiscard]] Compiled module_of(const std::string& source, const std::vector<SourceFile>& headers,
                                   std::vector<std::string> flags, bool relocatable) const;

private:
  template <class... Arguments> void call(const char* function, Arguments... arguments) const;
  [[nodiscard]] std::string fetch(const char* size_function, const char* function, void* program) const;

  Library library_;
};

} // namespace kiln::rtc::hip
