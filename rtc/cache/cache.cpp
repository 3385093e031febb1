#include "rtc/cache/cache.hpp"

#include "rtc/cache/difference.hpp"
#include "rtc/cache/entry.hpp"
#include "rtc/cache/lock_files.hpp"
#include "rtc/cache/snapshot.hpp"
#include "rtc/cache/upkeep.hpp"
#include "src/support/build_info.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <ranges>

namespace kiln::rtc {
namespace cache {

struct Observed {
  Toolchain toolchain{};
  FileTime when = std::chrono::system_clock::now();
  Digest code_signature{};
  Digest headers_signature{};

  std::mutex mutex{};
  std::map<Digest, Digest> dependencies{}; ///< From a list of paths to their content.
  std::map<Digest, bool> absent{};         ///< From a list of paths to whether none exists.
};

namespace {

/// All entries of one binary's variants start alike, so a miss can be explained without reading the others.
Digest family_of(const CacheKey& key) { return Digest::of(key.label); }

Digest entry_key(const CacheKey& key, const ToolchainIdentity& toolchain) {
  return Digest{.low = entry_header.format}
      .then(key.digest)
      .then(key.generated)
      .then(toolchain.code)
      .then(key.reads_toolkit ? toolchain.headers : Digest{});
}

std::string entry_name(const CacheKey& key, const ToolchainIdentity& toolchain) {
  return file_name(Kind::entry, family_of(key), entry_key(key, toolchain).hex());
}

std::string note_name(const Digest& key) { return file_name(Kind::hash, key.then(build_info::id())); }

std::vector<KeyField> all_fields(const CacheKey& key, const ToolchainIdentity& toolchain) {
  std::vector<KeyField> all = key.fields;
  all.push_back({"the compiler", toolchain.code.hex()});
  if (key.reads_toolkit) all.push_back({"a toolkit header", toolchain.headers.hex()});
  return all;
}

/// Whether the toolchain is still as it was when the key was made.
bool unchanged(const Observed& observed, bool with_headers) {
  return Snapshot::of_files(observed.toolchain.files).stat_signature() == observed.code_signature &&
         (!with_headers ||
          Snapshot::of_folders(observed.toolchain.header_dirs).stat_signature() == observed.headers_signature);
}

} // namespace
} // namespace cache

using cache::Entry;
using cache::Folder;
using cache::Snapshot;
using cache::StoredFile;

struct Cache::State {
  /// Each kind is reported once.
  enum class Trouble { folder, size, damage };

  NoticeHandler on_notice;
  bool explain_misses = false;
  std::vector<Folder> searched; ///< The site's, then `own`.
  const Folder* own = nullptr;
  std::optional<cache::SizeCounter> counter;
  std::shared_ptr<cache::LockFiles> locks;

  std::atomic<FileTime> last_store = FileTime::max(); ///< By anyone, as of the last `observe`.
  std::atomic<bool> writable = true;                  ///< The last store worked.
  std::mutex notice_mutex;
  std::set<Trouble> reported;

  void notify(Diagnostic diagnostic, std::optional<Trouble> trouble = std::nullopt) {
    const std::lock_guard lock(notice_mutex);
    diagnostic.level = Level::notice;
    if (on_notice && (!trouble || reported.insert(*trouble).second)) on_notice(diagnostic);
  }

  std::optional<Folder> usable_folder(const CacheOptions& options) {
    std::optional<Folder> folder = cache::own_folder(options);
    const std::string danger = folder ? folder->why_unsafe() : "";
    if (folder && danger.empty()) return folder;
    notify({.message = (folder ? "the cache " + folder->path() + " is not used, because " + danger
                               : "there is no cache, because HOME is not set") +
                       "; KILN_CACHE_DIR names a folder to use"},
           Trouble::folder);
    return std::nullopt;
  }

  std::uint64_t usable_limit(const CacheOptions& options) {
    try {
      return cache::size_limit(options);
    } catch (const InputError& error) {
      notify({.message = error.diagnostic().message + "; the limit is " + cache::size_text(cache::default_size_limit)});
      return cache::default_size_limit;
    }
  }

  /// A file that was used since the last store already ranks above all that were not, so most hits write nothing.
  void mark_used(const Folder& folder, const StoredFile& file) const {
    if (&folder != own) return;
    if (file.used <= last_store.load() || file.used + std::chrono::hours(1) < std::chrono::system_clock::now())
      ::futimens(file.file.get(), nullptr);
  }

  /// The `files` and `output` of something small that `keep` has stored. A site's may be older.
  std::optional<std::pair<Digest, std::string>> recall(const std::string& name) const {
    for (const Folder& folder : searched | std::views::reverse) {
      const std::optional<StoredFile> file = folder.read(name);
      if (const std::optional<Entry> entry = file ? Entry::decode(file->bytes, name) : std::nullopt) {
        mark_used(folder, *file);
        return std::pair(entry->files, std::string(entry->output));
      }
    }
    return std::nullopt;
  }

