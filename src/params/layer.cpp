#include "src/params/layer.hpp"

#include "src/json/encoding.hpp"
#include "src/params/keys.hpp"
#include "src/params/range.hpp"
#include "src/params/terms.hpp"

#include <algorithm>

namespace kiln::params {
namespace {

void check_literal(const ProgramData& program, SlotId slot, const Term& term) {
  const std::optional<Value> value = literal_value(term, program.declaration(slot).type);
  if (!value) return;
  const auto known_now = [](const Term& rule, Type) { return rule.literal; };
  if (std::optional<Breach> breach = find_breach(program.slots[slot], *value, known_now)) {
    const std::string key = program.key(slot);
    refuse(term.where, key, equation(key, *value) + ", but " + breach->reason, std::move(breach->notes));
  }
}

[[noreturn]] void refuse_fixed(const ProgramData& program, SlotId slot, const Location& where) {
  const std::string key = program.key(slot);
  const Location& declared = program.declaration(slot).where;
  refuse(where, key, key + " is fixed, and cannot be overridden",
         {{declared,
           declared.line != 0 ? "it is declared here" : R"(the defaults file may declare it as {"default": VALUE})"}});
}

/// Whether a nested key only leads to parameters: a kernel or a budget.
bool is_group(const ProgramData& program, const std::string& key) {
  return program.kernel_index.contains(key) || program.find(key + ".registers") || program.find(key + ".x");
}

/// The key of a defaults file that `key` ends in, where an override mistakes it for a parameter.
std::string_view misplaced_key(const ProgramData& program, std::string_view key) {
  const std::size_t dot = key.find('.');
  const bool in_kernel = dot != std::string_view::npos && program.kernel_index.contains(key.substr(0, dot));
  const std::string_view rest = in_kernel ? key.substr(dot + 1) : key;
  const std::string_view word = rest.substr(0, rest.find('.'));
  for (const std::string_view known : {"source", "entry", "options", "defines", "backends", "asserts", "include_dirs",
                                       "system_include_dirs", "compiler", "bounds", "link", "threads_at_launch",
                                       "instances", "shared_types", "constants", "kernels", "set", "targets"})
    if (word == known) return known;
  return {};
}

class SectionReader {
public:
  SectionReader(const ProgramData& program, const Document& document, Authority authority)
      : program_(program), document_(document), authority_(authority) {}

  Section read(const json::Node& object) {
    read_members(object, "");
    refuse_repeats();
    return std::move(section_);
  }

private:
  void read_members(const json::Node& object, const std::string& prefix) {
    for (const json::Node& member : document_.members(object)) {
      const std::string key = prefix + member.key;
      const bool is_object = member.kind == json::Kind::object;
      if (is_object && program_.find(key)) refuse_declaration(member, key);
      if (is_object && is_group(program_, key)) {
        read_members(member, key + ".");
      } else if (const std::optional<std::size_t> kernel = owner_of_variants(key)) {
        if (!section_.variants.try_emplace(*kernel, read_variants(document_, member, key)).second)
          refuse(document_.at_key(member), key, "duplicate key: " + key + " is set twice");
      } else {
        const SlotId slot = settable_slot(program_, key, document_.at_key(member), authority_);
        assign(program_, section_, slot, TermReader(program_, document_, slot).value(member), authority_);
      }
    }
  }

  [[nodiscard]] std::optional<std::size_t> owner_of_variants(std::string_view key) const {
    if (!key.ends_with(".variants") || !program_.sources.application || authority_ != Authority::overrides ||
        program_.find(key))
      return std::nullopt;
    const auto kernel = program_.kernel_index.find(key.substr(0, key.rfind('.')));
    return kernel == program_.kernel_index.end() ? std::nullopt : std::optional(kernel->second);
  }

  void refuse_declaration(const json::Node& member, const std::string& key) const {
    if (std::ranges::none_of(keys::parameter, [&](std::string_view word) { return member.find(word) != nullptr; }))
      return;
    const json::Node* given = member.find("default");
    const std::string example = given != nullptr && given->kind == json::Kind::number ? given->text : "VALUE";
    refuse(document_.at(member), key,
           key + " is declared in the defaults, and takes only a value here: \"" + member.key + "\": " + example);
  }

