#include "src/params/defaults.hpp"

#include "src/json/encoding.hpp"
#include "src/params/declare.hpp"
#include "src/params/kernel_key.hpp"
#include "src/params/keys.hpp"
#include "src/params/layer.hpp"
#include "src/params/names.hpp"
#include "src/params/terms.hpp"
#include "src/params/uses.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <set>

namespace kiln::params {
namespace {

/// What a kernel's struct declares by itself, and what a file calls its other settings.
bool is_kernel_member(std::string_view name) {
  const auto declares_it = [&](const LaunchSetting& setting) { return !setting.is_optional && setting.declares(name); };
  const std::optional<Role> role = role_named(name);
  return std::ranges::any_of(launch_settings, declares_it) || (role && !is_optional(*role)) || name == "budget";
}

bool is_program_member(std::string_view name) {
  return name == "warp_size" || name == "sm_count" || name == "math" || name == "budget";
}

/// Whatever shares a scope of the wrapper, or a prefix in a file, needs a name of its own.
void refuse_clashes(const ProgramData& program) {
  for (SlotId slot = 0; slot < program.slots.size(); ++slot) {
    if (program.slots[slot].role != Role::constant) continue;
    const Declaration& constant = program.declaration(slot);
    const int kernel = program.slots[slot].kernel;
    const auto fail = [&](const std::string& cause) {
      refuse(constant.where, program.key(slot), quote(constant.name) + " cannot name a constant: " + cause);
    };
    const auto names_kernel = [&](const std::string& name) {
      return kernel == no_kernel ? program.kernel_index.contains(name) : program.kernels[kernel].name == name;
    };
    if (kernel == no_kernel ? is_program_member(constant.name) : is_kernel_member(constant.name))
      fail("kiln has a setting of that name");
    if (names_kernel(constant.name)) fail("a kernel has that name");
    if (constant.type != Type::enumeration) continue;
    const std::string type = constant.name + "_t";
    if (names_kernel(type) ||
        (kernel == no_kernel ? program.constants : program.kernels[kernel].constants).contains(type))
      fail("as an enum it also declares " + type + ", which is taken");
  }
}

void note_fixed_extents(ProgramData& program) {
  for (const Section& section : program.defaults.sections) {
    for (const Assignment& one : section.assignments) {
      if (!is_extent(program.slots[one.slot].role) || !program.declaration(one.slot).fixed) continue;
      std::string& text = program.fixed_extents.try_emplace(one.slot, one.term.text()).first->second;
      if (text != one.term.text()) text.clear();
    }
  }
}

void note_given_settings(ProgramData& program) {
  for (const Section& section : program.defaults.sections)
    for (const Assignment& one : section.assignments)
      if (is_optional(program.slots[one.slot].role)) program.given.insert(program.shape_of(one.slot));
}

/// Gives each entry of the defaults that an application holds its kernel there: that of its key, or else of its
/// `"entry"`. Says which of the application's have one.
std::vector<bool> match_entries(const Application& application, ProgramData& program) {
  std::map<std::string_view, std::size_t> by_key;
  for (const Application::Kernel& kernel : application.kernels) by_key.emplace(kernel.key, by_key.size());
  std::vector<bool> has_entry(application.kernels.size());
  for (const bool by_name : {true, false}) {
    for (KernelEntry& entry : program.kernels) {
      const auto own = entry.built ? by_key.end() : by_key.find(by_name ? entry.name : key_for(entry.entry));
      if (own == by_key.end() || has_entry[own->second]) continue;
      has_entry[*(entry.built = own->second)] = true;
      entry.entry = application.kernels[own->second].name;
    }
  }
  return has_entry;
}

/// An entry that only has constants or a budget leaves its kernel's bounds as they are built.
void note_kernels_with_settings(ProgramData& program) {
  std::vector<SlotId> named;
  for (const Section& section : program.defaults.sections) {
    for (const Assignment& one : section.assignments) {
      named.push_back(one.slot);
      one.term.add_variables(named);
    }
  }
  for (KernelEntry& kernel : program.kernels) kernel.has_settings = !kernel.source.empty();
  for (const SlotId slot : named)
    if (const Slot& about = program.slots[slot]; info_of(about.role).setting != nullptr)
      program.kernels[about.kernel].has_settings = true;
}

class DefaultsReader {
public:
  DefaultsReader(const Document& document, ProgramData& program)
      : document_(document), root_(document.root()), program_(program), declarer_(program, document) {}

