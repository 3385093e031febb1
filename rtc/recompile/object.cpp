#include "rtc/recompile/object.hpp"

#include "rtc/application/fatbin_images.hpp"
#include "rtc/application/host_file.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"

#include <elf.h>

#include <algorithm>

namespace kiln::rtc::recompile {
namespace {

bool holds_device_code(const ElfFile::Section& section) {
  return has_any(section.name, {"nv_fatbin", "nv_relfatbin", "nvFatBinSegment", "nv_module_id", "hip_fatbin",
                                "hipFatBinSegment", ".llvmbc", ".llvmcmd", "__CLANG_OFFLOAD_BUNDLE__"});
}

/// These name each kernel and variable, and take the address of a variable whose initial value only the device reads.
bool registers_device_code(const ElfFile::Section& section) {
  return has_any(section.name, {"__cudaRegisterAll", "__nv_cudaEntityRegisterCallback", "__hip_module_ctor",
                                "__hip_module_dtor", "__hip_register_globals"});
}

/// Digests the sections that a link would keep. It numbers them as it reaches them, so local names do not count.
class HostCode {
public:
  explicit HostCode(std::string_view bytes) : file_(bytes) {
    for (const ElfFile::Section& section : file_.sections)
      if (section.type == SHT_RELA) relocations_[section.info] = section.bytes;
    std::map<std::string_view, const ElfFile::Symbol*> exported;
    for (const ElfFile::Symbol& symbol : file_.symbols)
      if (symbol.binding != STB_LOCAL && symbol.section != SHN_UNDEF && !is_a_stub(symbol))
        exported[symbol.name] = &symbol;
    for (const auto& [name, symbol] : exported) add(name, symbol->value, symbol->size, number_of(symbol->section));
    for (std::size_t at = 0; at < file_.sections.size(); ++at)
      if (is_kept_unasked(file_.sections[at])) add(number_of(at));
    // NOLINTNEXTLINE(modernize-loop-convert): it grows.
    for (std::size_t next = 0; next < reached_.size(); ++next) add_section(reached_[next]);
  }

  [[nodiscard]] const Digest& digest() const { return digest_; }
  [[nodiscard]] std::set<std::string> sections() const {
    std::set<std::string> names;
    for (const std::size_t index : reached_) names.emplace(file_.sections[index].name);
    return names;
  }

private:
  static bool is_kept_unasked(const ElfFile::Section& section) {
    constexpr std::uint64_t retained = 1U << 21U;
    return (section.flags & SHF_ALLOC) != 0 &&
           ((section.flags & retained) != 0 || !section.name.starts_with('.') ||
            has_any(section.name, {"init_array", ".fini_array", ".ctors", ".dtors", ".gcc_except_table"}) ||
            section.name.ends_with(".managed")); // HIP's runtime takes such a variable's first value from the host.
  }

  /// nvcc gives each `__device__` function a body on the host, which nothing can call. `Replica` can mark those.
  [[nodiscard]] bool is_a_stub(const ElfFile::Symbol& symbol) {
    const std::string_view entries = relocations_[symbol.section];
    for (std::size_t at = 0; at < entries.size(); at += sizeof(Elf64_Rela))
      if (const std::size_t used = ELF64_R_SYM(record_at<Elf64_Rela>(entries, at).r_info);
          used < file_.symbols.size() && file_.symbols[used].name == "kiln_stub_mark")
        return true;
    return false;
  }

  void add(const auto&... values) { digest_ = digest_.then(wire::pack(values...)); }

  /// 0 for one that does not count.
  std::uint64_t number_of(std::size_t index) {
    if (index >= file_.sections.size()) return 0;
    if (holds_device_code(file_.sections[index]) || registers_device_code(file_.sections[index])) return 0;
    const auto [known, is_new] = numbers_.try_emplace(index, reached_.size() + 1);
    if (is_new) reached_.push_back(index);
    return known->second;
  }

  void add_section(std::size_t index) {
    add(file_.sections[index].size, file_.sections[index].bytes);
    const std::string_view entries = relocations_[index];
    for (std::size_t at = 0; at < entries.size(); at += sizeof(Elf64_Rela)) {
      const auto entry = record_at<Elf64_Rela>(entries, at);
      add(entry.r_offset, ELF64_R_TYPE(entry.r_info));
      if (ELF64_R_SYM(entry.r_info) >= file_.symbols.size()) throw Error("the object is damaged");
      add_reference(file_.symbols[ELF64_R_SYM(entry.r_info)], entry.r_addend);
    }
  }

