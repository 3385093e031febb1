#include "src/params/checks.hpp"

#include "src/json/encoding.hpp"
#include "src/params/range.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::params {
namespace {

constexpr std::size_t most_errors = 20;

/// What the defaults alone give a slot that an override has changed.
std::optional<Note> default_note(const Evaluation& evaluation, SlotId slot) {
  const ProgramData& program = evaluation.program();
  const Choices choices(program, evaluation.target());
  if (choices[slot].assignment == nullptr || choices[slot].assignment == evaluation.choices()[slot].assignment)
    return std::nullopt;
  const Evaluation defaults(program, choices, evaluation.target(), 0);
  const Origin origin = defaults.origin(slot);
  const std::optional<Value> value = defaults.value(slot);
  return Note{origin.where, "the default is " + (value ? value->text() : origin.expression)};
}

/// "NAME = VALUE, but REASON", with the values behind it.
Diagnostic objection(const Evaluation& evaluation, SlotId slot, const std::string& reason,
                     const std::vector<SlotId>& related) {
  const ProgramData& program = evaluation.program();
  std::vector<SlotId> slots{slot};
  slots.insert(slots.end(), related.begin(), related.end());
  Diagnostic diagnostic{.where = evaluation.origin(slot).where,
                        .message = equation(program.key(slot), *evaluation.value(slot)) + ", but " + reason,
                        .key = program.key(slot),
                        .notes = evaluation.notes(slots)};
  // The error itself stands where a file set the value.
  if (!diagnostic.where.file.empty() && evaluation.origin(slot).expression.empty())
    diagnostic.notes.erase(diagnostic.notes.begin());
  if (const int kernel = program.slots[slot].kernel; kernel != no_kernel)
    diagnostic.kernels.push_back(program.kernels[kernel].name);
  if (const std::optional<Note> note = default_note(evaluation, slot)) diagnostic.notes.push_back(*note);
  return diagnostic;
}

void check_range(const Evaluation& evaluation, SlotId slot) {
  const Slot& about = evaluation.program().slots[slot];
  const bool is_plain_setting = about.role != Role::constant && !is_optional(about.role) && evaluation.number(slot) > 0;
  if (!about.declaration->has_range() && (is_plain_setting || evaluation.choices().term(slot) == nullptr)) return;
  // A name or a type is always a literal, which was checked when it was read.
  if (is_choice(about.declaration->type) || evaluation.is_converted(slot)) return;
  const auto value_of = [&](const Term& term, Type type) {
    try {
      return evaluation.evaluate(term, type);
    } catch (const expr::Fault& fault) {
      const std::string key = evaluation.program().key(slot);
      std::vector<SlotId> inputs;
      term.add_variables(inputs);
      refuse(term.where, key, "in the range of " + key + ", " + quote(term.text()) + ": " + fault.what(),
             evaluation.notes(inputs));
    }
  };
  const std::optional<Breach> breach = find_breach(about, *evaluation.value(slot), value_of);
  if (!breach) return;
  std::vector<SlotId> related;
  about.declaration->add_variables(related);
  Diagnostic diagnostic = objection(evaluation, evaluation.shown_slot(slot), breach->reason, related);
  diagnostic.notes.insert(diagnostic.notes.begin(), breach->notes.begin(), breach->notes.end());
  throw InputError(diagnostic);
}

void check_values(const Evaluation& evaluation) {
  const std::vector<Slot>& slots = evaluation.program().slots;
  for (SlotId slot = 0; slot < slots.size(); ++slot) {
    if (evaluation.is_known(slot) || evaluation.needs_device(slot)) continue;
    const bool is_needed = slots[slot].role < Role::math && evaluation.is_on(slots[slot].kernel);
    if (is_needed || evaluation.has_failed(slot)) throw InputError(evaluation.why_unknown(slot));
  }
  for (SlotId slot = 0; slot < slots.size(); ++slot)
    if (evaluation.is_known(slot)) check_range(evaluation, slot);
}

void check_asserts(const Evaluation& evaluation, std::vector<Diagnostic>& errors) {
  for (const AssertEntry& entry : evaluation.program().asserts) {
    const std::string& condition = entry.condition.text;
    std::string message;
    try {
      if (evaluation.evaluate(entry.condition).value_or(1) != 0) continue;
      message = "assert failed: " + entry.message + (entry.message == condition ? "" : " (" + condition + ")");
    } catch (const expr::Fault& fault) {
      message = "in the assert " + quote(condition) + ": " + fault.what();
    }
    std::ranges::replace_if(message, [](unsigned char c) { return c < ' '; }, ' ');
    const std::vector<SlotId> inputs = entry.condition.variables();
    errors.push_back({.where = entry.declared,
                      .message = message,
                      .key = inputs.empty() ? "asserts" : evaluation.program().key(inputs.front()),
                      .notes = evaluation.notes(inputs)});
    if (errors.size() >= most_errors) return;
  }
}

/// The constant nearest to `start` along `edges`, which passes through no other kernel's launch setting.
std::optional<SlotId> constant_along(const ProgramData& program, const std::multimap<SlotId, SlotId>& edges,
                                     SlotId start) {
  std::vector<SlotId> open{start, start + 1, start + 2, start + 3};
  for (std::size_t next = 0; next < open.size(); ++next) {
    for (auto [edge, end] = edges.equal_range(open[next]); edge != end; ++edge) {
      const Slot& about = program.slots[edge->second];
      if (about.role == Role::constant) return edge->second;
      if (about.kernel == program.slots[start].kernel && std::ranges::count(open, edge->second) == 0)
        open.push_back(edge->second);
    }
  }
  return std::nullopt;
}

/// Code that got the block's size through a constant would go wrong in a block of another size.
void check_threads_at_launch(const Evaluation& evaluation, std::vector<Diagnostic>& errors) {
  const ProgramData& program = evaluation.program();
  if (std::ranges::none_of(program.kernels, &KernelEntry::threads_at_launch)) return;
  std::multimap<SlotId, SlotId> inputs;
  std::multimap<SlotId, SlotId> readers;
  for (SlotId slot = 0; slot < program.slots.size(); ++slot) {
    std::vector<SlotId> read;
    evaluation.choices().add_inputs(slot, read);
    for (const SlotId input : read) {
      inputs.emplace(slot, input);
      readers.emplace(input, slot);
    }
  }
  for (const KernelEntry& kernel : program.kernels) {
    if (!kernel.threads_at_launch || !kernel.is_on(evaluation.target().backend())) continue;
    const SlotId threads = kernel.slot(Role::threads);
    std::optional<SlotId> constant = constant_along(program, inputs, threads);
    if (!constant) constant = constant_along(program, readers, threads);
    if (constant && errors.size() < most_errors)
      errors.push_back(objection(evaluation, threads,
                                 R"(with "threads_at_launch" that is only a bound, and the constant )" +
                                     program.key(*constant) + " would give it to the code; have the code read blockDim",
                                 {*constant}));
  }
}

struct Excess {
  Role role;
  std::string limit; ///< Follows "TARGET ".
  std::vector<Role> related{};
};

/// The first of a kernel's bounds that the hardware cannot meet.
std::optional<Excess> find_excess(const Evaluation& evaluation, const KernelEntry& kernel) {
  using std::to_string;
  const Target& target = evaluation.target();
  const Limits& limits = limits_of(target);
  const auto get = [&](Role role) { return static_cast<int>(evaluation.number(kernel.slot(role))); };
  const int threads = get(Role::threads);
  const int shared = get(Role::shared_bytes);
  if (threads > limits.threads_per_block)
    return Excess{Role::threads, "allows " + to_string(limits.threads_per_block) + " threads a block"};
  if (get(Role::threads_z) > limits.block_extent[2])
    return Excess{Role::threads_z, "allows " + to_string(limits.block_extent[2]) + " threads along z"};
  if (shared > limits.shared_per_block)
    return Excess{Role::shared_bytes,
                  "allows " + to_string(limits.shared_per_block) + " bytes of shared memory a block"};
  if (get(Role::cluster) > limits.blocks_per_cluster)
    return Excess{Role::cluster, limits.blocks_per_cluster == 1
                                     ? R"(has no clusters, which need sm_90 or later; set it under "targets")"
                                     : "allows " + to_string(limits.blocks_per_cluster) + " blocks a cluster"};
  if (target.backend() == Backend::cpu) return std::nullopt;

  if (get(Role::max_registers) > limits.registers_per_thread)
    return Excess{Role::max_registers, "allows " + to_string(limits.registers_per_thread) + " registers a thread"};
  const Occupancy room = get(Role::min_blocks) > 1 ? occupancy(target, threads, {}, shared) : Occupancy{.blocks = 1};
  if (get(Role::min_blocks) > room.blocks) {
    const std::string holds = "holds " + to_string(room.blocks) + (room.blocks == 1 ? " block" : " blocks");
    if (room.limited_by == "blocks") return Excess{Role::min_blocks, holds + " on a multiprocessor"};
    if (room.limited_by == "threads")
      return Excess{Role::min_blocks,
                    holds + " of " + to_string(threads) + " threads: a multiprocessor has room for " +
                        to_string(warp_slots(target) * target.warp_size()) + " threads",
                    {Role::threads}};
    return Excess{Role::min_blocks,
                  holds + " with " + to_string(shared) + " bytes of shared memory: a multiprocessor has " +
                      to_string(limits.shared_per_multiprocessor),
                  {Role::shared_bytes}};
  }
  if (const int waves = get(Role::waves_per_simd); waves > 0 && waves > warp_slots(target) / limits.simds)
    return Excess{Role::waves_per_simd, "holds " + to_string(warp_slots(target) / limits.simds) + " waves on a SIMD"};
  return std::nullopt;
}

/// Kernels that pass one limit share an error: they often take their bound from one constant.
void check_hardware(const Evaluation& evaluation, std::vector<Diagnostic>& errors) {
  std::map<std::string, std::size_t> reported;
  for (std::size_t at = 0; at < evaluation.program().kernels.size(); ++at) {
    const KernelEntry& kernel = evaluation.program().kernels[at];
    const std::optional<Excess> excess = evaluation.is_on(at) ? find_excess(evaluation, kernel) : std::nullopt;
    if (!excess) continue;
    if (const auto earlier = reported.find(excess->limit); earlier != reported.end()) {
      errors[earlier->second].kernels.push_back(kernel.name);
    } else if (errors.size() < most_errors) {
      std::vector<SlotId> related;
      for (const Role role : excess->related) related.push_back(kernel.slot(role));
      reported.emplace(excess->limit, errors.size());
      errors.push_back(
          objection(evaluation, kernel.slot(excess->role), evaluation.target().name() + " " + excess->limit, related));
    }
  }
  for (const auto& [limit, index] : reported)
    if (const std::vector<std::string>& kernels = errors[index].kernels; kernels.size() > 1)
      errors[index].notes.push_back(
          {.message = "this limit also stops " + abridge({kernels.begin() + 1, kernels.end()})});
}

void check_application(const Evaluation& evaluation, std::vector<Diagnostic>& errors) {
  const ProgramData& program = evaluation.program();
  for (std::size_t at = 0; at < program.kernels.size() && errors.size() < most_errors; ++at) {
    for (const Role role : {Role::threads, Role::min_blocks, Role::waves_per_simd, Role::max_registers}) {
      const SlotId slot = program.kernels[at].slot(role);
      if (!evaluation.differs_from_built(slot)) continue;
      // A source that reads the value may get another bound from it, which only its compile shows.
      const BuiltKernel& built = *evaluation.built(at);
      const std::string reason = role != Role::threads || program.kernels[at].has_settings
                                     ? built.obstacle
                                     : built.why_not_threads(evaluation.number(slot));
      if (reason.empty()) continue;
      errors.push_back(objection(evaluation, slot, reason, {}));
      errors.back().notes.push_back({program.kernels[at].declared, "the kernel is " + program.kernels[at].entry +
                                                                       ", on " + evaluation.target().name()});
      break;
    }
  }
}

} // namespace

void check_all(const Evaluation& evaluation) {
  check_values(evaluation);
  std::vector<Diagnostic> errors;
  if (evaluation.program().sources.application) check_application(evaluation, errors);
  if (errors.empty()) check_hardware(evaluation, errors);
  check_threads_at_launch(evaluation, errors);
  check_asserts(evaluation, errors);
  if (!errors.empty()) throw InputError(std::move(errors));
}

} // namespace kiln::params
