#include "src/source/destination.hpp"

#include "src/source/tree.hpp"
#include "src/support/input.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace kiln {
namespace {

constexpr std::size_t telling_bytes = std::size_t{64} << 10U;

/// In any format of the self-test, the tuner or the benchmarks. A baseline may have been through a formatter.
bool holds_report(const std::filesystem::path& file) {
  const std::string start = read_start(file, telling_bytes);
  const std::string end = read_end(file, telling_bytes);
  const std::string_view last_line = split(trim(end), '\n').back();
  if (has_any(last_line, {" passed: ", " failed: "}) && has(last_line, " kernel") && has(last_line, " target"))
    return true;
  if (start.starts_with("test,mode,order,element_bytes,")) return true;
  if (start.starts_with("<")) return has_any(start, {"--page: #fff; --panel:", R"(<testsuites name="kiln selftest")"});
  std::string json = start + end;
  std::erase_if(json, [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; });
  if (json.starts_with("[")) return trim(start) == "[]" || has(json, R"("engine_name":"kiln")");
  return json.starts_with("{") &&
         ((has(json, R"("format":)") && has(json, R"("findings":[)")) || has(json, R"("driver":{"name":"kiln")"));
}

/// By content, which unlike a name or a time survives a checkout or a copy. It knows the files of every release.
bool holds_output(const std::filesystem::path& file, Output kind) {
  switch (kind) {
  case Output::report: return holds_report(file);
  case Output::bundle: return read_start(file, telling_bytes).starts_with("KILNBNDL");
  case Output::binary: return has(read_file(file, nullptr, input::bundle.most()).value_or(""), "kiln_digest_");
  case Output::header: break;
  }
  const std::string start = read_start(file, telling_bytes);
  if (file.filename() == "params.hpp") return start.starts_with("// Written by `kiln generate`");
  return start.starts_with("#pragma once") && has_any(start, {"#include <kiln/device/", "\nnamespace kiln {"});
}

} // namespace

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

void check_replaceable(const std::filesystem::path& file, Output kind,
                       const std::vector<std::filesystem::path>& inputs) {
  constexpr std::array nouns{"report", "bundle", "binary", "header"};
  const std::string noun = nouns.at(static_cast<std::size_t>(kind));
  std::error_code error;
  if (std::filesystem::is_other(file, error)) return; // A terminal or a pipe loses nothing.
  const std::filesystem::path full = weakly_canonical(absolute(file), error);
  for (const std::filesystem::path& input : inputs)
    if (!input.empty() && (equivalent(file, input, error) || full == weakly_canonical(absolute(input), error)))
      throw InputError("the " + noun + " would overwrite " + input.string() + "; give it another name");
  const bool is_taken = is_regular_file(file, error) ? file_size(file, error) != 0 && !holds_output(file, kind)
                                                     : is_symlink(file, error) && !exists(file, error);
  if (is_taken)
    throw InputError(
        fmt::format("the {0} would overwrite {1}, which is no {0} of kiln's; remove that file, or write elsewhere",
                    noun, file.string()));
}

void check_report_file(const std::filesystem::path& file, const std::vector<std::filesystem::path>& inputs) {
  check_writable(file);
  check_replaceable(file, Output::report, inputs);
}

std::vector<std::filesystem::path> files_of(const Program& program) {
  const params::Sources& sources = params::sources_of(program);
  if (sources.embedded) return {};
  if (sources.application) return {sources.application->file, sources.defaults};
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
