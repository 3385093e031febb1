#pragma once

#include "src/expr/expression.hpp"
#include "src/params/launch_settings.hpp"
#include "src/params/types.hpp"
#include "src/params/variant_list.hpp"
#include "src/target/selector.hpp"

#include <deque>
#include <unordered_map>
#include <unordered_set>

// A program and its layers as they were read, before any target is chosen.
namespace kiln::params {

inline constexpr std::size_t most_kernels = 10'000;
inline constexpr std::size_t most_constants = 100'000;
inline constexpr std::size_t most_asserts = 100'000;
inline constexpr std::size_t most_selectors = 10'000;
inline constexpr std::size_t most_choices = 10'000;
inline constexpr std::size_t longest_name = 200;

/// Numbers every parameter of a program.
using SlotId = std::size_t;
inline constexpr int no_kernel = -1;

/// How many parameters the launch settings before this one have; for any other name, all of them.
constexpr int first_role_of(std::string_view setting) {
  std::size_t role = 0;
  for (const auto* row = launch_settings.begin(); row != launch_settings.end() && row->name != setting; ++row)
    role += row->parameters();
  return static_cast<int>(role);
}

/// A kernel has a slot for each role before `warp_size`, and the program one for each from `math` to `sm_count`.
/// Those before `math` are the launch settings', and have a name here only if some rule is about them.
// clang-format off
enum class Role { // NOLINT(readability-enum-initial-value)
  threads = first_role_of("threads"), threads_x, threads_y, threads_z,
  min_blocks = first_role_of("min_blocks"), waves_per_simd = first_role_of("waves_per_simd"),
  blocks = first_role_of("blocks"), shared_bytes = first_role_of("shared_bytes"),
  cluster = first_role_of("cluster"), max_registers = first_role_of("max_registers"),
  math = first_role_of(""), budget_registers, budget_spill_bytes, budget_stack_bytes, budget_shared_bytes, budget_fp64,
  warp_size, sm_count, constant
};
// clang-format on

constexpr Role role_of(const LaunchSetting& setting) { return static_cast<Role>(first_role_of(setting.name)); }

struct RoleInfo {
  const LaunchSetting* setting = nullptr;
  std::size_t axis = 0; ///< 1 to 3 for an extent.
};

inline constexpr auto role_table = [] {
  std::array<RoleInfo, static_cast<std::size_t>(Role::constant) + 1> table{};
  auto* next = table.begin();
  for (const LaunchSetting& setting : launch_settings)
    for (std::size_t axis = 0; axis < setting.parameters(); ++axis) *next++ = {&setting, axis};
  return table;
}();

constexpr const RoleInfo& info_of(Role role) { return role_table.at(static_cast<std::size_t>(role)); }

/// "threads.x", "budget.fp64". Not for `constant`.
[[nodiscard]] std::string role_name(Role role);
[[nodiscard]] std::optional<Role> role_named(std::string_view name);

constexpr bool is_extent(Role role) { return info_of(role).axis != 0; }
/// Such as `threads`: the product of the three slots that follow it.
constexpr bool is_shape(Role role) {
  return role < Role::math && info_of(role).setting->is_shape() && !is_extent(role);
}
constexpr bool is_optional(Role role) { return info_of(role).setting != nullptr && info_of(role).setting->is_optional; }
/// What a compiler is told of a launch.
constexpr bool is_bound(Role role) {
  return role <= Role::threads_z || role == Role::min_blocks || role == Role::waves_per_simd ||
         role == Role::max_registers;
}
constexpr bool is_budget(Role role) { return role >= Role::budget_registers && role <= Role::budget_fp64; }

/// A value as it was given: a literal of its parameter's type, an expression, or a list of terms.
struct Term {
  Location where{};
  std::optional<Value> literal{};
  std::optional<expr::Expression> expression{};
  std::vector<Term> items{}; ///< A shape's extents, or the elements of an array that holds an expression.

  [[nodiscard]] std::string text() const;
  void add_variables(std::vector<SlotId>& variables) const;
};

struct NameHash : std::hash<std::string_view> {
  using is_transparent = void;
};
using NameIndex = std::unordered_map<std::string, std::size_t, NameHash, std::equal_to<>>;

struct Declaration {
  std::string name{}; ///< Without its kernel's.
  Type type = Type::i32;
  std::string doc{};
  Location where{};
  bool tune = false;
  bool fixed = false;
  bool has_implied_type = false;
  std::optional<std::size_t> min_length{}; ///< Of an array.
  std::optional<Term> min{};
  std::optional<Term> max{};
  std::optional<Term> step{};
  std::vector<Term> values{};
  // From `index_values`, so that many selectors do not each search a long list.
  NameIndex literal_values{};                 ///< Positions in `values`; a name is its own key.
  std::vector<std::size_t> computed_values{}; ///< The others' positions.