  void read() {
    if (const json::Node* set = root_.find("set"))
      refuse(document_.at_key(*set), "set",
             R"("set" belongs in an override file; give a defaults file here, and the overrides with --config)");
    const Application* application = program_.sources.application.get();
    if (const json::Node* named = root_.find("application"); named != nullptr && application == nullptr)
      refuse(document_.at_key(*named), "application",
             "this file adds to a compiled application, so it is for KILN_CONFIG and for kiln explain, build and "
             "selftest");
    if (const json::Node* constants = root_.find("constants");
        constants != nullptr && application != nullptr && !application->holds_defaults)
      refuse(document_.at_key(*constants), "constants",
             "constants have to be compiled in; build the application with kiln_attach or `kiln compile`");
    if (application != nullptr && !application->holds_defaults)
      document_.allow_only(root_, keys::application, "the defaults of a compiled application");
    else
      document_.allow_only(root_, keys::defaults, "a defaults file");
    read_name();
    program_.sources.include_dirs = folders_in("include_dirs");
    program_.sources.system_include_dirs = folders_in("system_include_dirs");
    program_.options = options_in(root_);
    program_.link = link_in(root_);
    if (const json::Node* types = root_.find("shared_types"); types != nullptr && application == nullptr)
      read_shared_types(*types);
    compiler_ = compiler_in(root_, CompilerKind::rtc);
    late_bounds_ = late_bounds_in(root_, false);
    if (const json::Node* selftest = root_.find("selftest")) read_selftest(*selftest);
    if (const json::Node* defines = root_.find("defines")) program_.defines = document_.boolean(*defines);

    declarer_.declare_program(root_);
    const json::Node* kernels = root_.find("kernels");
    if (kernels != nullptr && (application == nullptr || application->holds_defaults)) read_kernels(*kernels);
    if (application != nullptr) read_built_kernels(*application, application->holds_defaults ? nullptr : kernels);
    refuse_clashes(program_);
    program_.defaults.sections.push_back(declarer_.finish());

    read_asserts(root_, no_kernel);
    for (std::size_t kernel = 0; kernel < program_.kernels.size(); ++kernel)
      read_asserts(*entries_[kernel], static_cast<int>(kernel));
    if (const json::Node* targets = root_.find("targets"))
      read_targets(program_, document_, *targets, program_.defaults, Authority::defaults);
    if (application != nullptr && application->holds_defaults) note_kernels_with_settings(program_);
    note_fixed_extents(program_);
    note_given_settings(program_);
  }

private:
  void read_name() {
    const json::Node* name = root_.find("name");
    if (name == nullptr)
      refuse(document_.at(root_), "name", R"(a defaults file needs a "name", which names its namespace)");
    program_.name = document_.string(*name);
    const std::string fault = program_.name == "std" ? "C++ reserves it" : identifier_fault(program_.name);
    if (!fault.empty()) refuse(document_.at(*name), "name", quote(name->text) + " cannot name a program: " + fault);
  }

  void read_shared_types(const json::Node& list) {
    constexpr std::size_t most = 100; // Each lengthens a symbol of every kernel.
    for (const json::Node& item : document_.list(list, most)) {
      SharedType type{tidy_spaces(document_.string(item, list.key)), document_.at(item)};
      if (const std::string flaw = type_name_fault(type.name); !flaw.empty())
        refuse(type.declared, list.key, "the shared type " + quote(item.text) + " is not a C++ type: " + flaw);
      if (std::ranges::count(program_.shared_types, type.name, &SharedType::name) == 0)
        program_.shared_types.push_back(std::move(type));
    }
  }

  [[nodiscard]] std::string path_in(const json::Node& node, const std::string& key) const {
    const std::string& path = document_.string(node, key);
    const bool has_control = std::ranges::any_of(path, [](unsigned char c) { return c < ' '; });
    if (path.empty() || has_control) document_.wrong_kind(node, key, "a path with / between its folders");
    return replace_all(path, "\\", "/");
  }

  [[nodiscard]] std::vector<std::string> folders_in(std::string_view key) const {
    std::vector<std::string> folders;
    if (const json::Node* list = root_.find(key))
      for (const json::Node& folder : document_.list(*list)) folders.push_back(path_in(folder, list->key));
    return folders;
  }

