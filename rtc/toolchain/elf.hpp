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
    std::uint32_t info; ///< For relocations, the section that they change.
  };
  struct Symbol {
    std::string_view name;
    std::uint64_t value;
    std::uint64_t size;
    unsigned type; ///< STT_*
    unsigned binding;
    std::size_t section; ///< May be past `sections`, for the special ones.
    unsigned other;      ///< Its visibility, and a vendor's flags.
  };

  /// Throws Error if the bytes are not such a file.
  explicit ElfFile(std::string_view bytes, bool with_symbols = true);
  [[nodiscard]] const Section* section(std::string_view name) const;

  std::vector<Section> sections;
  std::vector<Symbol> symbols; ///< In table order; the dynamic ones if there are no others.
};

/// The libraries that a file is linked to; none if it is no ELF file. It reads only a few records.
[[nodiscard]] std::vector<std::string> needed_libraries(const std::string& file);
/// The folders that it names for them, joined by colons.
[[nodiscard]] std::string run_path(const std::string& file);

/// Throw Error unless the bytes are there.
[[nodiscard]] std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size);
template <class T> [[nodiscard]] T record_at(std::string_view bytes, std::uint64_t offset) {
  T record{};
  slice(bytes, offset, sizeof record).copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

/// A symbol or a `typeid` name as C++. Anything else comes back as it is.
[[nodiscard]] std::string demangle_symbol(std::string_view symbol);
[[nodiscard]] std::string demangle_type(std::string_view name);

} // namespace kiln::rtc
