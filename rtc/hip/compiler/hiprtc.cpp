#include "rtc/hip/compiler/hiprtc.hpp"

#include "rtc/backend/handle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace kiln::rtc::hip {
namespace {

// hiprtc appends static variables for each name expression. They draw warnings, and clang emits them in an order
// that varies from run to run unless they lose the keyword. Each source of a link has the same ones.
constexpr const char* before_name_expressions = R"(
#pragma clang diagnostic ignored "-Weverything"
#ifdef __CLANG_RDC__
#define static __attribute__((weak))
#else
#define static
#endif
#line 1 "<kernel names>"
)";

} // namespace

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

Compiled Hiprtc::compile(const std::string& source, const std::vector<JobFile>& headers,
                         const std::vector<std::string>& flags,
                         const std::vector<std::string>& name_expressions) const {
  std::vector<const char*> texts;
  std::vector<const char*> names;
  for (const JobFile& header : headers) {
    texts.push_back(header.text.empty() ? "\n" : header.text.c_str()); // It refuses an empty header.
    names.push_back(header.name.c_str());
  }
  auto* const destroy = library_.get<int(void**)>("hiprtcDestroyProgram");
  void* created = nullptr;
  call("hiprtcCreateProgram", &created, (source + before_name_expressions).c_str(), "kiln.hip",
       static_cast<int>(names.size()), texts.data(), names.data());
  const Handle<void*> program(created, [destroy](void* object) { destroy(&object); });
  // Two kernels may have one entry, and a repeated expression breaks the code that hiprtc adds for it.
  for (const std::string& expression : std::set(name_expressions.begin(), name_expressions.end()))
    call("hiprtcAddNameExpression", program.get(), expression.c_str());

  std::vector<const char*> options;
  options.reserve(flags.size());
  for (const std::string& flag : flags) options.push_back(flag.c_str());
  auto* const run = library_.get<int(void*, int, const char**)>("hiprtcCompileProgram");
  Compiled result{.ok = run(program.get(), static_cast<int>(options.size()), options.data()) == 0};
  result.log = fetch("hiprtcGetProgramLogSize", "hiprtcGetProgramLog", program.get());
  std::erase(result.log, '\0');
  if (!result.ok) return result;

  result.code = std::ranges::count(flags, "-fgpu-rdc") != 0
                    ? fetch("hiprtcGetBitcodeSize", "hiprtcGetBitcode", program.get())
                    : fetch("hiprtcGetCodeSize", "hiprtcGetCode", program.get());
  auto* const lowered_name = library_.get<int(void*, const char*, const char**)>("hiprtcGetLoweredName");
  for (const std::string& expression : name_expressions) {
    const char* symbol = nullptr;
    // It has no name for a function that is not a kernel, which the caller reports.
    const bool named = lowered_name(program.get(), expression.c_str(), &symbol) == 0;
    result.symbols.emplace_back(named ? symbol : "");
  }
  return result;
}

} // namespace kiln::rtc::hip
