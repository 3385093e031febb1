#include "rtc/load/module_data.hpp"
#include "src/support/access.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace kiln {
namespace {

/// A variable in one binary.
struct Copy {
  std::string name;
  const rtc::OutputVariable* variable;
  std::size_t part;
};

/// The copies that `variable` or `kernel:variable` stands for.
class NamedVariable {
public:
  NamedVariable(const detail::ModuleData& module, std::string_view text, std::size_t bytes)
      : module_(module), parts_(detail::Access::impl(module.image).parts), name_(text) {
    const std::size_t colon = text.find(':');
    if (colon != std::string_view::npos &&
        (!text.substr(colon).starts_with("::") || text.substr(colon).starts_with(":::"))) {
      kernel_ = &module.kernel(text.substr(0, colon));
      name_.remove_prefix(colon + 1);
    }
    copies_ = matching(candidates());
    for (const Copy& copy : copies_)
      if (copy.variable->bytes != bytes) refuse_size(copy, bytes);
  }

  void write(const void* from, void* stream) const {
    // Every address first, so that a failure leaves the copies alike.
    std::vector<void*> addresses(copies_.size());
    std::ranges::transform(copies_, addresses.begin(), [&](const Copy& copy) { return address(copy); });
    for (void* to : addresses) module_.device->driver->upload(to, from, copies_.front().variable->bytes, stream);
  }

  [[nodiscard]] std::string read(void* stream) const {
    if (kernel_ != nullptr)
      if (const auto own = std::ranges::find(copies_, kernel_->part, &Copy::part); own != copies_.end())
        return content(*own, stream);
    std::string first = content(copies_.front(), stream);
    for (const Copy& other : std::span(copies_).subspan(1))
      if (content(other, stream) != first)
        refuse(fmt::format("'{}' has copies that differ; say which to read, as in '{}' or '{}'", name_,
                           own_name(copies_.front()), own_name(other)));
    return first;
  }

private:
  [[nodiscard]] std::vector<Copy> candidates() const {
    std::vector<Copy> all;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      if (kernel_ != nullptr && parts_[part].source != parts_[kernel_->part].source) continue;
      for (const rtc::OutputVariable& variable : parts_[part].output.variables)
        all.push_back({replace_all(variable.name, "(anonymous namespace)::", ""), &variable, part});
    }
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

  [[nodiscard]] void* address(const Copy& copy) const { return module_.binaries[copy.part]->address(*copy.variable); }

  [[nodiscard]] std::string content(const Copy& copy, void* stream) const {
    std::string bytes(copy.variable->bytes, '\0');
    module_.device->driver->download(bytes.data(), address(copy), bytes.size(), stream);
    return bytes;
  }

  /// The name that means this copy's source alone.
  [[nodiscard]] std::string own_name(const Copy& copy) const {
    const auto kernel = std::ranges::find(module_.kernels, copy.part, &detail::KernelData::part);
    return kernel->resolved->name + ":" + copy.name;
  }

  [[noreturn]] void refuse(std::string message) const {
    throw InputError(Diagnostic{.message = std::move(message), .key = std::string(name_)});
  }

  [[noreturn]] void refuse_size(const Copy& copy, std::size_t bytes) const {
    refuse(fmt::format("'{}' has {} bytes, but the host's value has {}",
                       copies_.size() > 1 ? own_name(copy) : copy.name, copy.variable->bytes, bytes));
  }

  [[noreturn]] void refuse_unknown(const std::vector<Copy>& all) const {
    std::set<std::string> known;
    for (const Copy& copy : all) known.insert({copy.name, copy.name.substr(copy.name.rfind(':') + 1)});
    const std::string near = suggestion(name_, {known.begin(), known.end()});
    refuse(fmt::format("{} has no __constant__ or __device__ variable '{}'{}",
                       kernel_ != nullptr ? "the source of " + kernel_->resolved->name : "the module", name_,
                       near.empty() ? "; one that is const, or static and never used, does not count" : near));
  }

  const detail::ModuleData& module_;
  const std::vector<detail::ImageData::Part>& parts_;
  std::string_view name_;
  const detail::KernelData* kernel_ = nullptr;
  std::vector<Copy> copies_; ///< Never empty.
};

} // namespace

void Module::write_bytes(std::string_view variable, const void* from, std::size_t bytes, StreamRef stream) const {
  if (from == nullptr) throw InputError(fmt::format("cannot write '{}' from a null pointer", variable));
  NamedVariable(*impl_, variable, bytes).write(from, impl_->device->native(stream));
}

void Module::read_bytes(std::string_view variable, void* to, std::size_t bytes, StreamRef stream) const {
  if (to == nullptr) throw InputError(fmt::format("cannot read '{}' into a null pointer", variable));
  NamedVariable(*impl_, variable, bytes).read(impl_->device->native(stream)).copy(static_cast<char*>(to), bytes);
}

} // namespace kiln
