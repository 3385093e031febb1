#include "rtc/hip/compiler/hiprtc.hpp"

#include "src/support/handle.hpp"

#include <kiln/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc::hip {

// Each function returns hiprtcResult, where 0 is success; the arguments' types make its prototype.
template <class... Arguments> void Hiprtc::call(const char* function, Arguments... arguments) const {
  if (const int result = library_.get<int(Arguments...)>(function)(arguments...); result != 0)
    throw CompileError(fmt::format("{}: {}", function, library_.get<const char*(int)>("hiprtcGetErrorString")(result)));
}

std::string Hiprtc::fetch(const char* size_function, const char* function, void* program) const {
  std::size_t size = 0;
  call(size_function, program, &size);
  std::string bytes(size, '\0');
  if (size != 0) call(function, program, bytes.data());
  return bytes;
}

Compiled Hiprtc::module_of(const std::string& source, const std::vector<SourceFile>& headers,
                           std::vector<std::string> flags, bool relocatable) const {
  std::erase_if(flags, [](const std::string& flag) { return flag.find("-save-temps") != std::string::npos; });
  // With the first of these hiprtc hands out what the front end wrote. clang heeds the last.
  flags.insert(flags.end(),
               {"-fgpu-rdc", relocatable ? "-fgpu-rdc" : "-fno-gpu-rdc", "-S", "-Wno-unused-command-line-argument",
                "-Xclang", "-disable-llvm-passes", "-Xclang", "-no-emit-llvm-uselists"});

  std::vector<const char*> texts;
  std::vector<const char*> names;
  for (const SourceFile& header : headers) {
    texts.push_back(header.text.empty() ? "\n" : header.text.c_str()); // It refuses an empty header.
    names.push_back(header.name.c_str());
  }
  auto* const destroy = library_.get<int(void**)>("hiprtcDestroyProgram");
  void* created = nullptr;
  call("hiprtcCreateProgram", &created, source.c_str(), "kiln.hip", static_cast<int>(names.size()), texts.data(),
       names.data());
  const Handle<void*> program(created, [destroy](void* object) { destroy(&object); });

  std::vector<const char*> options;
  options.reserve(flags.size());
  for (const std::string& flag : flags) options.push_back(flag.c_str());
  auto* const run = library_.get<int(void*, int, const char**)>("hiprtcCompileProgram");
  Compiled result{.ok = run(program.get(), static_cast<int>(options.size()), options.data()) == 0};
  result.log = fetch("hiprtcGetProgramLogSize", "hiprtcGetProgramLog", program.get());
  std::erase(result.log, '\0');
  if (result.ok) result.module = fetch("hiprtcGetBitcodeSize", "hiprtcGetBitcode", program.get());
  return result;
}

} // namespace kiln::rtc::hip
