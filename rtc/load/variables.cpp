#include "rtc/load/module_data.hpp"
#include "rtc/signature/members.hpp"
#include "src/support/access.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace kiln {
namespace {

/// A variable in one binary.
struct Copy {
  Copy(const rtc::VariableSymbol& of, const detail::BinaryOnDevice& in)
      : name(replace_all(of.name, "(anonymous namespace)::", "")), variable(&of), place(&in) {}

  [[nodiscard]] char* address() const { return static_cast<char*>(place->loaded->address(*variable)); }
  [[nodiscard]] std::atomic<bool>& is_set() const {
    return place->is_set[static_cast<std::size_t>(variable - place->data->compiled.symbols.variables.data())];
  }
  [[nodiscard]] bool holds(std::size_t bytes, std::optional<std::size_t> offset) const {
    return offset ? *offset <= variable->bytes && bytes <= variable->bytes - *offset : bytes == variable->bytes;
  }
  [[nodiscard]] bool is_meant_by(const detail::Write& write) const {
    return name == write.name && (write.source.empty() || write.source == place->data->source);
  }
  void apply(const detail::Write& write, rtc::Driver& driver) const {
    driver.copy_and_wait(address() + write.offset.value_or(0), write.bytes.data(), write.bytes.size(), nullptr);
    is_set() = true;
  }
  /// The name that means this copy's source alone.
  [[nodiscard]] std::string own_name() const { return place->kernels.front().resolved->name + ":" + name; }
  [[nodiscard]] bool is_written() const {
    return std::ranges::any_of(place->data->compiled.symbols.uses,
                               [&](const rtc::Use& use) { return use.needs_one_copy && use.name == variable->name; });
  }

  std::string name;
  const rtc::VariableSymbol* variable;
  const detail::BinaryOnDevice* place;
};

std::vector<Copy> copies_among(const detail::LoadedImage& image) {
  std::vector<Copy> all;
  for (const detail::BinaryOnDevice& place : image.binaries)
    for (const rtc::VariableSymbol& variable : place.data->compiled.symbols.variables)
      all.emplace_back(variable, place);
  return all;
}

/// The copies that `variable` or `kernel:variable` stands for. No instance joins while it lives.
class NamedVariable {
public:
  NamedVariable(const detail::ModuleData& module, std::string_view text)
      : module_(module), name_(text), lock_(module.growth) {
    const std::size_t arguments = text.find('<') < text.find(':') ? text.find(">:") : 0;
    const std::size_t colon = text.find(':', arguments);
    if (colon != std::string_view::npos &&
        (!text.substr(colon).starts_with("::") || text.substr(colon).starts_with(":::"))) {
      kernel_ = &module.kernel(text.substr(0, colon));
      name_.remove_prefix(colon + 1);
    }
    copies_ = matching(candidates());
    // Where one binary's kernels can write it, no other's use it.
    const std::vector<Copy> all = module.instances.empty() ? std::vector<Copy>() : copies_;
    for (const Copy& written : all)
      if (written.is_written())
        std::erase_if(copies_, [&](const Copy& copy) {
          return copy.place->data->source == written.place->data->source && !copy.is_written();
        });
  }

  void write(std::string_view bytes, const detail::VariablePart& part, void* stream, bool waits) const {
    check(part);
    // Every address first, so that a failure leaves the copies alike.
    std::vector<char*> addresses(copies_.size());
    std::ranges::transform(copies_, addresses.begin(), &Copy::address);
    rtc::Driver& driver = *module_.device->driver;
    // A driver has read plain memory when its call returns, but reads pinned memory later, and a graph at each replay.
    const std::string plain(waits ? "" : bytes);
    const bool is_captured = !waits && driver.is_capturing(stream);
    if (is_captured) {
      const std::lock_guard lock(module_.mutex);
      module_.reached.emplace(copies_.front().name, source_);
    }
    for (std::size_t at = 0; at < copies_.size(); ++at) {
      const char* from = is_captured ? copies_[at].place->loaded->keep_for_graph(stream, bytes)
                         : waits     ? bytes.data()
                                     : plain.data();
      (driver.*(waits ? &rtc::Driver::copy_and_wait : &rtc::Driver::copy))(addresses[at] + part.offset.value_or(0),
                                                                           from, bytes.size(), stream);
      copies_[at].is_set() = true;
    }
    if (module_.has_patterns) remember({copies_.front().name, source_, std::string(bytes), part.offset});
  }

  [[nodiscard]] std::string read(const detail::VariablePart& part, void* stream) const {
    check(part);
    if (const Copy* own = kernels_own()) return content(*own, part, stream);
    std::string first = content(copies_.front(), part, stream);
    for (const Copy& other : std::span(copies_).subspan(1))
      if (content(other, part, stream) != first) refuse_copies("copies that differ; say which to read", other);
    return first;
  }

