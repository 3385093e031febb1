#include "rtc/application/host_file.hpp"

#include "rtc/toolchain/elf.hpp"
#include "src/support/library.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <elf.h>

#include <algorithm>
#include <set>

namespace kiln::rtc::application {
namespace {

namespace fs = std::filesystem;

/// A section is the modules of all sources, with zeros between them.
std::vector<Module> split_section(const ElfFile::Section& section, Backend backend, std::vector<std::string>& unread) {
  const std::string_view bytes = section.bytes;
  const std::string_view magic = backend == Backend::cuda ? "\x50\xed\x55\xba" : "__CLANG_OFFLOAD_BUNDLE__";
  std::vector<Module> modules;
  for (std::size_t at = 0; (at = bytes.find_first_not_of('\0', at)) != bytes.npos;) {
    try {
      modules.push_back({backend, section.address + at, bytes.substr(at, format_of(backend).length(bytes.substr(at)))});
      at += modules.back().bytes.size();
    } catch (const Error& error) {
      if (unread.empty()) unread.push_back(unknown_form(backend, error));
      at = bytes.find(magic, at + 1);
    }
  }
  return modules;
}

/// The addresses of the fatbins that a device link has made. The runtime gets a wrapper for each, which says so.
std::set<std::uint64_t> linked_fatbins(const ElfFile& file) {
  struct Wrapper {
    std::uint32_t magic;
    std::uint32_t version;
    std::uint64_t fatbin;
    std::uint64_t units;
  };
  std::map<std::uint64_t, std::uint64_t> pointers;
  if (const ElfFile::Section* wrappers = file.section(".nvFatBinSegment"))
    for (std::size_t at = 0; at + sizeof(Wrapper) <= wrappers->bytes.size(); at += alignof(Wrapper))
      if (const auto wrapper = record_at<Wrapper>(wrappers->bytes, at);
          wrapper.magic == 0x466243b1 && wrapper.version == 2)
        pointers[wrappers->address + at + offsetof(Wrapper, fatbin)] = wrapper.fatbin;
  // Some linkers leave a pointer to the loader alone.
  if (const ElfFile::Section* relocations = file.section(".rela.dyn"))
    for (std::size_t at = 0; at < relocations->bytes.size(); at += sizeof(Elf64_Rela))
      if (const auto entry = record_at<Elf64_Rela>(relocations->bytes, at); pointers.contains(entry.r_offset))
        pointers[entry.r_offset] = static_cast<std::uint64_t>(entry.r_addend);
  std::set<std::uint64_t> addresses;
  for (const auto& [place, fatbin] : pointers) addresses.insert(fatbin);
  return addresses;
}

bool needs_any(const fs::path& file, std::initializer_list<std::string_view> libraries) {
  return std::ranges::any_of(needed_libraries(file), [&](const std::string& name) { return has_any(name, libraries); });
}

} // namespace

std::string unknown_form(Backend backend, const Error& cause) {
  return "a module is in a form that kiln does not know (" + cause.diagnostic().message + "); " +
         std::string(format_of(backend).remedy);
}

Embedded modules_in(std::string_view file) {
  const ElfFile elf(file, false);
  Embedded found;
  std::vector<Module> units;
  for (const ElfFile::Section& section : elf.sections) {
    for (const Backend backend : {Backend::cuda, Backend::hip})
      if (section.name == format_of(backend).section)
        std::ranges::copy(split_section(section, backend, found.unread), std::back_inserter(found.modules));
    if (section.name == "__nv_relfatbin") units = split_section(section, Backend::cuda, found.unread);
    if (section.name.starts_with("__CLANG_OFFLOAD_BUNDLE__hip") || section.name == ".llvm.offloading")
      found.unread.emplace_back("its device code has yet to be linked; name the program or library that it goes into");
  }
  if (units.empty()) return found;
  if (record_at<Elf64_Ehdr>(file, 0).e_type == ET_REL) {
    std::ranges::copy(units, std::back_inserter(found.modules));
    found.unread.emplace_back(
        "its device code has yet to be linked, so figures leave out what it calls in other objects");
    return found;
  }
  const std::set<std::uint64_t> links = linked_fatbins(elf);
  for (Module& module : found.modules) {
    if (!links.contains(module.address)) continue;
    std::ranges::transform(units, std::back_inserter(module.units), &Module::bytes);
    module.shares_units = links.size() > 1;
  }
  return found;
}

bool has_dynamic_symbol(const fs::path& file, const std::string& symbol) try {
  const MappedFile mapped(file);
  const ElfFile elf(mapped.bytes(), false);
  const ElfFile::Section* names = elf.section(".dynstr");
  return names != nullptr && has(names->bytes, symbol + '\0');
} catch (const Error&) {
  return false; // The kernel's vDSO has no file.
}

bool is_attached(const fs::path& file) { return needs_any(file, {"libkiln-attach.so"}); }

bool has_shared_runtime(const fs::path& file) { return needs_any(file, {"libcudart.so", "libamdhip64.so"}); }

Libraries libraries_of(const fs::path& file) {
  Libraries found;
  std::vector<fs::path> reached{file};
  std::set<std::string> names;
  std::string paths = environment("LD_LIBRARY_PATH").value_or("");
  const std::vector<fs::path> system = system_library_folders();
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const fs::path user = reached[next];
    const std::string origin = fs::weakly_canonical(user).parent_path();
    paths += ":" + replace_all(replace_all(run_path(user), "${ORIGIN}", origin), "$ORIGIN", origin);
    std::vector<fs::path> folders;
    for (const std::string_view folder : split(paths, ':'))
      if (!folder.empty()) folders.emplace_back(folder);
    folders.insert(folders.end(), system.begin(), system.end());
    for (const std::string& name : needed_libraries(user)) {
      // A machine for CI need not have these.
      if (!names.insert(name).second || has_any(name, {"libcuda.", "libcudart.", "libamdhip64.", "libkiln"})) continue;
      const std::optional<fs::path> library = library_in(folders, {name});
      if (!library)
        found.missing.push_back(name);
      else if (is_attached(reached.emplace_back(*library)))
        found.attached.push_back(*library);
    }
  }
  return found;
}

} // namespace kiln::rtc::application