  void keep(const std::string& name, const std::string& bytes) {
    if (own != nullptr && own->publish(name, bytes) == 0) counter->add(bytes.size());
  }

  /// A hash of the files' content, remembered under their stat signature.
  Digest content_of(const Snapshot& snapshot) {
    const std::string name = file_name(cache::Kind::hash, snapshot.stat_signature());
    if (const auto known = recall(name)) return known->first;
    // Should a file change while it is read, its old stat signature never comes back, and this hash is never asked for.
    const Digest content = snapshot.hash_content();
    if (snapshot.settled()) keep(name, Entry{.name = name, .files = content}.encode());
    return content;
  }

  /// `look()`, once for each list in a compile.
  template <class T>
  static T once_for(const std::vector<std::string>& paths, cache::Observed* observed,
                    std::map<Digest, T> cache::Observed::* answers, const auto& look) {
    if (observed == nullptr) return look();
    const Digest list = Digest::of(wire::pack(paths));
    const std::lock_guard lock(observed->mutex);
    std::map<Digest, T>& known = observed->*answers;
    if (!known.contains(list)) known.emplace(list, look());
    return known[list];
  }

  Digest dependencies_now(const std::vector<std::string>& paths, cache::Observed* observed) {
    if (paths.empty()) return {};
    return once_for(paths, observed, &cache::Observed::dependencies,
                    [&] { return content_of(Snapshot::of_files(paths)); });
  }

  Digest files_now(const Inputs& inputs, cache::Observed* observed) {
    const Digest headers = dependencies_now(inputs.headers, observed);
    return inputs.tools.empty() ? headers : headers.then(dependencies_now(inputs.tools, observed));
  }

  static bool none_exists(const std::vector<std::string>& paths, cache::Observed* observed) {
    const auto exists = [](const std::string& path) { return ::access(path.c_str(), F_OK) == 0; };
    return paths.empty() ||
           once_for(paths, observed, &cache::Observed::absent, [&] { return std::ranges::none_of(paths, exists); });
  }

  std::optional<Product> find_in(const Folder& folder, EntryId& id, cache::Observed* observed) {
    const std::string& name = id.name;
    const std::optional<StoredFile> file = folder.read(name);
    if (!file) return std::nullopt;
    const std::optional<Entry> entry = Entry::decode(file->bytes, name);
    if (!entry) {
      notify({.where = {.file = folder.path_of(name)}, .message = "this cache entry is damaged and is not used"},
             Trouble::damage);
      return std::nullopt;
    }
    auto product = wire::unpack<Product>(entry->output);
    const Inputs& inputs = provenance_of(product).inputs;
    if (files_now(inputs, observed) != entry->files || !none_exists(inputs.absent, observed)) return std::nullopt;
    mark_used(folder, *file);
    id.checksum = cache::FileHeader::checksum_in(file->bytes);
    return product;
  }

  /// Fills in the checksum of `id`.
  std::optional<Product> find(EntryId& id, cache::Observed* observed) {
    for (const Folder& folder : searched)
      if (std::optional<Product> product = find_in(folder, id, observed)) return product;
    return std::nullopt;
  }

  std::string why_missed(const CacheKey& key, const ToolchainIdentity& toolchain) const {
    const std::string wanted_name = cache::entry_name(key, toolchain);
    const std::string family = cache::family_of(key).hex();
    const std::vector<KeyField> wanted = cache::all_fields(key, toolchain);
    std::optional<std::vector<std::string>> nearest;
    FileTime nearest_used;
    for (const Folder& folder : searched) {
      for (const std::string& name : folder.names()) {
        const std::optional<StoredFile> file = name.starts_with(family) ? folder.read(name) : std::nullopt;
        if (!file) continue;
        const std::optional<Entry> entry = Entry::decode(file->bytes, name);
        if (name == wanted_name)
          return entry ? "a system header that it includes differs, or another file that only the compiler names"
                       : "its entry is damaged";
        if (!entry) continue;
        auto found = cache::differences(wanted, wire::unpack<std::vector<KeyField>>(entry->fields));
        if (!nearest || std::pair(found.size(), nearest_used) < std::pair(nearest->size(), file->used)) {
          nearest = std::move(found);
          nearest_used = file->used;
        }
      }
    }
    if (!nearest) return "it was never compiled for this target, or has been evicted";
    return nearest->empty() ? "kiln itself, or the wrapper that it generates, differs" : abridge(*nearest);
  }
};

Cache::Cache(const CacheOptions& options, NoticeHandler on_notice) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.on_notice = std::move(on_notice);
  state.explain_misses = options.explain_misses;
  if (!options.enabled) return;
  state.searched = cache::site_folders(options);
  if (const std::optional<Folder> folder = state.usable_folder(options)) {
    folder->make_private();
    state.own = &state.searched.emplace_back(*folder);
    state.counter.emplace(*folder, state.usable_limit(options));
    state.locks = std::make_shared<cache::LockFiles>(*folder);
  }
}