  [[nodiscard]] bool has_range() const { return min || max || step || min_length || !values.empty(); }
  /// What its range reads.
  void add_variables(std::vector<SlotId>& variables) const;
};

struct Slot {
  const Declaration* declaration = nullptr;
  int kernel = no_kernel;
  Role role = Role::constant;
};

struct Assignment {
  SlotId slot = 0;
  Term term{};
  bool implied = false; ///< The 1 of an extent that a shape leaves out.
};

struct Section {
  Selector selector{};
  std::string layer{}; ///< `Origin::layer`.
  std::vector<Assignment> assignments{};
  std::map<std::size_t, VariantList> variants{}; ///< By kernel.
};

/// One file, or one single value.
struct Layer {
  std::vector<Section> sections{};
  std::vector<Diagnostic> notices{};
  std::vector<std::pair<Selector, TunedRecord>> tuned{};
  Digest input{}; ///< Of all that it was read from.
};

struct Instance {
  std::string arguments{}; ///< `float, 4`
  Location declared{};
};

struct KernelEntry {
  std::string name{};
  std::string entry{};
  std::string source{};
  Location declared{};
  Location source_declared{};
  std::array<bool, 3> backends{true, true, true};
  bool defines = false;
  CompilerKind compiler = CompilerKind::rtc;
  bool late_bounds = false;
  bool threads_at_launch = false;
  bool launch_must_give_threads = false;
  /// Its sources can read its launch settings. In an application, only if the defaults that it holds give it any.
  bool has_settings = true;
  std::optional<std::size_t> built{};               ///< Among the application's kernels.
  std::optional<std::vector<Instance>> instances{}; ///< Only a template has the list.
  std::optional<std::vector<LinkedSource>> link{};  ///< Its own.
  BackendOptions options{};
  SlotId first = 0; ///< Its roles, then its constants.
  SlotId end = 0;
  NameIndex constants{};

  [[nodiscard]] bool is_on(Backend backend) const { return backends.at(static_cast<std::size_t>(backend)); }
  [[nodiscard]] SlotId slot(Role role) const { return first + static_cast<SlotId>(role); }
};

struct AssertEntry {
  expr::Expression condition{};
  std::string message{};
  Location declared{};
};

[[nodiscard]] constexpr SlotId program_slot(Role role) {
  return static_cast<SlotId>(role) - static_cast<SlotId>(Role::math);
}

[[noreturn]] void refuse(const Location& where, const std::string& key, const std::string& message,
                         std::vector<Note> notes = {});

} // namespace kiln::params

namespace kiln::detail {

struct ProgramData {
  std::string name;
  params::Sources sources;
  bool defines = false;
  params::BackendOptions options;
  std::optional<std::vector<params::LinkedSource>> link;
  std::vector<params::SharedType> shared_types;
  std::vector<Target> selftest_targets;
  std::deque<params::Declaration> declarations; ///< Slots point into it.
  std::vector<params::Slot> slots;
  std::vector<params::KernelEntry> kernels;
  params::NameIndex kernel_index;
  params::NameIndex constants;
  std::vector<params::AssertEntry> asserts;
  params::Layer defaults;
  /// Each fixed extent's default as text; empty if it differs between targets.
  std::unordered_map<params::SlotId, std::string> fixed_extents;
  /// The optional launch settings that the file declares or sets, under any selector.
  std::unordered_set<params::SlotId> given;

  [[nodiscard]] const params::Declaration& declaration(params::SlotId slot) const { return *slots[slot].declaration; }
  /// `unroll`, `find.threads.x`.
  [[nodiscard]] std::string key(params::SlotId slot) const;
  [[nodiscard]] std::optional<params::SlotId> find(std::string_view key) const;
  /// One of a kernel's own parameters, named without a prefix.
  [[nodiscard]] std::optional<params::SlotId> find_in(int kernel, std::string_view member) const;
  /// The constant or the kernel's own name that keeps a kernel from having an optional setting; empty if none does.
  [[nodiscard]] std::string rival_of(const params::LaunchSetting& setting, const params::KernelEntry& kernel) const;
  /// Says that there is no such parameter, and what may have been meant.
  [[nodiscard]] std::string unknown(std::string_view key, int kernel = params::no_kernel) const;
  /// The program's flags, then the kernel's.
  [[nodiscard]] std::vector<std::string> options_for(const params::KernelEntry& kernel, Backend backend) const;
  /// Likewise.
  [[nodiscard]] std::optional<std::vector<params::LinkedSource>> link_for(const params::KernelEntry& kernel,
                                                                          Backend backend) const;
  /// Whether a value of the slot can reach a compiled application: as a bound, or because its sources can read it.
  [[nodiscard]] bool is_attached_setting(params::SlotId slot) const;
  /// The `threads` or `items_per_thread` of an extent; any other slot itself.
  [[nodiscard]] params::SlotId shape_of(params::SlotId slot) const;
};

} // namespace kiln::detail

namespace kiln::params {
using detail::ProgramData;
}
