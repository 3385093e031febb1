// NVIDIA's modules.

#include "rtc/application/fatbin_images.hpp"
#include "rtc/application/module.hpp"
#include "rtc/cuda/flags.hpp"
#include "rtc/cuda/ir/cubin.hpp"
#include "rtc/cuda/ir/ptx_bounds.hpp"
#include "rtc/cuda/ir/ptx_variants.hpp"
#include "src/support/lists.hpp"
#include "src/support/text.hpp"
#include "src/target/limits.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace kiln::rtc::application {
namespace {

using Images = std::vector<FatbinImage>;

/// What a link brings in for launches by the device.
bool is_the_runtimes(std::string_view symbol) { return has(symbol, "_cuda_device_runtime_cu_"); }

void list_kernels(const FatbinImage& image, std::vector<ListedSymbol>& kernels) {
  const auto add = [&](std::string_view symbol, bool is_local) {
    if (!is_the_runtimes(symbol)) kernels.push_back({std::string(symbol), cuda::source_name(symbol), is_local});
  };
  const std::string code = image.code();
  if (image.is_cubin()) {
    for (const ElfFile file(code); const ElfFile::Symbol& symbol : file.symbols)
      if (cuda::is_kernel(symbol)) add(symbol.name, symbol.binding == STB_LOCAL);
    return;
  }
  for (const cuda::Ptx ptx(code); const cuda::Ptx::Declaration& each : ptx.declarations())
    if (each.is_kernel() && !each.body.empty()) add(each.name, !each.has(".visible") && !each.has(".weak"));
}

/// Of the cubins, or else of the PTX.
void add_contents(const Images& images, Contents& contents) {
  const bool has_cubins = std::ranges::any_of(images, &FatbinImage::is_cubin);
  std::vector<std::string> targets;
  const std::size_t before = contents.kernels.size();
  for (const FatbinImage& image : images) {
    if (has_cubins ? !image.is_cubin() : !image.is_ptx()) continue;
    if (targets.empty()) list_kernels(image, contents.kernels);
    targets.push_back("sm_" + image.number());
  }
  if (contents.kernels.size() > before) contents.targets.insert(contents.targets.end(), targets.begin(), targets.end());
}

Contents fatbin_contents(const Module& module) {
  Contents contents;
  const Images images = images_in(module.bytes);
  add_contents(images, contents);
  // Without machine code the driver links the units.
  if (contents.kernels.empty())
    for (const std::string_view unit : module.units) add_contents(images_in(unit), contents);
  return contents;
}

class FatbinReader {
public:
  FatbinReader(const Module& module, const Target& gpu) : module_(module), gpu_(gpu) {}

  std::optional<BuiltModule> read() {
    const Images images = images_in(module_.bytes);
    const std::optional<FatbinImage> runs = image_for(images, gpu_);
    built_.target = runs && runs->is_cubin() ? "sm_" + runs->number() : gpu_.architecture();
    if (runs && runs->is_cubin()) read_cubin(*runs);
    built_.code.is_linked = !module_.units.empty() && !(runs && runs->is_ptx());
    if (built_.code.is_linked)
      for (const std::string_view unit : module_.units) add_unit(images_in(unit));
    else
      add_unit(images);
    if (built_.code.units.empty() && !runs) return std::nullopt;

    for (auto& [symbol, kernel] : built_.kernels) {
      if (!with_ptx_.contains(symbol) && !obstacles_.contains(symbol))
        obstacles_[symbol] = without_ptx(built_.target.substr(3));
      if (kernel.obstacle.empty()) kernel.obstacle = obstacle_.empty() ? obstacles_[symbol] : obstacle_;
    }
    if (!obstacle_.empty()) built_.code.units.clear();
    return std::move(built_);
  }

private:
  static std::string without_ptx(const std::string& number) {
    return fmt::format("the application has no PTX for its sm_{0} code; build it with -gencode "
                       "arch=compute_{0},code=compute_{0} too",
                       number);
  }

