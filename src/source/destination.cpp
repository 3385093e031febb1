#include "src/source/destination.hpp"

#include "src/source/tree.hpp"
#include "src/support/system.hpp"

#include <unistd.h>

namespace kiln {

std::filesystem::path folder_above(const std::filesystem::path& file) {
  std::error_code error;
  std::filesystem::path folder = std::filesystem::absolute(file).parent_path();
  while (!std::filesystem::exists(folder, error) && folder.has_relative_path()) folder = folder.parent_path();
  return folder;
}

void check_writable(const std::filesystem::path& file) {
  const std::filesystem::path folder = folder_above(file);
  std::error_code error;
  int code = 0;
  if (std::filesystem::is_directory(file, error))
    code = EISDIR;
  else if (!std::filesystem::is_directory(folder, error))
    code = ENOTDIR;
  else if (std::filesystem::exists(file, error) && ::access(file.c_str(), W_OK) != 0)
    code = errno;
  else if (!std::filesystem::is_other(file, error))
    code = ::access(folder.c_str(), W_OK) == 0 ? 0 : errno;
  if (code != 0)
    throw InputError(Diagnostic{.where = {.file = file.string()}, .message = "cannot write it: " + errno_text(code)});
}

void check_report_file(const std::filesystem::path& file, const std::vector<std::filesystem::path>& inputs) {
  check_writable(file);
  std::error_code error;
  if (std::filesystem::is_other(file, error)) return; // A terminal or a pipe loses nothing.
  const std::filesystem::path full = weakly_canonical(absolute(file), error);
  for (const std::filesystem::path& input : inputs)
    if (!input.empty() && (equivalent(file, input, error) || full == weakly_canonical(absolute(input), error)))
      throw InputError("the report would overwrite " + input.string() + "; give it another name");
}

std::vector<std::filesystem::path> files_of(const Program& program) {
  const params::Sources& sources = params::sources_of(program);
  if (sources.embedded) return {};
  source::Tree tree(program);
  for (const params::SourceUse& use : params::source_uses(program)) try {
      (void)tree.closure(use.source, use.declared, use.options);
    } catch (const InputError&) {
      continue; // The compile reports it.
    }
  std::vector<std::filesystem::path> files{sources.folder / sources.defaults.filename()};
  for (const auto& [path, file] : tree.lookups())
    if (file != nullptr) files.push_back(sources.folder / path);
  return files;
}

} // namespace kiln