  /// A dotted key and a nested one, or a shape and an extent, can name one parameter.
  void refuse_repeats() {
    std::vector<Assignment>& all = section_.assignments;
    std::ranges::sort(all, {}, [](const Assignment& one) {
      return std::tie(one.slot, one.implied, one.term.where.line, one.term.where.column);
    });
    const auto repeat = std::ranges::adjacent_find(
        all, [](const Assignment& a, const Assignment& b) { return a.slot == b.slot && !b.implied; });
    if (repeat != all.end()) {
      const std::string key = program_.key(program_.shape_of(repeat->slot));
      refuse(repeat[1].term.where, key, "duplicate key: " + key + " is set twice",
             {{repeat->term.where, "it is first set here"}});
    }
    all.erase(std::ranges::unique(all, {}, &Assignment::slot).begin(), all.end());
  }

  const ProgramData& program_;
  const Document& document_;
  Authority authority_;
  Section section_;
};

} // namespace

void assign(const ProgramData& program, Section& section, SlotId slot, Term term, Authority authority) {
  const bool overrides = authority == Authority::overrides;
  for (const SlotId guarded : {slot, program.shape_of(slot)})
    if (overrides && program.declaration(guarded).fixed) refuse_fixed(program, guarded, term.where);
  check_literal(program, slot, term);
  if (!is_shape(program.slots[slot].role)) {
    section.assignments.push_back({slot, std::move(term)});
    return;
  }
  const std::size_t given = std::max<std::size_t>(1, term.items.size());
  for (std::size_t axis = 0; axis < 3; ++axis) {
    Assignment extent{.slot = slot + 1 + axis, .implied = axis >= given};
    if (extent.implied)
      extent.term = {.where = term.where, .literal = 1};
    else
      extent.term = term.items.empty() ? term : term.items[axis];
    // A shape that changes the other extents has to repeat a fixed one.
    if (overrides && program.declaration(extent.slot).fixed &&
        program.fixed_extents.at(extent.slot) != extent.term.text())
      refuse_fixed(program, extent.slot, term.where);
    check_literal(program, extent.slot, extent.term);
    section.assignments.push_back(std::move(extent));
  }
}

SlotId settable_slot(const ProgramData& program, const std::string& key, const Location& where, Authority authority) {
  const std::optional<SlotId> slot = program.find(key);
  if (!slot) {
    const std::string_view misplaced = misplaced_key(program, key);
    if (misplaced.empty()) refuse(where, key, program.unknown(key));
    if (misplaced == "constants" || misplaced == "kernels" || misplaced == "set" || misplaced == "targets")
      refuse(where, key,
             quote(misplaced) +
                 R"( has no place here; name the parameters directly: {"NAME": 2, "KERNEL.threads": 256})");
    refuse(where, key,
           quote(key) + " is not a parameter: a layer changes values only, and can carry no code, path or flag");
  }
  const Role role = program.slots[*slot].role;
  if (role == Role::warp_size)
    refuse(where, key, "warp_size comes from the target, and cannot be set; name a target such as gfx1100:warp64");
  if (role == Role::sm_count) refuse(where, key, "sm_count comes from the device, and cannot be set");
  // The defaults that it holds may serve handles too.
  const Application* application = program.sources.application.get();
  if (application != nullptr && (!application->holds_defaults || authority != Authority::defaults) &&
      !program.is_attached_setting(*slot) && !is_budget(role))
    refuse(where, key,
           key + " cannot be set in a compiled application, whose own code decides it; threads, min_blocks, "
                 "max_registers and waves_per_simd can, and what the defaults of kiln_attach declare");
  if (is_budget(role) && authority == Authority::overrides)
    refuse(where, key, key + " is a budget, which no override can change");
  return *slot;
}

Section read_section(const ProgramData& program, const Document& document, const json::Node& object,
                     Authority authority) {
  return SectionReader(program, document, authority).read(object);
}

Selector read_selector(const Document& document, const json::Node& member) {
  try {
    return Selector(member.key);
  } catch (const InputError& error) {
    refuse(document.at_key(member), member.key, error.diagnostic().message);
  }
}

void read_targets(const ProgramData& program, const Document& document, const json::Node& targets, Layer& layer,
                  Authority authority) {
  document.limit(targets, document.members(targets).size(), most_selectors, "selectors");
  for (const json::Node& member : targets.children) {
    Selector selector = read_selector(document, member);
    if (selector.is_newer())
      layer.notices.push_back(
          {.level = Level::notice,
           .where = document.at_key(member),
           .message = "the selector " + quote(member.key) + " names an architecture newer than this kiln",
           .key = member.key});
    layer.sections.push_back(read_section(program, document, member, authority));
    layer.sections.back().selector = std::move(selector);
  }
}

} // namespace kiln::params
