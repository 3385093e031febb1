#include "rtc/image/shared_types.hpp"

#include "rtc/signature/type_name.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {

std::vector<std::vector<Recorded>> recorded_in(const detail::ImageData& image) {
  std::vector<std::vector<Recorded>> all(params::shared_types_of(image.settings.program()).size());
  if (all.empty()) return all;
  for (const detail::BinaryData& binary : image.binaries) {
    for (std::size_t at = 0; at < binary.kernels.size(); ++at) {
      const std::vector<Layout> layouts = shared_layouts(binary.compiled.symbols.kernels[at].probe_symbol);
      for (std::size_t type = 0; type < all.size(); ++type)
        if (layouts.at(type).size != 0)
          all[type].push_back({params::resolve(image.settings).kernels[binary.kernels[at]].name, layouts[type]});
    }
  }
  return all;
}

std::vector<Diagnostic> disagreements_in(const detail::ImageData& image) {
  std::vector<Diagnostic> faults;
  auto type = params::shared_types_of(image.settings.program()).begin();
  for (const std::vector<Recorded>& records : recorded_in(image)) {
    const auto one = std::ranges::adjacent_find(records, std::not_equal_to{}, &Recorded::layout);
    if (one != records.end())
      faults.push_back(
          {.where = type->declared,
           .message = fmt::format("the shared type {} has {} in {}, but {} in {}", type->name, text_of(one[0].layout),
                                  one[0].kernel, text_of(one[1].layout), one[1].kernel),
           .kernels = {one[0].kernel, one[1].kernel}});
    ++type;
  }
  return faults;
}

bool has_every_kernel(const detail::ImageData& image) {
  const params::Resolved& resolved = params::resolve(image.settings);
  const auto counts = [&](const params::Kernel& kernel) {
    return !kernel.source.empty() && (kernel.form != params::Form::pattern || !resolved.lists_instances(kernel));
  };
  return std::ranges::count_if(resolved.kernels, counts) == std::ssize(image.kernels);
}

std::string never_recorded(const params::SharedType& type) {
  return "no kernel's source defines the shared type " + type.name +
         "; give it with its namespace and template arguments";
}

std::string text_of(const Layout& layout) {
  return fmt::format("{} bytes aligned to {}", layout.size, layout.alignment);
}

} // namespace kiln::rtc

void kiln::Image::check_layout(std::string_view name, const std::type_info& host, std::size_t size,
                               std::size_t alignment) const {
  const auto& types = params::shared_types_of(settings().program());
  const std::string wanted = name.empty() ? rtc::readable_type(rtc::demangle_type(host.name())) : std::string(name);
  const auto plain = [](const std::string& text) {
    return replace_all(text.substr(text.starts_with("::") ? 2 : 0), " ", "");
  };
  const auto type = std::ranges::find(types, plain(wanted), [&](const auto& each) { return plain(each.name); });
  if (type == types.end()) {
    std::vector<std::string> names(types.size());
    std::ranges::transform(types, names.begin(), &params::SharedType::name);
    throw InputError(Diagnostic{
        .where = {params::sources_of(settings().program()).defaults},
        .message = fmt::format(R"('{}' is not among the "shared_types"{})", wanted, suggestion(wanted, names)),
        .key = "shared_types"});
  }
  const auto all = rtc::recorded_in(*impl_);
  const std::vector<rtc::Recorded>& records = all[static_cast<std::size_t>(type - types.begin())];
  if (records.empty() && rtc::has_every_kernel(*impl_))
    throw InputError(Diagnostic{.where = type->declared, .message = rtc::never_recorded(*type), .key = "shared_types"});
  for (const rtc::Recorded& record : records)
    if (const rtc::Layout own{size, alignment}; record.layout != own)
      throw InputError(
          Diagnostic{.where = type->declared,
                     .message = fmt::format("the shared type {} has {} on the host, but {} in {}", type->name,
                                            rtc::text_of(own), rtc::text_of(record.layout), record.kernel),
                     .key = "shared_types",
                     .kernels = {record.kernel},
                     .notes = {{.message = "`kiln selftest` names the values that change it"}}});
}
