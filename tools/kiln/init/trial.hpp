#pragma once

#include "rtc/plan/plan.hpp"
#include "rtc/toolchain/listed_kernel.hpp"
#include "src/source/tree.hpp"
#include "tools/kiln/init/proposal.hpp"

#include <kiln/compile.hpp>

#include <future>

namespace kiln::cli::init {

/// Texts that take the place of files, by path.
using Texts = std::map<std::string, std::string>;

/// Compiles proposals. Thread-safe. Each call throws as a compile does.
class Trial {
public:
  /// `options` need a cache: what one call has compiled, a later one finds there.
  Trial(std::string name, const CompileOptions& options, std::size_t source_count);

  /// The source as it is, with the bounds that it declares, into one binary that lists all its kernels.
  [[nodiscard]] Image whole(Proposal proposal, const Target& target, Texts texts = {}) const;
  /// The source alone as a relocatable object, in PTX or LLVM text. Empty if it does not compile.
  [[nodiscard]] std::string object(const Source& source, const Choices& choices, const Target& target) const;
  /// As an application would build the defaults of this source alone.
  void build(const Proposal& proposal, const std::vector<Target>& targets, const Target& target) const;
  /// Whether every compiler of its vendor that is installed knows it.
  [[nodiscard]] bool knows(const std::string& target) const;
  /// For work that may turn out to be wasted, and so starts only on a core that the sources leave idle.
  [[nodiscard]] std::launch speculation() const { return speculation_; }

private:
  [[nodiscard]] rtc::Request request_for(Proposal proposal, const Target& target, Texts texts) const;

  std::string name_;
  std::launch speculation_;
  Compiler inspecting_; ///< It keeps the assembly.
  Compiler building_;
};

/// Calls `take` with all of the items, and with each half of what it turns down.
template <class Item, class Take> void take_most(std::span<const Item> items, const Take& take) {
  try {
    if (items.empty() || take(items)) return;
  } catch (const CompileError&) { // NOLINT(bugprone-empty-catch): so is each of these.
  } catch (const InputError&) {   // NOLINT(bugprone-empty-catch)
  }
  if (items.size() == 1) return;
  take_most(items.first(items.size() / 2), take);
  take_most(items.subspan(items.size() / 2), take);
}

/// Those in an image from `Trial::whole`, without kiln's own.
[[nodiscard]] std::vector<rtc::ListedKernel> kernels_in(const Image& image);

/// The files behind an image from `Trial::whole`.
struct FilesOf {
  explicit FilesOf(const Image& image);

  [[nodiscard]] bool names(std::string_view identifier) const;

  source::Tree tree;
  std::vector<source::Closure> sources{}; ///< Its own, then those that it links.
};

} // namespace kiln::cli::init
