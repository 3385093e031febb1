#include "rtc/signature/signature.hpp"

#include "rtc/signature/type_name.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

namespace kiln::rtc {
namespace {

std::string shown(const ParameterType& type) {
  if (!type.spelling.empty()) return readable_type(type.spelling);
  return fmt::format("{}<{} bytes>{}", type.to_const ? "const " : "", type.size, type.pointer ? "*" : "");
}

ParameterType host_type(const detail::ArgumentType& type) {
  std::string_view mangled = type.pointer_to_type->name();
  mangled.remove_prefix(mangled.find('P') + 1);
  // Neither prefix shifts a back reference: a pointer is numbered after what it points to.
  const std::string whole = (!type.pointer ? "" : type.to_const ? "PK" : "P") + std::string(mangled);
  std::string spelling = demangle_type(whole);
  if (spelling == whole) spelling.clear();
  return {std::move(spelling), type.size, type.alignment, type.pointer, type.to_const};
}

bool points_to_void(const ParameterType& type) { return type.spelling == "void*" || type.spelling == "void const*"; }

/// What follows "argument N ".
std::optional<std::string> difference(const ParameterType& host, const ParameterType& kernel) {
  const auto differs = [&](std::string_view why) {
    return fmt::format("is '{}' on the host, but '{}' in the kernel{}", shown(host), shown(kernel), why);
  };
  if (kernel.spelling.ends_with('&')) return differs("; a kernel cannot take a reference");
  if (host.pointer != kernel.pointer) return differs("");
  if (kernel.spelling == "void*" && host.pointer) return std::nullopt;
  const bool untyped = points_to_void(host) || points_to_void(kernel);
  const bool named = !host.spelling.empty() && !kernel.spelling.empty();
  if (named && !untyped && !same_type(host.spelling, kernel.spelling)) return differs("");
  if (host.to_const && !kernel.to_const) return differs(", which may write through it");
  if (untyped || host.size == 0 || kernel.size == 0) return std::nullopt;

  const auto layout = [&](std::string_view what, std::size_t on_host, std::size_t in_kernel) {
    return fmt::format("('{}') {} {} {} bytes on the host, but {} in the kernel", shown(host),
                       host.pointer ? "points to a type with" : "has", what, on_host, in_kernel);
  };
  if (host.size != kernel.size) return layout("a size of", host.size, kernel.size);
  if (host.alignment != kernel.alignment) return layout("an alignment of", host.alignment, kernel.alignment);
  return std::nullopt;
}

} // namespace

Signature host_signature(std::span<const detail::ArgumentType> types) { return transformed(types, host_type); }

std::string text_of(const Signature& signature) { return "void(" + join(transformed(signature, shown), ", ") + ")"; }

std::optional<std::string> mismatch(const Signature& host, const Signature& kernel) {
  if (host.size() != kernel.size())
    return fmt::format("the host passes {} argument{}, but the kernel takes {}", host.size(),
                       host.size() == 1 ? "" : "s", kernel.size());
  for (std::size_t i = 0; i < host.size(); ++i)
    if (const auto why = difference(host[i], kernel[i])) return fmt::format("argument {} {}", i + 1, *why);
  return std::nullopt;
}

} // namespace kiln::rtc