  [[nodiscard]] std::optional<std::vector<LinkedSource>> link_in(const json::Node& owner) const {
    const json::Node* list = owner.find("link");
    if (list == nullptr) return std::nullopt;
    std::vector<LinkedSource> sources;
    for (const json::Node& item : document_.list(*list)) {
      const bool is_object = item.kind == json::Kind::object;
      if (is_object) document_.allow_only(item, keys::linked, "a linked source");
      const json::Node* source = is_object ? item.find("source") : &item;
      if (source == nullptr) refuse(document_.at(item), "link", R"(a linked source needs its path in "source")");
      sources.push_back({path_in(*source, "link"), document_.at(*source)});
      if (is_object) sources.back().own_options = options_in(item);
    }
    return sources;
  }

  [[nodiscard]] CompilerKind compiler_in(const json::Node& owner, CompilerKind inherited) const {
    const json::Node* node = owner.find("compiler");
    if (node == nullptr) return inherited;
    const std::string name = node->kind == json::Kind::string ? lower_case(trim(node->text)) : "";
    if (name != "rtc" && name != "full")
      document_.wrong_kind(*node, {}, R"("rtc" (NVRTC and hiprtc) or "full" (nvcc and hipcc))");
    return name == "full" ? CompilerKind::full : CompilerKind::rtc;
  }

  [[nodiscard]] bool late_bounds_in(const json::Node& owner, bool inherited) const {
    const json::Node* node = owner.find("bounds");
    if (node == nullptr) return inherited;
    const std::string name = node->kind == json::Kind::string ? lower_case(trim(node->text)) : "";
    if (name != "early" && name != "late")
      document_.wrong_kind(*node, {},
                           R"("early" (the source can read them) or "late" (they change without a compile))");
    return name == "late";
  }

  [[nodiscard]] BackendOptions options_in(const json::Node& owner) const {
    BackendOptions options;
    const json::Node* node = owner.find("options");
    if (node == nullptr) return options;
    if (node->kind != json::Kind::object)
      document_.wrong_kind(*node, {}, R"(flags for each back end, {"cuda": [...]})");
    document_.allow_only(*node, keys::backends, "options");
    for (std::size_t backend = 0; backend < options.size(); ++backend) {
      const json::Node* flags = node->find(keys::backends.at(backend));
      if (flags == nullptr) continue;
      options.at(backend) = document_.strings(*flags);
      // Every kernel gets a copy of the program's.
      document_.limit(*flags, join(options.at(backend), " ").size(), json::longest_string, "bytes of flags");
    }
    return options;
  }

  [[nodiscard]] std::array<bool, 3> backends_in(const json::Node& list) const {
    std::array<bool, 3> backends{};
    if (document_.list(list).empty()) document_.wrong_kind(list, {}, "at least one of cuda, hip and cpu");
    for (const json::Node& item : document_.list(list)) {
      const auto* found = std::ranges::find(keys::backends, lower_case(trim(document_.string(item, list.key))));
      if (found == keys::backends.end()) document_.wrong_kind(item, list.key, "cuda, hip or cpu");
      backends.at(found - keys::backends.begin()) = true;
    }
    return backends;
  }

  void read_selftest(const json::Node& selftest) {
    document_.allow_only(selftest, keys::selftest, "selftest");
    const json::Node* targets = selftest.find("targets");
    if (targets == nullptr) return;
    for (const json::Node& item : document_.list(*targets)) {
      const std::string& spelling = document_.string(item, "selftest.targets");
      try {
        program_.selftest_targets.emplace_back(spelling);
      } catch (const InputError& error) {
        refuse(document_.at(item), "selftest.targets", error.diagnostic().message);
      }
    }
  }

  void read_kernels(const json::Node& kernels) {
    const std::vector<json::Node>& entries = document_.members(kernels);
    document_.limit(kernels, entries.size(), most_kernels, "kernels");
    program_.kernels.reserve(entries.size());
    program_.slots.reserve(program_.slots.size() + entries.size() * role_table.size());
    for (const json::Node& entry : entries) add_kernel(kernel_in(entry), entry);
  }

