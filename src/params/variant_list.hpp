#pragma once

#include "src/params/application.hpp"
#include "src/params/document.hpp"

namespace kiln::params {

/// `KERNEL.variants` of an override file. The arguments have no types until there is a target.
struct VariantList {
  struct Argument {
    Scalar place{};
    std::string value{};
    Location where{};
  };
  struct Entry {
    Variant variant{};
    std::vector<Argument> arguments{};
    Location where{};
  };

  std::string key{};
  Location where{};
  std::vector<Entry> entries{};
};

// Both throw InputError.
[[nodiscard]] VariantList read_variants(const Document& document, const json::Node& list, const std::string& key);
/// Checks them against the kernel and the hardware.
[[nodiscard]] std::vector<Variant> variants_for(const VariantList& list, const Parameters& parameters,
                                                const BuiltKernel& built, const Target& target);

} // namespace kiln::params
