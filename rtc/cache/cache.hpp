#pragma once

#include "rtc/plan/cache_key.hpp"
#include "rtc/toolchain/products.hpp"
#include "rtc/toolchain/toolchain.hpp"

#include <kiln/options.hpp>

#include <memory>
#include <optional>

namespace kiln::rtc {

namespace cache {
struct Observed;
}

/// Holds for one compile, during which each system header is looked at once.
struct ToolchainIdentity {
  Digest code{};
  Digest headers{};                            ///< Zero unless asked for.
  std::shared_ptr<cache::Observed> observed{}; ///< The files behind the two, and when they were seen.
};

/// The right to compile one entry, among all processes that share a cache. Given up when it goes.
class CacheLock {
public:
  virtual ~CacheLock() = default;
};

/// The disk cache. Thread-safe. Trouble with it is one notice and a miss, never an error.
/// When it is disabled, all finds miss, all locks are granted and nothing is hashed.
class Cache {
public:
  Cache(const CacheOptions& options, NoticeHandler on_notice);
  ~Cache();

  /// A hash of the toolchain's content. Called once for each compile, so it must be quick when remembered.
  [[nodiscard]] ToolchainIdentity identify(const Toolchain& toolchain, bool with_headers);

  [[nodiscard]] std::optional<Product> find(const CacheKey& key, const ToolchainIdentity& toolchain,
                                            EntryId* found = nullptr);
  /// For one compile's calls of `find_again`.
  [[nodiscard]] std::shared_ptr<cache::Observed> observe();
  /// The same entry as before, unless it or a file that it depends on has changed.
  [[nodiscard]] std::optional<Product> find_again(const EntryId& entry, cache::Observed* observed);
  /// Never waits. Null while another's lock is alive; a dead or stopped holder loses it in bounded time.
  [[nodiscard]] std::unique_ptr<CacheLock> try_lock(const CacheKey& key, const ToolchainIdentity& toolchain);
  EntryId store(const CacheKey& key, const ToolchainIdentity& toolchain, const Product& product);
  /// What `note` last stored under this key, in this build of kiln.
  [[nodiscard]] std::optional<std::string> noted(const Digest& key) const;
  /// A note saves far less than an entry does, so it is dropped if it would evict one.
  void note(const Digest& key, const std::string& text);
  /// If `explain_misses` is on, gives a notice of how this differs from the nearest stored entry.
  void explain_miss(const CacheKey& key, const ToolchainIdentity& toolchain);

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace kiln::rtc