  /// The application has the kernels. A file that it does not hold may add to each.
  void read_built_kernels(const Application& application, const json::Node* kernels) {
    static const json::Node no_entry{.kind = json::Kind::object};
    std::map<std::string_view, const json::Node*> entries;
    if (kernels != nullptr)
      for (const json::Node& entry : document_.members(*kernels)) entries[entry.key] = &entry;
    const std::vector<bool> has_entry = match_entries(application, program_);
    for (std::size_t at = 0; at < application.kernels.size(); ++at) {
      if (has_entry[at]) continue;
      const auto& [key, name] = application.kernels[at];
      const auto own = entries.extract(key);
      if (own) document_.allow_only(*own.mapped(), keys::built_kernel, key + ", which is compiled");
      const Location declared = own ? document_.at_key(*own.mapped()) : Location{application.file};
      // A constant keeps its name, so a kernel of the same one gets another.
      std::string own_key = key;
      while (program_.constants.contains(own_key) || program_.kernel_index.contains(own_key)) own_key += "_kernel";
      add_kernel({.name = own_key, .entry = name, .declared = declared, .has_settings = false, .built = at},
                 own ? *own.mapped() : no_entry);
    }
    for (const KernelEntry& kernel : program_.kernels)
      if (program_.rival_of(*launch_setting("max_registers"), kernel).empty())
        program_.given.insert(kernel.slot(Role::max_registers));
    // A file that handles share may name targets of which the application has no code.
    if (program_.selftest_targets.empty() || application.holds_defaults)
      program_.selftest_targets = application.targets;
    if (entries.empty()) return;
    std::vector<std::string> known(application.kernels.size());
    std::ranges::transform(application.kernels, known.begin(), &Application::Kernel::key);
    const json::Node& stray = *entries.begin()->second;
    refuse(document_.at_key(stray), stray.key,
           application.file + " has no kernel " + quote(stray.key) + suggestion(stray.key, known));
  }

  void add_kernel(KernelEntry kernel, const json::Node& entry) {
    program_.kernel_index.emplace(kernel.name, program_.kernels.size());
    program_.kernels.push_back(std::move(kernel));
    entries_.push_back(&entry);
    declarer_.declare_kernel(entry);
    note_optional_settings(entry, program_.kernels.back());
  }

  void note_optional_settings(const json::Node& entry, const KernelEntry& kernel) {
    for (const LaunchSetting& setting : launch_settings) {
      const json::Node* node = setting.is_optional ? entry.find(setting.name) : nullptr;
      if (node == nullptr) continue;
      const std::string key = kernel.name + "." + node->key;
      if (const std::string rival = program_.rival_of(setting, kernel); !rival.empty())
        refuse(document_.at_key(*node), key,
               "the launch setting " + key + " clashes with " + rival + "; rename that to have both");
      program_.given.insert(kernel.slot(role_of(setting)));
    }
  }

  /// `"float, 4"`, `["float", 4]`, or with the name: `"reduce<float, 4>"`.
  [[nodiscard]] std::string arguments_in(const json::Node& item, const KernelEntry& kernel) const {
    const std::string key = kernel.name + ".instances";
    std::vector<std::string> arguments;
    for (const json::Node& argument : item.kind == json::Kind::array ? std::span(item.children) : std::span(&item, 1)) {
      const std::optional<bool> truth = argument.kind == json::Kind::string ? std::nullopt : bool_in(argument);
      if (!truth && argument.kind != json::Kind::string && argument.kind != json::Kind::number)
        document_.wrong_kind(argument, key, R"(template arguments, such as "float, 4")");
      arguments.emplace_back(truth ? (*truth ? "true" : "false") : trim(argument.text));
    }
    std::string text = join(arguments, ", ");
    for (const std::string& opening : {kernel.name + '<', kernel.entry + '<', std::string("<")})
      if (text.starts_with(opening) && text.ends_with('>'))
        return text.substr(opening.size(), text.size() - opening.size() - 1);
    return text;
  }

  [[nodiscard]] std::vector<Instance> instances_in(const json::Node& list, const KernelEntry& kernel) {
    const std::string key = kernel.name + ".instances";
    if (kernel.entry.ends_with('>') || kernel.entry.ends_with(')'))
      refuse(document_.at_key(list), key,
             kernel.name + R"( has "instances", so its entry is the template's name alone)");
    std::vector<Instance> instances;
    std::set<std::string> names;
    for (const json::Node& item : document_.list(list)) {
      Instance instance{arguments_in(item, kernel), document_.at(item)};
      const std::string name = instance_name(kernel.name, instance.arguments);
      if (const std::string flaw = entry_fault(name); !flaw.empty())
        refuse(instance.declared, key, "the instance " + quote(name) + " is not a C++ name: " + flaw);
      if (names.insert(name).second) instances.push_back(std::move(instance));
    }
    document_.limit(list, instances_ += instances.size(), most_kernels, "instances");
    return instances;
  }

