#pragma once

#include "rtc/plan/cache_key.hpp"
#include "rtc/toolchain/requests.hpp"
#include "src/emit/wrapper.hpp"
#include "src/source/builtin.hpp"
#include "src/source/tree.hpp"

#include <kiln/runtime.hpp>

#include <deque>
#include <functional>

namespace kiln::rtc {

/// Kernels of one source that are compiled together, or a source that kernels link.
struct Unit {
  std::shared_ptr<const source::Closure> closure;
  emit::View view;
  std::vector<std::size_t> kernels{}; ///< Into `Resolved::kernels`.
  std::vector<std::size_t> others{};  ///< The source's other kernels.
  std::size_t like = 0;       ///< The kernel whose math, options and compiler it has: its first, or one that links it.
  std::string source_path{};  ///< As its first kernel names the source; the same in all units of that source.
  bool shares_source = false; ///< The source makes other binaries too.
  /// If it is a shard that was split off only to compile in parallel, the kernels of all shards.
  std::vector<std::size_t> whole{};
  bool relocatable = false; ///< It makes an object, and the link stage the binary.
  bool as_text = false;     ///< As in `SourceSet`.
  std::vector<const Unit*> links{};
  const params::LinkedSource* linked_as = nullptr; ///< If it holds no kernel.
  std::vector<source::ComputedInclude> computed{}; ///< Those that `closure` was made with.
  bool has_folders = false;                        ///< Whether headers outside the program may find one of its own.
  bool debug_info = false;
  bool keeps_own_bounds = false;
  bool has_real_paths = false; ///< Its binary names the user's files as they lie on disk, for a debugger.
  std::vector<emit::Macro> macros{};
  const source::BuiltinClosure* builtins = nullptr;
  std::string wrapper{};
  CacheKey key{};

  [[nodiscard]] const params::Kernel& kernel(std::size_t index) const { return view.resolved.kernels[index]; }
  /// For what its kernels have in common.
  [[nodiscard]] const params::Kernel& first() const { return kernel(like); }
  [[nodiscard]] const std::vector<std::string>& options() const {
    return linked_as != nullptr ? linked_as->options : first().options;
  }
  [[nodiscard]] bool is_full() const { return first().compiler == params::CompilerKind::full; }
  [[nodiscard]] bool is_nvrtc() const { return view.settings.target().backend() == Backend::cuda && !is_full(); }
  /// Whether another binary may have the same variables.
  [[nodiscard]] bool reports_uses() const { return shares_source || kernels.empty(); }
  /// Whether any of its kernels gets its bounds only when the PTX is assembled.
  [[nodiscard]] bool stops_at_ptx() const;
  [[nodiscard]] const source::File& source() const { return *closure->files.front(); }
  /// What the compiler knows a file by.
  [[nodiscard]] std::string path_of(const source::File& file) const;
  /// The program's constants, and those of the kernels that it sees.
  [[nodiscard]] std::vector<const params::Constant*> constants() const;
  /// The one that a name means to its kernels; null if none.
  [[nodiscard]] const params::Constant* own_constant(std::string_view name) const;
};

struct Request {
  Settings settings;
  std::vector<std::string> kernels{}; ///< Empty: all that can be built.
  bool debug_info = false;
  bool keeps_own_bounds = false; ///< To learn the sources' bounds, and not to run them.
  /// For a running application: one of the node's GPUs of this target. Each of `kernels` then gets its copy, and an
  /// empty list is none.
  std::optional<DeviceInfo> gpu{};
  std::set<std::size_t> modules{}; ///< Of an application: those to build whether or not they have one of `kernels`.
  /// By a kernel's name: the most variants that any of the node's GPUs has. The application registers so many.
  std::map<std::string, std::size_t> variant_counts{};
  CandidateKind candidate = CandidateKind::none; ///< Of the one of `kernels`, in the one of `modules`.
};

/// Remembers how large sources are split, which takes longer to work out than a warm start does.
struct PlanMemory {
  std::function<std::optional<std::string>(const Digest&)> recall{};
  std::function<void(const Digest&, const std::string&)> keep{};
};

/// Whether nothing in these settings keeps two kernels of one source apart.
[[nodiscard]] bool may_share_a_binary(const params::Resolved& resolved, std::size_t one, std::size_t other);

/// The binaries that a request needs, and all that decides each. It reads the sources, but no compiler.
class Plan {
public:
  /// Throws InputError.
  Plan(Request request, bool assembly, PlanMemory memory = {});

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const source::Tree& tree() const { return tree_; }
  [[nodiscard]] source::Tree& tree() { return tree_; }
  /// Those that hold kernels. The sources that they link are in their `links`.
  [[nodiscard]] const std::deque<Unit>& units() const { return units_; }
  /// Whether a key depends on where a file really lies, or on a program that an option names.
  [[nodiscard]] bool has_keys_from_outside() const;

  /// The unit with the files that a compile has shown; the same one if that changes nothing. Thread-safe.
  [[nodiscard]] const Unit* extend(const Unit& unit, const source::Discovered& discovered);
  /// What a shard was split from.
  [[nodiscard]] const Unit& join(const Unit& shard);
  /// The unit of a kernel, wanted or not. Null if there is none.
  [[nodiscard]] const Unit* unit_of(const std::string& kernel);
  /// A unit as a bundle has it, which may be another split than this plan's. Null if these kernels cannot be one.
  [[nodiscard]] const Unit* regroup(const std::vector<std::string>& kernels, const std::vector<std::string>& others,
                                    const std::vector<std::string>& visible, const source::Discovered& discovered);

private:
  [[nodiscard]] std::vector<bool> select(const std::vector<std::string>& names) const;
  [[nodiscard]] std::vector<std::size_t> visible_kernels(const source::Closure& closure, std::vector<std::size_t> own);
  [[nodiscard]] bool is_one_source(const params::Kernel& a, const params::Kernel& b);
  [[nodiscard]] std::optional<std::vector<std::size_t>> indices_of(const std::vector<std::string>& names) const;
  [[nodiscard]] bool is_relocatable(const params::Kernel& kernel, const source::Closure& closure) const;
  [[nodiscard]] std::vector<std::vector<std::size_t>> shards_of(const source::Closure& closure,
                                                                const std::vector<std::size_t>& group) const;
  void add_source(const std::vector<std::size_t>& own, const std::vector<bool>& wanted, std::deque<Unit>& units);
  void add_links(Unit& unit);
  /// What a source's shards have in common: the wrapper and the built-in headers.
  void wrap(Unit& unit);

  void complete(Unit& unit);

  Settings settings_;
  const params::Resolved& resolved_;
  bool assembly_;
  bool debug_info_;
  bool keeps_own_bounds_;
  PlanMemory memory_;
  source::Tree tree_;

  source::NameSet kernel_names_; ///< The entries', as a source may spell them.
  std::map<std::string_view, std::size_t> kernel_indices_;
  std::map<const source::File*, std::vector<std::size_t>> named_in_;
  std::map<std::pair<params::CompilerKind, std::set<std::string>>, source::BuiltinClosure> builtins_;
  std::vector<std::vector<std::size_t>> sources_; ///< The kernels of each.
  std::set<const source::File*> linked_files_;
  std::map<std::pair<std::string, std::vector<std::string>>, std::shared_ptr<const source::Closure>> linked_closures_;
  std::map<Digest, const Unit*> linked_units_;
  std::deque<Unit> units_;
  std::deque<Unit> unwanted_units_;
  std::deque<Unit> other_units_; ///< Linked, extended, joined and regrouped ones.
  std::mutex mutex_;
};

} // namespace kiln::rtc
