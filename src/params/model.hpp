#pragma once

#include "src/expr/expression.hpp"
#include "src/params/resolved.hpp"
#include "src/params/types.hpp"
#include "src/target/selector.hpp"

#include <deque>
#include <unordered_map>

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

/// A kernel has a slot for each role before `warp_size`, and the program one for each from `math` to `sm_count`.
// clang-format off
enum class Role {
  threads, threads_x, threads_y, threads_z, items, items_x, items_y, items_z,
  min_blocks, waves_per_simd, blocks, shared_bytes,
  math, budget_registers, budget_spill_bytes, budget_stack_bytes, budget_shared_bytes, budget_fp64,
  warp_size, sm_count, constant
};

/// By role.
inline constexpr auto role_names = std::to_array<std::string_view>({
  "threads", "threads.x", "threads.y", "threads.z",
  "items_per_thread", "items_per_thread.x", "items_per_thread.y", "items_per_thread.z",
  "min_blocks", "waves_per_simd", "blocks", "shared_bytes",
  "math", "budget.registers", "budget.spill_bytes", "budget.stack_bytes", "budget.shared_bytes", "budget.fp64",
  "warp_size", "sm_count"});
// clang-format on

/// `threads` or `items_per_thread`: the product of the three slots that follow it.
constexpr bool is_shape(Role role) { return role == Role::threads || role == Role::items; }
constexpr bool is_extent(Role role) { return role < Role::min_blocks && !is_shape(role); }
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
  std::optional<Term> min{};
  std::optional<Term> max{};
  std::optional<Term> step{};
  std::vector<Term> values{};
  // From `index_values`, so that many selectors do not each search a long list.
  NameIndex literal_values{};                 ///< Positions in `values`; a name is its own key.
  std::vector<std::size_t> computed_values{}; ///< The others' positions.

  [[nodiscard]] bool has_range() const { return min || max || step || !values.empty(); }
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
};

/// One file, or one single value.
struct Layer {
  std::vector<Section> sections{};
  std::vector<Diagnostic> notices{};
  std::vector<std::pair<Selector, TunedRecord>> tuned{};
};

using BackendOptions = std::array<std::vector<std::string>, 3>; ///< By `Backend`.

struct KernelEntry {
  std::string name{};
  std::string entry{};
  std::string source{};
  Location declared{};
  Location source_declared{};
  std::array<bool, 3> backends{true, true, true};
  bool defines = false;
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
  params::BackendOptions options;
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

  [[nodiscard]] const params::Declaration& declaration(params::SlotId slot) const { return *slots[slot].declaration; }
  /// `unroll`, `find.threads.x`.
  [[nodiscard]] std::string key(params::SlotId slot) const;
  [[nodiscard]] std::optional<params::SlotId> find(std::string_view key) const;
  /// One of a kernel's own parameters, named without a prefix.
  [[nodiscard]] std::optional<params::SlotId> find_in(int kernel, std::string_view member) const;
  /// Says that there is no such parameter, and what may have been meant.
  [[nodiscard]] std::string unknown(std::string_view key, int kernel = params::no_kernel) const;
  /// The program's flags, then the kernel's.
  [[nodiscard]] std::vector<std::string> options_for(const params::KernelEntry& kernel, Backend backend) const;
  /// The `threads` or `items_per_thread` of an extent; any other slot itself.
  [[nodiscard]] params::SlotId shape_of(params::SlotId slot) const;
};

} // namespace kiln::detail

namespace kiln::params {
using detail::ProgramData;
}
