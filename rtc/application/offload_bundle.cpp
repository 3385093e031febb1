// AMD's modules: clang's offload bundles, with a code object for each target.

#include "rtc/application/compression.hpp"
#include "rtc/application/module.hpp"
#include "rtc/hip/compiler/code_object.hpp"
#include "rtc/image/checks.hpp"
#include "rtc/toolchain/llvm_module.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"
#include "src/target/spelling.hpp"

#include <elf.h>

#include <algorithm>

namespace kiln::rtc::application {
namespace {

constexpr std::string_view plain_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view compressed_magic = "CCOB";

struct BundleEntry {
  std::string_view id{}; ///< "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-"
  std::string_view code{};

  /// Nothing for the host's entry, for SPIR-V, and for a generic target.
  [[nodiscard]] std::optional<Target> target() const try {
    return has(id, "-gfx") ? std::optional(Target(id.substr(id.find("-gfx") + 1))) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
};

std::vector<BundleEntry> entries_in(std::string_view bundle) {
  constexpr std::uint64_t most = 1000;
  if (!bundle.starts_with(plain_magic)) throw Error("it is no offload bundle");
  wire::Reader reader(bundle.substr(plain_magic.size()));
  std::uint64_t count = 0;
  reader(count);
  if (count > most) throw Error("it has more than " + std::to_string(most) + " targets");
  std::vector<BundleEntry> entries(count);
  for (BundleEntry& entry : entries) {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    reader(offset, size, entry.id);
    entry.code = slice(bundle, offset, size);
  }
  return entries;
}

/// A compressed bundle's frame, and the size that it gives. The header's sizes have grown with each version.
std::pair<std::string_view, std::uint64_t> frame_in(std::string_view bundle) {
  constexpr int zstd = 1;
  constexpr std::array<std::size_t, 3> header_bytes{20, 24, 32};
  const auto [version, method] = record_at<std::array<std::uint16_t, 2>>(bundle, compressed_magic.size());
  if (version < 1 || version > header_bytes.size() || method != zstd)
    throw Error("it is compressed in a way that kiln does not know");
  const std::size_t start = slice(bundle, 0, header_bytes.at(version - 1)).size();
  return {bundle.substr(start, zstd_length(bundle.substr(start))),
          version == 3 ? record_at<std::uint64_t>(bundle, 16) : record_at<std::uint32_t>(bundle, start - 12)};
}

std::size_t bundle_length(std::string_view bytes) {
  const char* end = bytes.data() + plain_magic.size();
  if (bytes.starts_with(compressed_magic))
    end = frame_in(bytes).first.end();
  else
    for (const BundleEntry& entry : entries_in(bytes)) end = std::max({end, entry.id.end(), entry.code.end()});
  return static_cast<std::size_t>(end - bytes.data());
}

/// The entries of the devices. `plain` keeps what they look into, if that had to be unpacked.
std::vector<BundleEntry> device_entries(const Module& module, std::string& plain) {
  if (module.bytes.starts_with(compressed_magic)) plain = std::apply(from_zstd, frame_in(module.bytes));
  std::vector<BundleEntry> entries = entries_in(module.bytes.starts_with(compressed_magic) ? plain : module.bytes);
  std::erase_if(entries, [](const BundleEntry& entry) { return entry.id.starts_with("host-"); });
  return entries;
}

/// RDNA runs the size of wave that its code asks for, which an entry's name does not say.
Target with_wave_size(const Target& target, const std::map<std::string, Resources>& kernels) {
  const bool is_wider = !kernels.empty() && kernels.begin()->second.warp_size > target.warp_size();
  return is_wider ? Target(target.name() + ":warp64") : target;
}

Contents bundle_contents(const Module& module) {
  Contents contents;
  std::string plain;
  for (const BundleEntry& entry : device_entries(module, plain)) {
    if (!entry.code.starts_with(ELFMAG)) continue;
    ElfFile file(entry.code);
    const std::map<std::string, Resources> kernels = hip::kernel_resources(file);
    if (const std::optional<Target> target = entry.target(); target && !kernels.empty())
      contents.targets.push_back(with_wave_size(*target, kernels).name());
    if (!contents.kernels.empty()) continue;
    std::ranges::sort(file.symbols, {}, &ElfFile::Symbol::value);
    for (const ElfFile::Symbol& each : file.symbols)
      if (const std::string symbol(each.name); kernels.contains(symbol))
        contents.kernels.push_back(
            {symbol, source_name_of_llvm(symbol), symbol.starts_with("_ZL") || has(symbol, ".intern.")});
  }
  return contents;
}

/// A link has put the bitcode of its sources one after another. Each is a magic number and then blocks.
std::vector<std::string_view> bitcode_modules(std::string_view section) {
  constexpr std::string_view magic = "BC\xc0\xde";
  constexpr std::size_t word = 4;
  std::vector<std::string_view> modules;
  for (std::size_t at = 0; at < section.size();) {
    const std::size_t start = at;
    if (!section.substr(at).starts_with(magic)) throw Error("its bitcode is damaged");
    for (at += word; at < section.size() && !section.substr(at).starts_with(magic);)
      at += 2 * word + slice(section, at + 2 * word, word * record_at<std::uint32_t>(section, at + word)).size();
    modules.push_back(section.substr(start, at - start));
  }
  return modules;
}

/// What clang told its back end, as the first source's command has it.
std::vector<std::string> back_end_options(const ElfFile& code, std::string_view object) {
  constexpr int version_less_abi = 2;
  std::vector<std::string> options{"-mcode-object-version=" + std::to_string(object[EI_ABIVERSION] + version_less_abi),
                                   "-O0"};
  const ElfFile::Section* command = code.section(".llvmcmd");
  if (command == nullptr) return {options.front()};
  const std::vector<std::string_view> words = split(command->bytes, '\0');
  for (auto word = words.begin() + 1; word < words.end() && *word != "-cc1"; ++word) {
    // The driver adds these two by itself, where it still knows them.
    if (word[-1] == "-mllvm" && !has_any(*word, {"-amdgpu-internalize-symbols", "-treat-scalable-fixed"}))
      options.insert(options.end(), {"-mllvm", std::string(*word)});
    else if (word->starts_with("-O") || word->starts_with("-ffp-") || word->ends_with("unroll-loops") ||
             *word == "-ffast-math")
      options.emplace_back(*word);
  }
  return options;
}

BuiltModule read_code_object(const BundleEntry& entry) {
  const ElfFile file(entry.code);
  const std::map<std::string, Resources> kernels = hip::kernel_resources(file);
  BuiltModule built{.target = with_wave_size(*entry.target(), kernels).name(), .label = std::string(entry.id)};
  const ElfFile::Section* bitcode = file.section(".llvmbc");
  for (const std::string_view module : bitcode_modules(bitcode == nullptr ? "" : bitcode->bytes))
    built.code.units.push_back({std::string(module)});
  std::string obstacle;
  if (built.code.units.empty()) {
    obstacle =
        "the application has no bitcode for its " + built.target + " code; build it with -Xclang -fembed-bitcode=all";
    built.code.units.emplace_back();
  }
  ModuleUnit& first = built.code.units.front();
  first.object = entry.code;
  first.options = back_end_options(file, entry.code);
  for (const std::string& option : first.options)
    if (has(option, "/")) obstacle = "the application gave LLVM the file in " + option + "; build it without that";
  built.code.is_linked = built.code.units.size() > 1;
  for (const auto& [symbol, resources] : kernels) {
    built.kernels[symbol] = {.threads = std::clamp(resources.max_threads, 0, 1024), .obstacle = obstacle};
    built.code.symbols.kernels.push_back({symbol, "", resources});
  }
  for (const ElfFile::Symbol& symbol : file.symbols)
    if (symbol.type == STT_OBJECT && symbol.binding != STB_LOCAL && symbol.section != SHN_UNDEF)
      built.code.symbols.variables.push_back({.symbol = std::string(symbol.name), .bytes = symbol.size});
  return built;
}

std::optional<BuiltModule> read_bundle(const Module& module, const Target& gpu) {
  std::string plain;
  const std::vector<BundleEntry> entries = device_entries(module, plain);
  for (const BundleEntry& entry : entries)
    if (const std::optional<Target> target = entry.target(); target && runs_code(gpu, *target))
      return read_code_object(entry);
  for (const BundleEntry& entry : entries)
    if (!entry.target()) throw Error("its code may be that of " + std::string(entry.id) + ", which is for no one GPU");
  return std::nullopt;
}

std::string pack_bundle(const std::vector<NewCode>& codes) {
  static constexpr std::uint64_t page = 4096;
  const auto fill_page = [](std::string& bytes) { bytes.resize((bytes.size() + page - 1) / page * page); };
  constexpr std::string_view host = "host-x86_64-unknown-linux-gnu-";
  std::string header =
      std::string(plain_magic) + wire::pack(std::uint64_t{codes.size() + 1}, page, std::uint64_t{0}, host);
  std::string objects;
  for (const auto& [built, code] : codes) {
    header += wire::pack(page + objects.size(), std::uint64_t{code.size()}, built->label);
    fill_page(objects.append(code));
  }
  fill_page(header);
  return header + objects;
}

std::optional<std::vector<Shape>> shapes_in_object(const BuiltModule& module) {
  std::vector<Shape> shapes;
  shapes.reserve(module.kernels.size());
  for (const auto& [symbol, kernel] : module.kernels) shapes.push_back({symbol, true});
  for (const VariableSymbol& variable : module.code.symbols.variables)
    if (!has_any(variable.symbol, {"__hip_", "kiln_unit_"}))
      shapes.push_back({variable.symbol, false, {variable.bytes}});
  return shapes.empty() ? std::nullopt : std::optional(shapes);
}

params::Parameters parameters_in_object(const BuiltModule& /*module*/, const std::string& /*symbol*/) {
  return {.obstacle = R"(variants are for NVIDIA's GPUs, so they belong under a selector such as "cuda")"};
}

void replace_object(BuiltModule& module, std::size_t /*unit*/, std::string_view bundle) {
  module = read_bundle({.backend = Backend::hip, .bytes = bundle}, Target(module.target)).value();
}

} // namespace

const Format offload_bundle_format{".hip_fatbin",
                                   bundle_length,
                                   bundle_contents,
                                   read_bundle,
                                   pack_bundle,
                                   shapes_in_object,
                                   parameters_in_object,
                                   replace_object,
                                   "build it with --offload-arch=gfxNNN for each GPU, and with --no-offload-compress"};

} // namespace kiln::rtc::application