  [[nodiscard]] KernelEntry kernel_in(const json::Node& node) {
    KernelEntry kernel{
        .name = node.key, .entry = node.key, .declared = document_.at_key(node), .defines = program_.defines};
    const std::string fault = kernel_name_fault(node.key);
    if (!fault.empty()) refuse(kernel.declared, node.key, quote(node.key) + " cannot name a kernel: " + fault);
    document_.allow_only(node, keys::kernel, node.key);
    if (const json::Node* doc = node.find("doc")) (void)document_.string(*doc);
    if (const json::Node* source = node.find("source")) {
      kernel.source = path_in(*source, node.key + ".source");
      kernel.source_declared = document_.at(*source);
    }
    if (const json::Node* entry = node.find("entry")) {
      kernel.entry = tidy_spaces(document_.string(*entry));
      if (const std::string flaw = entry_fault(kernel.entry); !flaw.empty())
        refuse(document_.at(*entry), node.key + ".entry",
               "the entry " + quote(entry->text) + " of " + node.key + " is not a C++ name: " + flaw);
    }
    if (const json::Node* backends = node.find("backends")) kernel.backends = backends_in(*backends);
    if (const json::Node* defines = node.find("defines")) kernel.defines = document_.boolean(*defines);
    kernel.options = options_in(node);
    kernel.compiler = compiler_in(node, compiler_);
    kernel.late_bounds = late_bounds_in(node, late_bounds_);
    kernel.link = link_in(node);
    if (const json::Node* choice = node.find("threads_at_launch")) {
      kernel.launch_must_give_threads =
          choice->kind == json::Kind::string && lower_case(trim(choice->text)) == "required";
      if (!kernel.launch_must_give_threads && !bool_in(*choice))
        document_.wrong_kind(*choice, {}, R"(true, false or "required")");
      kernel.threads_at_launch = bool_in(*choice).value_or(true);
    }
    if (const json::Node* instances = node.find("instances")) kernel.instances = instances_in(*instances, kernel);
    if (!program_.sources.application) return kernel;
    // The application's own build decides the rest.
    return {.name = kernel.name,
            .entry = kernel.entry,
            .source = kernel.source,
            .declared = kernel.declared,
            .backends = kernel.backends,
            .defines = kernel.defines};
  }

  void read_asserts(const json::Node& owner, int kernel) {
    const json::Node* asserts = owner.find("asserts");
    if (asserts == nullptr) return;
    const auto items = document_.list(*asserts, most_asserts);
    document_.limit(*asserts, program_.asserts.size() + items.size(), most_asserts, "asserts");
    for (const json::Node& item : items) {
      const bool is_object = item.kind == json::Kind::object;
      if (is_object) document_.allow_only(item, keys::assertion, "an assert");
      const json::Node* that = is_object ? item.find("that") : &item;
      if (that == nullptr) refuse(document_.at(item), "asserts", R"(an assert needs its condition in "that")");
      AssertEntry entry{.declared = document_.at(*that)};
      entry.condition =
          read_expression(program_, document_.string(*that, "asserts"), {.kernel = kernel}, entry.declared);
      const json::Node* message = item.find("message");
      entry.message = message != nullptr ? document_.string(*message) : entry.condition.text;
      program_.asserts.push_back(std::move(entry));
    }
  }

  const Document& document_;
  const json::Node& root_;
  ProgramData& program_;
  Declarer declarer_;
  std::vector<const json::Node*> entries_; ///< Each kernel's.
  CompilerKind compiler_ = CompilerKind::rtc;
  bool late_bounds_ = false;
  std::size_t instances_ = 0;
};

} // namespace

std::string kernel_name_fault(std::string_view name) {
  return is_kernel_member(name) ? "kiln has a setting of that name" : identifier_fault(name);
}

std::shared_ptr<const ProgramData> read_defaults(std::string_view bytes, Sources sources, std::string_view uses) {
  const Document document(bytes, sources.defaults.string());
  auto program = std::make_shared<ProgramData>();
  program->sources = std::move(sources);
  program->sources.text = document.text();
  DefaultsReader(document, *program).read();
  apply_uses(uses, *program);
  return program;
}

} // namespace kiln::params