Cache::~Cache() = default;

std::shared_ptr<cache::Observed> Cache::observe() {
  if (state_->counter) state_->last_store = state_->counter->last_store();
  return std::make_shared<cache::Observed>();
}

ToolchainIdentity Cache::identify(const Toolchain& toolchain, bool with_headers) {
  if (state_->searched.empty()) return {};
  ToolchainIdentity identity{.observed = observe()};
  identity.observed->toolchain = toolchain;

  const Snapshot code = Snapshot::of_files(toolchain.files);
  identity.observed->code_signature = code.stat_signature();
  identity.code = state_->content_of(code).then(toolchain.traits);
  if (with_headers) {
    const Snapshot headers = Snapshot::of_folders(toolchain.header_dirs);
    identity.observed->headers_signature = headers.stat_signature();
    identity.headers = state_->content_of(headers);
  }
  return identity;
}

std::optional<Product> Cache::find(const CacheKey& key, const ToolchainIdentity& toolchain, EntryId* found) {
  EntryId id{cache::entry_name(key, toolchain)};
  std::optional<Product> product = state_->find(id, toolchain.observed.get());
  if (product && found != nullptr) *found = std::move(id);
  return product;
}

std::optional<Product> Cache::find_again(const EntryId& entry, cache::Observed* observed) {
  EntryId id{entry.name};
  std::optional<Product> product = state_->find(id, observed);
  return id.checksum == entry.checksum ? std::move(product) : std::nullopt;
}

std::unique_ptr<CacheLock> Cache::try_lock(const CacheKey& key, const ToolchainIdentity& toolchain) {
  // Where results cannot be stored, waiting for another would only make all compile in turn.
  if (!state_->locks || !state_->writable) return std::make_unique<CacheLock>();
  return state_->locks->try_lock(cache::entry_key(key, toolchain));
}

EntryId Cache::store(const CacheKey& key, const ToolchainIdentity& toolchain, const Product& product) {
  State& state = *state_;
  if (state.own == nullptr) return {};
  const Inputs& inputs = provenance_of(product).inputs;

  // If an input changed during the compile, there is no telling which version the binary was made from.
  const cache::Observed* observed = toolchain.observed.get();
  const Digest files = state.files_now(inputs, toolchain.observed.get());
  if (observed != nullptr && (!cache::unchanged(*observed, key.reads_toolkit) ||
                              Snapshot::of_files(inputs.headers).changed_after(observed->when) ||
                              Snapshot::of_files(inputs.tools).changed_after(observed->when)))
    return {};

  const std::string name = cache::entry_name(key, toolchain);
  const std::string bytes =
      Entry{name, files, wire::pack(cache::all_fields(key, toolchain)), wire::pack(product)}.encode();
  if (!state.counter->fits(bytes.size())) {
    state.notify({.message = "a binary of " + cache::size_text(bytes.size()) +
                             " is not cached, because the cache's limit is " +
                             cache::size_text(state.counter->limit())},
                 State::Trouble::size);
    return {};
  }
  const int code = state.own->publish(name, bytes);
  state.writable = code == 0;
  if (code != 0) {
    state.notify({.message = "cannot write to the cache " + state.own->path() + ": " + errno_text(code) +
                             "; kernels will be compiled again at the next start"},
                 State::Trouble::folder);
    return {};
  }
  state.counter->add(bytes.size());
  return {name, cache::FileHeader::checksum_in(bytes)};
}

std::optional<std::string> Cache::noted(const Digest& key) const {
  auto known = state_->recall(cache::note_name(key));
  return known ? std::optional(std::move(known->second)) : std::nullopt;
}

void Cache::note(const Digest& key, const std::string& text) {
  if (!state_->counter || noted(key) == text) return;
  const std::string name = cache::note_name(key);
  const std::string bytes = Entry{.name = name, .output = text}.encode();
  if (state_->counter->has_room(bytes.size())) state_->keep(name, bytes);
}

void Cache::explain_miss(const CacheKey& key, const ToolchainIdentity& toolchain) {
  if (!state_->explain_misses) return;
  const std::string reason = state_->searched.empty() ? "the cache is off" : state_->why_missed(key, toolchain);
  state_->notify({.message = "cache miss for " + abridge(key.kernels) + ": " + reason, .kernels = key.kernels});
}

} // namespace kiln::rtc
