#include "tools/kiln/preload.hpp"

#include "rtc/application/host_file.hpp"
#include "src/support/library.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

namespace kiln::cli {

std::filesystem::path installed_module(const std::string& name) {
  const std::filesystem::path folder = executable_path().parent_path();
  const auto library = library_in({folder / KILN_PROGRAMS_TO_LIBRARY / "kiln", folder / "../lib"}, {name});
  if (!library) throw UnavailableError(name + " is not installed with " + executable_path().string());
  return *library;
}

std::string preloaded_hooks() {
  const std::string library = installed_module("libkiln-preload.so");
  if (has_any(library, {" ", ":"}))
    throw UnavailableError("the loader cannot preload " + library +
                           ", whose path has a space or a colon; link with kiln::attach");
  const std::optional<std::string> others = environment("LD_PRELOAD");
  return (others ? *others + ":" : "") + library;
}

void require_a_way_in(const std::filesystem::path& program, const std::string& command) {
  namespace application = rtc::application;
  if (application::has_shared_runtime(program) || !application::libraries_of(program).attached.empty() ||
      application::modules_in(MappedFile(program).bytes()).modules.empty())
    return;
  throw InputError(Diagnostic{
      .where = {program},
      .message = "its CUDA runtime is static, so " + command + " cannot reach its kernels",
      .notes = {
          {.message = "link it with kiln::attach or `pkg-config --libs kiln-attach`, or with nvcc's -cudart shared"}}});
}

} // namespace kiln::cli
