#include "rtc/build/extra_source.hpp"

#include "src/emit/wrapper.hpp"
#include "src/source/tree.hpp"

#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace kiln::rtc {

Image compile_extra(const Compiler& compiler, const Settings& settings, const std::string& source,
                    const std::string& entry) {
  std::vector<std::size_t> all(params::resolve(settings).entry_count);
  std::iota(all.begin(), all.end(), std::size_t{0});
  // A machine may have only the compiler that the program needs.
  const bool all_full = std::ranges::all_of(params::resolve(settings).kernels, [](const params::Kernel& kernel) {
    return kernel.source.empty() || !kernel.on_backend || kernel.compiler == params::CompilerKind::full;
  });
  // A program of its own, to which the real wrapper is one more header.
  const std::string include = "<" + source::wrapper_name(settings.program()) + ">";
  const Program program = Program::from_memory(
      fmt::format(
          R"({{"name": "{}_extra", "kernels": {{"{}": {{"source": "extra.cu", "entry": "{}", "threads": {}, "compiler": "{}"}}}}}})",
          settings.program().name(), extra_kernel, entry, settings.target().warp_size(), all_full ? "full" : "rtc"),
      {{"extra.cu", replace_all(source, include, "\"values.hpp\"")},
       {"values.hpp", emit::wrapper(emit::View(settings, all))}},
      "<kiln>/extra.json");
  return compiler.compile(Settings(program, settings.target()));
}

} // namespace kiln::rtc
