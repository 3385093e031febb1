#include "rtc/toolchain/elf.hpp"

#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <kiln/error.hpp>

#include <cxxabi.h>
#include <elf.h>

#include <algorithm>
#include <cstdlib>

namespace kiln::rtc {
namespace {

std::string_view name_at(std::string_view table, std::size_t offset) {
  const std::string_view rest = table.substr(std::min(offset, table.size()));
  return rest.substr(0, rest.find('\0'));
}

/// The texts of the dynamic section's entries with this tag.
std::vector<std::string> dynamic_texts(const std::string& path, Elf64_Sxword tag) try {
  const MappedFile file(path);
  const ElfFile elf(file.bytes(), false);
  const ElfFile::Section* entries = elf.section(".dynamic");
  const ElfFile::Section* names = elf.section(".dynstr");
  std::vector<std::string> texts;
  for (std::size_t at = 0; entries != nullptr && names != nullptr && at < entries->bytes.size();
       at += sizeof(Elf64_Dyn))
    if (const auto entry = record_at<Elf64_Dyn>(entries->bytes, at); entry.d_tag == tag)
      texts.emplace_back(name_at(names->bytes, entry.d_un.d_val));
  return texts;
} catch (const UnavailableError&) {
  throw;
} catch (const Error&) {
  return {};
}

} // namespace

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw Error("the binary is cut short or damaged");
  return bytes.substr(offset, size);
}

std::vector<std::string> needed_libraries(const std::string& file) { return dynamic_texts(file, DT_NEEDED); }

std::string run_path(const std::string& file) {
  return join(dynamic_texts(file, DT_RUNPATH), ":") + ":" + join(dynamic_texts(file, DT_RPATH), ":");
}

ElfFile::ElfFile(std::string_view bytes, bool with_symbols) {
  const auto header = record_at<Elf64_Ehdr>(bytes, 0);
  if (!bytes.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_shoff == 0 ||
      header.e_shentsize != sizeof(Elf64_Shdr))
    throw Error("the binary is not a 64-bit ELF file with a table of sections");
  const auto header_of = [&](std::size_t index) {
    return record_at<Elf64_Shdr>(bytes, header.e_shoff + (index * header.e_shentsize));
  };
  const auto content = [&](const Elf64_Shdr& s) {
    return s.sh_type == SHT_NOBITS ? std::string_view() : slice(bytes, s.sh_offset, s.sh_size);
  };
  const std::string_view section_names =
      content(header_of(header.e_shstrndx == SHN_XINDEX ? header_of(0).sh_link : header.e_shstrndx));
  // The first section has the numbers that are too large for the file's header.
  const std::uint64_t count = header.e_shnum == 0 ? header_of(0).sh_size : header.e_shnum;
  Elf64_Shdr table{};
  std::string_view large_indices;
  for (std::size_t i = 0; i < count; ++i) {
    const Elf64_Shdr s = header_of(i);
    sections.push_back(
        {name_at(section_names, s.sh_name), content(s), s.sh_size, s.sh_type, s.sh_flags, s.sh_addr, s.sh_info});
    if (s.sh_type == SHT_SYMTAB_SHNDX) large_indices = content(s);
    if (s.sh_type == SHT_SYMTAB || (s.sh_type == SHT_DYNSYM && table.sh_type != SHT_SYMTAB)) table = s;
  }
  const std::string_view names = content(header_of(table.sh_link));
  for (std::size_t at = 0; with_symbols && at + sizeof(Elf64_Sym) <= table.sh_size; at += sizeof(Elf64_Sym)) {
    const auto s = record_at<Elf64_Sym>(content(table), at);
    const unsigned info = s.st_info;
    std::size_t index = s.st_shndx >= SHN_LORESERVE ? std::max<std::size_t>(s.st_shndx, count) : s.st_shndx;
    if (s.st_shndx == SHN_XINDEX) index = record_at<Elf64_Word>(large_indices, symbols.size() * sizeof(Elf64_Word));
    symbols.push_back({name_at(names, s.st_name), s.st_value, s.st_size, info & 15U, info >> 4U, index, s.st_other});
  }
}

const ElfFile::Section* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections, name, &Section::name);
  return found == sections.end() ? nullptr : &*found;
}

std::string demangle_type(std::string_view name) {
  std::string text(name);
  if (char* readable = abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr)) {
    text = readable;
    std::free(readable);
  }
  return text;
}

std::string demangle_symbol(std::string_view symbol) {
  // Without the test, a variable named `f` would come back as `float`.
  return symbol.starts_with("_Z") ? demangle_type(symbol) : std::string(symbol);
}

} // namespace kiln::rtc