  void read_cubin(const FatbinImage& image) {
    built_.label = image.bytes.substr(0, image.header.header_bytes);
    const std::string cubin = image.code();
    const ElfFile file(cubin);
    for (auto& [symbol, kernel] : cuda::kernels_in_cubin(file, gpu_)) {
      if (is_the_runtimes(symbol)) continue;
      built_.kernels[symbol] = {kernel.resources.max_threads, kernel.fixes_threads};
      built_.code.symbols.kernels.push_back(std::move(kernel));
    }
    for (const ElfFile::Symbol& symbol : file.symbols)
      if (symbol.section != SHN_UNDEF && !symbol.name.empty()) linked_.emplace(symbol.name, symbol.size);
  }

  /// That which a cubin was generated from. The PTX of another architecture may be other code.
  [[nodiscard]] static std::optional<FatbinImage> ptx_of(const Images& images, const std::string& number) {
    const auto found = std::ranges::find_if(
        images, [&](const FatbinImage& image) { return image.is_ptx() && image.number() == number; });
    return found == images.end() ? std::nullopt : std::optional(*found);
  }

  /// A file may hold the units of several device links.
  [[nodiscard]] bool is_part(const ElfFile& unit) const {
    return linked_.empty() || std::ranges::any_of(unit.symbols, [&](const ElfFile::Symbol& symbol) {
             const bool is_own =
                 symbol.section != SHN_UNDEF && (symbol.binding == STB_GLOBAL || cuda::is_kernel(symbol));
             return is_own && linked_.contains(std::string(symbol.name));
           });
  }

  void add_unit(const Images& images) {
    const std::optional<FatbinImage> runs = image_for(images, Target(built_.target));
    if (std::ranges::count(images, cuda::ImageHeader::lto, [](const auto& image) { return image.header.kind; }) != 0 &&
        built_.code.is_linked)
      obstacle_ = "the application was optimised at link time, which leaves no PTX of its code; build it without -dlto";
    if (!runs) return;
    ModuleUnit unit;
    std::optional<FatbinImage> ptx = runs;
    if (runs->is_cubin()) {
      const std::string cubin = runs->code();
      const ElfFile file(cubin);
      if (module_.shares_units && !is_part(file)) return;
      const int from = cuda::virtual_architecture(cubin);
      const std::string number = from == 0 ? runs->number() : std::to_string(from) + runs->variant();
      ptx = ptx_of(images, number);
      if (built_.code.is_linked) unit.object = cuda::fatbin_of({std::string(runs->bytes)});
      // It may define a kernel, or launch one.
      for (const ElfFile::Symbol& symbol : file.symbols)
        if (!ptx && symbol.type == STT_FUNC) obstacles_[std::string(symbol.name)] = without_ptx(number);
    } else if (!runs->variant().empty() && built_.label.empty()) {
      built_.target = gpu_.architecture() + runs->variant();
    }
    if (ptx) read_ptx(*ptx, unit);
    built_.code.units.push_back(std::move(unit));
  }

  void read_ptx(const FatbinImage& image, ModuleUnit& unit) {
    constexpr int toolkit_less_ptx = 4; // CUDA 13 writes PTX 9.
    built_.toolkit = std::max(built_.toolkit, image.header.major + toolkit_less_ptx);
    unit.ir = image.code();
    unit.options = image.options();
    for (const std::string& option : unit.options)
      if (has(option, "/")) obstacle_ = "the application gave ptxas the file " + option + "; build it without that";
    const int option_registers = cuda::most_registers({unit.ptxas_flag()});
    for (const cuda::Ptx ptx(unit.ir); const cuda::Ptx::Declaration& each : ptx.declarations()) {
      const std::string symbol(each.name);
      if (const auto own = linked_.find(symbol); own != linked_.end() && each.is_variable() && !each.has(".extern"))
        built_.code.symbols.variables.push_back({.symbol = symbol, .bytes = own->second});
      if (!each.is_kernel() || each.body.empty() || is_the_runtimes(symbol)) continue;
      // A link leaves out the kernels that nothing launches.
      if ((!built_.label.empty() && !built_.kernels.contains(symbol)) || !with_ptx_.insert(symbol).second) continue;
      if (built_.label.empty()) built_.code.symbols.kernels.push_back({symbol});
      built_.kernels[symbol] = bounds_of(each, option_registers);
    }
  }

