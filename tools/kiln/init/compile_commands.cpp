#include "tools/kiln/init/compile_commands.hpp"

#include "src/json/encoding.hpp"
#include "src/support/system.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <regex>

namespace kiln::cli::init {
namespace {

namespace fs = std::filesystem;

std::optional<Backend> vendor_of(const std::string& command) {
  static const std::regex cuda(R"((^|[/ "])nvcc[ "]|-x[ ",]*cu(da)?[ "])");
  static const std::regex hip(R"((^|[/ "])hipcc[ "]|-x[ ",]*hip[ "]|--offload-arch=gfx)");
  if (std::regex_search(command, cuda)) return Backend::cuda;
  return std::regex_search(command, hip) ? std::optional(Backend::hip) : std::nullopt;
}

std::vector<Source> read_entries(const nlohmann::json& entries, const fs::path& database, const Words& files) {
  std::vector<Source> sources(files.size());
  for (const nlohmann::json& entry : entries.get_ref<const nlohmann::json::array_t&>()) {
    const fs::path directory = database.parent_path() / entry.at("directory").get<std::string>();
    const fs::path file = entry.at("file").get<std::string>();
    const auto is_it = [&](const std::string& other) {
      std::error_code ignored;
      return fs::equivalent(directory / file, other, ignored);
    };
    // A build may compile a file twice; the first way counts.
    if (std::ranges::any_of(sources, is_it, &Source::path)) continue;
    const bool is_split = entry.contains("arguments");
    const std::string command = is_split ? entry.at("arguments").dump() : entry.at("command").get<std::string>();
    const std::optional<Backend> vendor = vendor_of(command);
    const auto named = std::ranges::find_if(files, is_it);
    if (files.empty() ? !vendor && file.extension() != ".cu" && file.extension() != ".hip" : named == files.end())
      continue;

    Source& source = files.empty() ? sources.emplace_back() : sources[static_cast<std::size_t>(named - files.begin())];
    source = {.path = files.empty() ? shown_path(file, directory) : shown_path(*named), .vendor = vendor};
    source.flags.add(is_split ? entry.at("arguments").get<Words>() : shell_words(command, database), directory);
  }
  return sources;
}

} // namespace

std::vector<Source> sources_in(const fs::path& database, const Words& files) {
  const auto fault = [&](std::string message) {
    return InputError(Diagnostic{.where = {database}, .message = std::move(message)});
  };
  // A large project's is past the limit for kiln's own formats.
  const std::optional<std::string> bytes = read_file(database);
  if (!bytes) throw fault("cannot read the compile commands: " + errno_text(errno));
  std::vector<Source> sources;
  try {
    sources = read_entries(nlohmann::json::parse(decode_text(*bytes, database).text), database, files);
  } catch (const nlohmann::json::exception& error) {
    throw fault(std::string(R"(this is no list of commands with "directory", "file" and "command" or "arguments": )") +
                error.what());
  }
  if (sources.empty()) throw fault("it has no CUDA or HIP source");
  for (std::size_t at = 0; at < files.size(); ++at)
    if (sources[at].path.empty())
      throw fault("it has no command for " + files[at] + "; give that file's flags after -- instead");
  return sources;
}

} // namespace kiln::cli::init