  [[nodiscard]] Variable place() const {
    const Copy* own = kernels_own();
    if (own == nullptr && copies_.size() > 1) refuse_copies("several copies; say which", copies_[1]);
    const Copy& copy = own != nullptr ? *own : copies_.front();
    for (const Copy& other : copies_) refuse_if_split_by_override(copy, other);
    const std::lock_guard lock(module_.mutex);
    module_.reached.emplace(copy.name, copy.place->data->source);
    copy.is_set() = true;
    return {copy.address(), copy.variable->bytes};
  }

private:
  [[nodiscard]] std::vector<Copy> candidates() {
    const std::vector<const detail::BinaryOnDevice*> binaries = module_.all_binaries();
    for (const detail::BinaryOnDevice* place : binaries)
      if (kernel_ != nullptr && place->loaded.get() == kernel_->binary) source_ = place->data->source;
    std::vector<Copy> all;
    for (const detail::BinaryOnDevice* place : binaries)
      if (kernel_ == nullptr || place->data->source == source_)
        for (const rtc::VariableSymbol& variable : place->data->compiled.symbols.variables)
          all.emplace_back(variable, *place);
    return all;
  }

  [[nodiscard]] std::vector<Copy> matching(std::vector<Copy> all) const {
    const bool absolute = name_.starts_with("::");
    const std::string whole(name_.substr(absolute ? 2 : 0));
    const std::string ending = "::" + whole;
    std::set<std::string> names;
    for (const Copy& copy : all)
      if (copy.name == whole || (!absolute && copy.name.ends_with(ending))) names.insert(copy.name);
    if (names.contains(whole)) names = {whole};
    if (names.empty()) refuse_unknown(all);
    if (names.size() > 1)
      refuse(fmt::format("'{}' is ambiguous: it may be {}", name_, join({names.begin(), names.end()}, " or ")));
    std::erase_if(all, [&](const Copy& copy) { return !names.contains(copy.name); });
    return all;
  }

  /// Null if no kernel was named, or its binary has none.
  [[nodiscard]] const Copy* kernels_own() const {
    const auto own = std::ranges::find_if(
        copies_, [&](const Copy& copy) { return kernel_ != nullptr && copy.place->loaded.get() == kernel_->binary; });
    return own == copies_.end() ? nullptr : &*own;
  }

  [[nodiscard]] std::string content(const Copy& copy, const detail::VariablePart& part, void* stream) const {
    std::string bytes(part.bytes, '\0');
    module_.device->driver->copy_and_wait(bytes.data(), copy.address() + part.offset.value_or(0), bytes.size(), stream);
    return bytes;
  }

  void remember(detail::Write write) const {
    const std::lock_guard lock(module_.mutex);
    std::erase_if(module_.writes, [&](const detail::Write& old) {
      const bool is_covered = !write.offset || (old.offset == write.offset && old.bytes.size() <= write.bytes.size());
      return old.name == write.name && (source_.empty() || old.source == source_) && is_covered;
    });
    module_.writes.push_back(std::move(write));
  }

  /// With the defaults, the address would reach the other kernels too.
  void refuse_if_split_by_override(const Copy& one, const Copy& other) const {
    const Settings& settings = module_.own.image.settings();
    const std::size_t a = one.place->kernels.front().resolved->owner;
    const std::size_t b = other.place->kernels.front().resolved->owner;
    if (one.place->data->source != other.place->data->source ||
        rtc::may_share_a_binary(params::resolve(settings), a, b))
      return;
    const Settings defaults(settings.program(), settings.target());
    if (rtc::may_share_a_binary(params::resolve(defaults), a, b))
      refuse(fmt::format(
          "no one address reaches '{}': an override has put {} and {} into separate binaries, each with a "
          "copy; set it with Module::write, or give these kernels the same settings",
          one.name, one.place->kernels.front().resolved->name, other.place->kernels.front().resolved->name));
  }

  void check(const detail::VariablePart& part) const {
    for (const Copy& copy : copies_) {
      const std::string name = copies_.size() > 1 ? copy.own_name() : copy.name;
      if (!copy.holds(part.bytes, part.offset))
        refuse(fmt::format("'{}' has {} bytes, but the host's value has {}{}", name, copy.variable->bytes, part.bytes,
                           part.offset ? fmt::format(" from offset {}", *part.offset) : ""));
      const auto type = copy.place->variable_types.find(rtc::hash_of_name(copy.name));
      if (part.describe == nullptr || type == copy.place->variable_types.end()) continue;
      if (const auto why = rtc::difference_of(name, rtc::host_tree(part.describe), type->second))
        refuse(*why + "; give the value the variable's type");
    }
  }

  [[noreturn]] void refuse_copies(std::string_view what, const Copy& other) const {
    refuse(fmt::format("'{}' has {}, as in '{}' or '{}'", name_, what, copies_.front().own_name(), other.own_name()));
  }

  [[noreturn]] void refuse(std::string message) const {
    throw InputError(Diagnostic{.message = std::move(message), .key = std::string(name_)});
  }