  [[nodiscard]] params::BuiltKernel bounds_of(const cuda::Ptx::Declaration& entry, int option_registers) const {
    KernelSymbol own;
    cuda::read_bounds(entry, own);
    params::BuiltKernel kernel{own.resources.max_threads, own.fixes_threads, own.resources.min_blocks,
                               cuda::bound_in(entry, ".maxnreg")};
    if (kernel.threads == 0 && kernel.max_registers == 0) kernel.max_registers = option_registers;
    // ptxas ignores what the hardware cannot meet.
    const Limits limits = limits_of(gpu_);
    kernel.threads = std::clamp(kernel.threads, 0, limits.threads_per_block);
    kernel.max_registers = std::clamp(kernel.max_registers, 0, limits.registers_per_thread);
    if (kernel.min_blocks < 0 || kernel.min_blocks > occupancy(gpu_, kernel.threads, {}, 0).blocks)
      kernel.min_blocks = 0;
    if (has(entry.body, "setmaxnreg."))
      kernel.obstacle =
          "the kernel deals out its registers with setmaxnreg, and could hang with another number of them";
    return kernel;
  }

  const Module& module_;
  const Target& gpu_;
  BuiltModule built_;
  std::map<std::string, std::uint64_t> linked_; ///< The symbols of the cubin that runs, with their sizes.
  std::set<std::string> with_ptx_;
  std::map<std::string, std::string> obstacles_; ///< By symbol.
  std::string obstacle_;                         ///< For all its kernels.
};

std::string pack_fatbin(const std::vector<NewCode>& codes) {
  return cuda::fatbin_of(transformed(codes, [](const NewCode& each) {
    const auto& [built, code] = each;
    // A driver assembles for its own GPU, which may be newer than the code that it replaces.
    const std::string real = "sm_" + std::to_string(cuda::real_architecture(code));
    return Target(built->target).architecture() == real ? cuda::cubin_image(code, built->target, built->label)
                                                        : cuda::cubin_image(code, real);
  }));
}

std::optional<std::vector<Shape>> shapes_in_ptx(const BuiltModule& module) {
  const cuda::Ptx ptx(module.code.units.at(0).ir);
  const auto is_no_code = [](const auto& each) { return each.name.empty() || has(each.name, "kiln_path_hash"); };
  if (std::ranges::all_of(ptx.declarations(), is_no_code)) return std::nullopt;
  std::vector<Shape> shapes;
  for (const cuda::Ptx::Declaration& each : ptx.declarations())
    if (each.is_kernel() ? !each.body.empty() : each.is_variable() && !each.has(".extern"))
      shapes.push_back({std::string(each.name), each.is_kernel(), each.sizes()});
  return shapes;
}

params::Parameters parameters_in_ptx(const BuiltModule& module, const std::string& symbol) {
  for (const ModuleUnit& unit : module.code.units) {
    if (!has(unit.ir, symbol)) continue;
    const cuda::Ptx ptx(unit.ir);
    if (const auto* entry = ptx.find(symbol); entry != nullptr && !entry->body.empty())
      return cuda::parameters_of(*entry);
  }
  return {.obstacle = "the application has no PTX of it"};
}

void replace_ptx(BuiltModule& module, std::size_t unit, std::string_view ptx) {
  ModuleUnit& own = module.code.units.at(unit);
  const std::string fatbin = cuda::fatbin_of({cuda::ptx_image(ptx, join(own.options, " "))});
  const Module alone{.bytes = fatbin};
  const Target target(module.target);
  const BuiltModule read = FatbinReader(alone, target).read().value();
  own = {std::string(ptx), own.options};
  module.toolkit = std::max(module.toolkit, read.toolkit);
  // Those that the host registers were compared with the source, and the compiler's own may come and go.
  module.code.symbols.variables.clear();
  for (const auto& [symbol, kernel] : read.kernels)
    if (module.kernels.contains(symbol)) module.kernels[symbol] = kernel;
}

} // namespace

const Format fatbin_format{
    ".nv_fatbin",
    fatbin_length,
    fatbin_contents,
    [](const Module& module, const Target& target) { return FatbinReader(module, target).read(); },
    pack_fatbin,
    shapes_in_ptx,
    parameters_in_ptx,
    replace_ptx,
    "build it with CUDA 12 or 13, and with -no-compress"};

} // namespace kiln::rtc::application
