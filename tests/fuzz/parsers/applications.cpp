#include "rtc/application/host_file.hpp"
#include "rtc/application/keys.hpp"
#include "rtc/cuda/ir/ptx_bounds.hpp"
#include "rtc/cuda/ir/ptx_effects.hpp"
#include "rtc/recompile/object.hpp"
#include "src/params/defaults.hpp"
#include "tests/fuzz/parsers/harness.hpp"

namespace kiln::fuzz {
namespace {

using rtc::application::Module;

void read_module(const Module& module) {
  const rtc::application::Format& format = rtc::application::format_of(module.backend);
  accepts<Error>([&] {
    for (const auto& kernel : rtc::application::keyed_kernels({{0, format.contents(module).kernels}}))
      require(params::kernel_name_fault(kernel.key).empty(), "every kernel has a valid key");
  });
  accepts<Error>([&] {
    const auto built = format.read(module, Target(module.backend == Backend::cuda ? "sm_90" : "gfx90a"));
    if (!built || module.backend != Backend::cuda) return;
    std::vector<rtc::SiteBounds> bounds;
    for (const auto& [symbol, kernel] : built->kernels) {
      params::Variant variant{.threads = {32, 1, 1}, .grid = {3, 1, 1}, .hint = params::Hint::prefetch};
      for (const params::Parameters own = format.parameters(*built, symbol); const params::Scalar& scalar : own.scalars)
        variant.arguments.push_back({scalar, 7});
      bounds.push_back({symbol, {32, 2, 0, 32}, {variant}});
      (void)rtc::cuda::effects_of(built->code.units, symbol);
    }
    for (const rtc::ModuleUnit& unit : built->code.units)
      accepts<rtc::Failure>([&] { (void)with_site_bounds(rtc::cuda::Ptx(unit.ir), bounds, 0); });
  });
}

void read_held_sources(std::string_view bytes) {
  using namespace rtc::recompile;
  accepts<Error>([&] { (void)Pieces().add(bytes); });
  // Behind a right digest, since no mutation would find one.
  accepts<Error>([&] { (void)Pieces().add("KILNREC1" + piece_of(bytes).substr(8)); });
  Pieces pieces;
  require(pieces.add(piece_of(bytes)).empty() && pieces.text(Digest::of(bytes)) == bytes, "a text comes back whole");
  accepts<Error>([&] { (void)Object(std::string(bytes)).host_code(); });
  accepts<Error>([&] { (void)Object(std::string(bytes)).device_code(Target("sm_90")); });
}

} // namespace

/// The input serves as a file, as either vendor's module, as a unit of a link, as held sources, and as a symbol.
void application_module(std::string_view bytes) {
  read_held_sources(bytes);
  std::vector<Module> modules;
  accepts<Error>([&] { modules = rtc::application::modules_in(bytes).modules; });
  for (const Backend backend : {Backend::cuda, Backend::hip})
    accepts<Error>([&] {
      const std::string_view own = bytes.substr(0, rtc::application::format_of(backend).length(bytes));
      modules.push_back({backend, 0, own});
      if (backend == Backend::cuda) modules.push_back({backend, 0, own, {own}, true});
    });
  for (const Module& module : modules) read_module(module);
  const std::string key = rtc::application::keyed_kernels({{0, {{"k", std::string(bytes.substr(0, 2000))}}}}).at(0).key;
  require(params::kernel_name_fault(key).empty(), "any name gives a valid key");
}

} // namespace kiln::fuzz
