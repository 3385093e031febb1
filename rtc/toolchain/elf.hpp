#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::rtc {

/// The sections and symbols of a 64-bit ELF file, which every back end's binaries are. Views into its bytes.
struct ElfFile {
  struct Section {
    std::string_view name;
    std::string_view bytes; ///< Empty for one that takes no room in the file.
    std::uint64_t size;
    std::uint32_t type;
    std::uint64_t flags;
    std::uint64_t address;
  };
  struct Symbol {
    std::string_view name;
    std::uint64_t value;
    std::uint64_t size;
    unsigned type; ///< STT_*
    unsigned binding;
    std::size_t section; ///< May be past `sections`, for the special ones.
  };

  /// Throws Error if the bytes are not such a file.
  explicit ElfFile(std::string_view bytes);
  [[nodiscard]] const Section* section(std::string_view name) const;

  std::vector<Section> sections;
  std::vector<Symbol> symbols; ///< In table order; the dynamic ones if there are no others.
};

/// A symbol or a `typeid` name as C++. Anything else comes back as it is.
[[nodiscard]] std::string demangle_symbol(std::string_view symbol);
[[nodiscard]] std::string demangle_type(std::string_view name);

} // namespace kiln::rtc