  void add_reference(const ElfFile::Symbol& symbol, std::int64_t addend) {
    if (symbol.binding != STB_LOCAL) return add(symbol.name, addend);
    if (symbol.section >= file_.sections.size()) return add(symbol.value, addend);
    const ElfFile::Section& section = file_.sections[symbol.section];
    // Literals share a section with those that nothing here reaches.
    const bool is_a_string = (section.flags & SHF_STRINGS) != 0 && has(section.name, ".str1.");
    const auto size =
        leading_number<std::size_t>(section.name.starts_with(".rodata.cst") ? section.name.substr(11) : "");
    if (const std::uint64_t start = symbol.type == STT_SECTION ? addend : symbol.value;
        (section.flags & SHF_MERGE) != 0 && (is_a_string || size != 0) && start < section.bytes.size())
      return add(section.bytes.substr(start, is_a_string ? section.bytes.find('\0', start) - start : size),
                 symbol.type == STT_SECTION ? 0 : addend);
    add(number_of(symbol.section), symbol.value, addend);
  }

  const ElfFile file_;
  std::map<std::size_t, std::string_view> relocations_; ///< By the section that they change.
  std::map<std::size_t, std::uint64_t> numbers_;
  std::vector<std::size_t> reached_;
  Digest digest_;
};

std::string path_hash_in(const ElfFile& file) {
  constexpr std::string_view before = "_GLOBAL__N__";
  constexpr std::size_t length = 9; // With its underscore.
  for (const ElfFile::Symbol& symbol : file.symbols)
    if (const std::size_t at = symbol.name.find(before); at != symbol.name.npos && has(symbol.name, "kiln_path_hash"))
      return std::string(symbol.name.substr(at + before.size(), length));
  return "";
}

std::string host_strings(const ElfFile& file) {
  std::string strings;
  for (const ElfFile::Section& section : file.sections)
    if (section.name.starts_with(".rodata")) strings += section.bytes;
  return strings;
}

/// A GPU may take other code from a fatbin than its own target's PTX, so that is read alone.
std::string with_only_ptx(std::string_view fatbin, const Target& target) {
  std::vector<std::string> images;
  for (const application::FatbinImage& image : application::images_in(fatbin))
    if (image.is_ptx() && "sm_" + image.number() == target.name()) images.emplace_back(image.bytes);
  return cuda::fatbin_of(images);
}

} // namespace

Object::Object(std::string bytes, const std::string& path_hash)
    : bytes_(std::move(bytes)), own_hash_(path_hash_in(ElfFile(bytes_))),
      wanted_hash_(path_hash.size() == own_hash_.size() ? path_hash : own_hash_) {}

std::string Object::renamed(const std::string& text) const {
  return own_hash_.empty() ? text : replace_all(text, own_hash_, wanted_hash_);
}

Digest Object::host_code() const { return HostCode(renamed(bytes_)).digest(); }

std::set<std::string> Object::host_sections() const { return HostCode(bytes_).sections(); }

bool Object::has_modules() const {
  return std::ranges::any_of(ElfFile(bytes_, false).sections, [](const auto& section) {
    return holds_device_code(section) && !section.name.starts_with(".llvm");
  });
}

std::optional<Object::DeviceCode> Object::device_code(const Target& target) const {
  if (!has_modules()) return std::nullopt;
  const std::vector<application::Module> modules = application::modules_in(bytes_).modules;
  const application::Format& format = application::format_of(target.backend());
  std::string bytes(modules.size() == 1 ? modules.front().bytes : "");
  if (!bytes.empty() && target.backend() == Backend::cuda) bytes = with_only_ptx(bytes, target);
  std::optional<BuiltModule> built = bytes.empty() ? std::nullopt : format.read({target.backend(), 0, bytes}, target);
  if (!built || built->code.units.size() != 1 || built->code.units.front().ir.empty())
    throw Error("its object has no PTX or bitcode of its own for " + target.name());
  const std::optional<std::vector<application::Shape>> shapes = format.shapes(*built);
  if (!shapes) return std::nullopt;

  DeviceCode device{.code = target.backend() == Backend::cuda ? renamed(built->code.units.front().ir) : bytes};
  const std::string strings = host_strings(ElfFile(bytes_, false));
  for (const application::Shape& shape : *shapes)
    if (shape.is_kernel || has(strings, shape.symbol + '\0'))
      device.registered.push_back({renamed(shape.symbol), shape.is_kernel, shape.sizes});
  device.built = std::move(*built);
  return device;
}

} // namespace kiln::rtc::recompile