  [[noreturn]] void refuse_unknown(const std::vector<Copy>& all) const {
    std::set<std::string> known;
    for (const Copy& copy : all) known.insert({copy.name, copy.name.substr(copy.name.rfind(':') + 1)});
    const std::string near = suggestion(name_, {known.begin(), known.end()});
    refuse(fmt::format("{} has no __constant__ or __device__ variable '{}'{}",
                       kernel_ != nullptr ? "the source of " + kernel_->resolved->name : "the module", name_,
                       near.empty() ? "; one that is const, or static and never used, does not count" : near) +
           (module_.has_patterns ? ", and a template's source has none before its first instance" : ""));
  }

  const detail::ModuleData& module_;
  std::string_view name_;
  std::shared_lock<std::shared_mutex> lock_;
  const detail::KernelData* kernel_ = nullptr;
  std::string source_;       ///< The kernel's.
  std::vector<Copy> copies_; ///< Never empty.
};

} // namespace

void detail::repeat_writes(const ModuleData& module, const LoadedImage& instance) {
  const std::lock_guard lock(module.mutex);
  for (const BinaryOnDevice& place : instance.binaries) place.watcher = module.watcher;
  const std::vector<Copy> copies = copies_among(instance);
  for (const Copy& copy : copies)
    if (module.reached.contains({copy.name, copy.place->data->source}) || module.reached.contains({copy.name, ""}))
      throw InputError(fmt::format("{} cannot join this module: it would have its own copy of '{}', which an address "
                                   "or a captured write already reaches; "
                                   R"(list it under "instances", or ask for it earlier)",
                                   copy.place->kernels.front().resolved->name, copy.name));
  for (const Write& write : module.writes) {
    for (const Copy& copy : copies) {
      if (!copy.is_meant_by(write)) continue;
      if (!copy.holds(write.bytes.size(), write.offset))
        throw InputError(fmt::format("'{}' has {} bytes, but the host wrote {} to every '{}'", copy.own_name(),
                                     copy.variable->bytes, write.bytes.size(), write.name));
      copy.apply(write, *module.device->driver);
    }
  }
}

/// Adds the present value of each of a module's variables that is `wanted`.
static void add_values(const detail::ModuleData& module, const std::function<bool(const Copy&)>& wanted,
                       std::vector<detail::Write>& values) {
  const std::shared_lock no_growth(module.growth);
  for (const detail::BinaryOnDevice* place : module.all_binaries()) {
    for (const rtc::VariableSymbol& variable : place->data->compiled.symbols.variables) {
      const Copy copy(variable, *place);
      if (!wanted(copy)) continue;
      values.push_back({copy.name, place->data->source, std::string(variable.bytes, '\0')});
      module.device->driver->copy_and_wait(values.back().bytes.data(), copy.address(), variable.bytes, nullptr);
    }
  }
}

std::vector<detail::Write> detail::variables_of(const Module& module, bool only_writable) {
  std::vector<Write> values;
  add_values(
      Access::impl(module), [&](const Copy& copy) { return !only_writable || !copy.variable->constant; }, values);
  return values;
}

std::vector<detail::Write> detail::written_so_far(const Device& device, const Program& program) {
  const DeviceData& data = Access::impl(device);
  std::unique_lock lock(*data.mutex);
  const auto modules = data.modules;
  lock.unlock();
  std::vector<Write> values;
  for (const auto& known : modules) {
    const auto module = known.lock();
    if (!module || module->own.image.settings().program().name() != program.name()) continue;
    add_values(*module, [](const Copy& copy) -> bool { return copy.is_set(); }, values);
  }
  return values;
}

Module detail::load_candidate(const Device& device, const Image& image, const std::vector<Write>& values,
                              const NoticeHandler& on_unset, const std::shared_ptr<const LaunchWatcher>& watcher) {
  Module module = device.load(image);
  const ModuleData& data = Access::impl(module);
  for (const Copy& copy : copies_among(data.own))
    for (const Write& write : values)
      if (copy.is_meant_by(write) && copy.holds(write.bytes.size(), {})) copy.apply(write, *data.device->driver);
  for (const BinaryOnDevice& place : data.own.binaries)
    std::tie(place.on_unset, place.watcher) = std::tie(on_unset, watcher);
  data.watcher = watcher;
  if (data.has_patterns) data.writes = values;
  return module;
}

void Module::write_part(std::string_view variable, const void* from, const detail::VariablePart& part, StreamRef stream,
                        bool waits) const {
  if (from == nullptr) throw InputError(fmt::format("cannot write '{}' from a null pointer", variable));
  NamedVariable(*impl_, variable)
      .write({static_cast<const char*>(from), part.bytes}, part, impl_->device->native(stream), waits);
}

void Module::read_part(std::string_view variable, void* to, const detail::VariablePart& part, StreamRef stream) const {
  if (to == nullptr) throw InputError(fmt::format("cannot read '{}' into a null pointer", variable));
  NamedVariable(*impl_, variable).read(part, impl_->device->native(stream)).copy(static_cast<char*>(to), part.bytes);
}

Variable Module::variable(std::string_view name) const { return NamedVariable(*impl_, name).place(); }

} // namespace kiln
