#include "rtc/cache/upkeep.hpp"
#include "tools/kiln/flags.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace kiln::cli {
namespace {

namespace cache = rtc::cache;

struct CacheFlags {
  std::string directory{};
  bool json = false;
  bool remove = false;
  std::string max_size{};

  [[nodiscard]] CacheOptions options() const { return {.directory = directory}; }

  /// A folder that is not there yet is an empty cache; one that cannot be listed is an error.
  [[nodiscard]] cache::Folder folder() const {
    const std::optional<cache::Folder> found = cache::own_folder(options());
    if (!found) throw InputError("there is no cache, because HOME is not set; --cache names a folder");
    if (::access(found->path_of(".").c_str(), R_OK) != 0 && errno != ENOENT) {
      const std::string reason = errno_text(errno);
      throw InputError(Diagnostic{.where = {.file = found->path()}, .message = "cannot list this cache: " + reason});
    }
    return *found;
  }

  void report(const nlohmann::ordered_json& object, const std::string& text) const {
    fmt::print("{}\n", json ? object.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) : text);
  }
};

std::string entries_text(std::uint64_t count) { return fmt::format("{} {}", count, count == 1 ? "entry" : "entries"); }

std::string usage_text(const cache::Usage& usage) {
  return entries_text(usage.entries) + " (" + cache::size_text(usage.bytes) + ")";
}

int show_cache(const CacheFlags& flags) {
  const cache::Folder folder = flags.folder();
  const cache::Usage usage = cache::measure(folder);
  const std::uint64_t limit = cache::size_limit(flags.options());
  const std::string danger = folder.why_unsafe();
  std::string text = fmt::format("folder  {}{}\nholds   {}\nlimit   {}", folder.path(),
                                 danger.empty() ? "" : " (not used, because " + danger + ")", usage_text(usage),
                                 cache::size_text(limit));
  auto sites = nlohmann::ordered_json::array();
  for (const cache::Folder& site : cache::site_folders(flags.options())) {
    const cache::Usage held = cache::measure(site);
    sites.push_back({{"directory", site.path()}, {"entries", held.entries}, {"bytes", held.bytes}});
    text += fmt::format("\nsite    {}: {}", site.path(), usage_text(held));
  }
  flags.report({{"directory", folder.path()},
                {"entries", usage.entries},
                {"bytes", usage.bytes},
                {"max_bytes", limit},
                {"usable", danger.empty()},
                {"reason", danger},
                {"sites", sites}},
               text);
  return 0;
}

int verify_cache(const CacheFlags& flags) {
  const cache::Folder folder = flags.folder();
  const cache::Verified verified = cache::verify(folder);
  std::size_t removed = 0;
  for (const std::string& name : verified.damaged) {
    if (flags.remove && folder.remove(name)) {
      ++removed;
      continue;
    }
    const std::string advice = flags.remove ? "it cannot be removed: " + errno_text(errno) : "--remove deletes it";
    print({.where = {.file = folder.path_of(name)}, .message = "this file is damaged and is never used; " + advice});
  }
  for (const std::string& name : verified.unreadable)
    print({.where = {.file = folder.path_of(name)}, .message = "this file cannot be read, or others may write to it"});

  const bool ok = removed == verified.damaged.size() && verified.unreadable.empty();
  std::string text = fmt::format("{} intact, {} damaged", entries_text(verified.intact), verified.damaged.size());
  if (flags.remove) text += fmt::format(", {} removed", removed);
  if (!verified.unreadable.empty()) text += fmt::format(", {} unreadable", verified.unreadable.size());
  if (verified.other_format != 0) text += fmt::format(", {} in another release's format", verified.other_format);
  flags.report({{"directory", folder.path()},
                {"ok", ok},
                {"intact", verified.intact},
                {"other_format", verified.other_format},
                {"damaged", verified.damaged},
                {"unreadable", verified.unreadable},
                {"removed", removed}},
               text);
  return ok ? 0 : 1;
}

int report_sweep(const CacheFlags& flags, const cache::Folder& folder, const cache::Swept& swept) {
  for (const std::string& failure : swept.failures) print({.message = "cannot remove " + failure});
  flags.report({{"directory", folder.path()},
                {"ok", swept.failures.empty()},
                {"removed_entries", swept.removed.entries},
                {"removed_bytes", swept.removed.bytes},
                {"entries", swept.kept.entries},
                {"bytes", swept.kept.bytes}},
               fmt::format("removed {}, kept {}", usage_text(swept.removed), usage_text(swept.kept)));
  return swept.failures.empty() ? 0 : 1;
}

int prune_cache(const CacheFlags& flags) {
  const std::uint64_t most =
      flags.max_size.empty() ? cache::size_limit(flags.options()) : cache::parse_size(flags.max_size, "--max-size");
  const cache::Folder folder = flags.folder();
  return report_sweep(flags, folder, cache::prune(folder, most));
}

int clear_cache(const CacheFlags& flags) {
  const cache::Folder folder = flags.folder();
  return report_sweep(flags, folder, cache::clear(folder));
}

void define_cache(const Command& command) {
  const auto flags = std::make_shared<CacheFlags>();
  const auto declare = [&](const Command& where) {
    where.option("--cache", &flags->directory, "The cache folder", "DIR");
    where.option("--json", &flags->json, "Print JSON, and nothing else, on standard output");
  };
  const auto add = [&](const char* name, const char* help, int (*action)(const CacheFlags&)) {
    const Command verb = command.subcommand(name, help);
    declare(verb);
    verb.action([flags, action] { return action(*flags); });
    return verb;
  };
  declare(command);
  add("info", "Show where the cache is and how full", show_cache);
  add("verify", "Check every entry against its checksum", verify_cache)
      .option("--remove", &flags->remove, "Delete the damaged ones");
  add("prune", "Remove the least recently used entries until the cache fits its limit", prune_cache)
      .option("--max-size", &flags->max_size, "Prune to this size instead: 500M, 2G", "SIZE");
  add("clear", "Remove every entry, and no file that is not kiln's", clear_cache);
}

const Registration cache_registration(90, "cache", "Look after the cache of compiled kernels", define_cache);

} // namespace
} // namespace kiln::cli
