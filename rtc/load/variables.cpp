#include "rtc/load/module_data.hpp"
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

  [[nodiscard]] void* address() const { return place->loaded->address(*variable); }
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

  void write(std::string_view bytes, void* stream, bool waits) const {
    check_size(bytes.size());
    // Every address first, so that a failure leaves the copies alike.
    std::vector<void*> addresses(copies_.size());
    std::ranges::transform(copies_, addresses.begin(), &Copy::address);
    rtc::Driver& driver = *module_.device->driver;
    // A driver has read plain memory when its call returns, but reads pinned memory later, and a graph at each replay.
    const std::string plain(waits ? "" : bytes);
    const char* from = waits ? bytes.data() : plain.data();
    if (!waits && driver.is_capturing(stream)) {
      const std::lock_guard lock(module_.mutex);
      from = module_.captured.insert(plain).first->data();
      module_.reached.emplace(copies_.front().name, source_);
    }
    for (void* to : addresses)
      (driver.*(waits ? &rtc::Driver::copy_and_wait : &rtc::Driver::copy))(to, from, bytes.size(), stream);
    if (module_.has_patterns) remember(bytes);
  }

  [[nodiscard]] std::string read(std::size_t bytes, void* stream) const {
    check_size(bytes);
    if (const Copy* own = kernels_own()) return content(*own, stream);
    std::string first = content(copies_.front(), stream);
    for (const Copy& other : std::span(copies_).subspan(1))
      if (content(other, stream) != first) refuse_copies("copies that differ; say which to read", other);
    return first;
  }

  [[nodiscard]] Variable place() const {
    const Copy* own = kernels_own();
    if (own == nullptr && copies_.size() > 1) refuse_copies("several copies; say which", copies_[1]);
    const Copy& copy = own != nullptr ? *own : copies_.front();
    for (const Copy& other : copies_) refuse_if_split_by_override(copy, other);
    const std::lock_guard lock(module_.mutex);
    module_.reached.emplace(copy.name, copy.place->data->source);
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

  [[nodiscard]] std::string content(const Copy& copy, void* stream) const {
    std::string bytes(copy.variable->bytes, '\0');
    module_.device->driver->copy_and_wait(bytes.data(), copy.address(), bytes.size(), stream);
    return bytes;
  }

  void remember(std::string_view bytes) const {
    const std::string& name = copies_.front().name;
    const std::lock_guard lock(module_.mutex);
    std::erase_if(module_.writes, [&](const detail::Write& old) {
      return old.name == name && (source_.empty() || old.source == source_);
    });
    module_.writes.push_back({name, source_, std::string(bytes)});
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

  void check_size(std::size_t bytes) const {
    for (const Copy& copy : copies_)
      if (copy.variable->bytes != bytes) refuse_size(copy, bytes);
  }

  [[noreturn]] void refuse_copies(std::string_view what, const Copy& other) const {
    refuse(fmt::format("'{}' has {}, as in '{}' or '{}'", name_, what, copies_.front().own_name(), other.own_name()));
  }

  [[noreturn]] void refuse(std::string message) const {
    throw InputError(Diagnostic{.message = std::move(message), .key = std::string(name_)});
  }

  [[noreturn]] void refuse_size(const Copy& copy, std::size_t bytes) const {
    refuse(fmt::format("'{}' has {} bytes, but the host's value has {}",
                       copies_.size() > 1 ? copy.own_name() : copy.name, copy.variable->bytes, bytes));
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

std::string_view bytes_to_write(std::string_view variable, const void* from, std::size_t bytes) {
  if (from == nullptr) throw InputError(fmt::format("cannot write '{}' from a null pointer", variable));
  return {static_cast<const char*>(from), bytes};
}

} // namespace

void detail::repeat_writes(const ModuleData& module, const LoadedImage& instance) {
  const std::lock_guard lock(module.mutex);
  for (const BinaryOnDevice& place : instance.binaries)
    for (const rtc::VariableSymbol& variable : place.data->compiled.symbols.variables)
      if (const Copy copy(variable, place);
          module.reached.contains({copy.name, place.data->source}) || module.reached.contains({copy.name, ""}))
        throw InputError(fmt::format("{} cannot join this module: it would have its own copy of '{}', which an address "
                                     "or a captured write already reaches; "
                                     R"(list it under "instances", or ask for it earlier)",
                                     place.kernels.front().resolved->name, copy.name));
  for (const Write& write : module.writes) {
    for (const BinaryOnDevice& place : instance.binaries) {
      for (const rtc::VariableSymbol& variable : place.data->compiled.symbols.variables) {
        const Copy copy(variable, place);
        if (copy.name != write.name || (!write.source.empty() && write.source != place.data->source)) continue;
        if (variable.bytes != write.bytes.size())
          throw InputError(fmt::format("'{}' has {} bytes, but the host wrote {} to every '{}'", copy.own_name(),
                                       variable.bytes, write.bytes.size(), write.name));
        module.device->driver->copy_and_wait(copy.address(), write.bytes.data(), variable.bytes, nullptr);
      }
    }
  }
}

void Module::write_bytes(std::string_view variable, const void* from, std::size_t bytes, StreamRef stream) const {
  const std::string_view value = bytes_to_write(variable, from, bytes);
  NamedVariable(*impl_, variable).write(value, impl_->device->native(stream), true);
}

void Module::queue_write_bytes(std::string_view variable, const void* from, std::size_t bytes, StreamRef stream) const {
  const std::string_view value = bytes_to_write(variable, from, bytes);
  NamedVariable(*impl_, variable).write(value, impl_->device->native(stream), false);
}

void Module::read_bytes(std::string_view variable, void* to, std::size_t bytes, StreamRef stream) const {
  if (to == nullptr) throw InputError(fmt::format("cannot read '{}' into a null pointer", variable));
  NamedVariable(*impl_, variable).read(bytes, impl_->device->native(stream)).copy(static_cast<char*>(to), bytes);
}

Variable Module::variable(std::string_view name) const { return NamedVariable(*impl_, name).place(); }

} // namespace kiln
