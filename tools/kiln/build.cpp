#include "tools/kiln/application.hpp"
#include "tools/kiln/json_output.hpp"

#include "rtc/build/scheduler.hpp"
#include "rtc/bundle/coverage.hpp"
#include "rtc/diagnostics/explain.hpp"
#include "rtc/image/checks.hpp"
#include "rtc/image/image_data.hpp"
#include "rtc/image/shared_types.hpp"
#include "src/source/destination.hpp"
#include "src/support/access.hpp"
#include "src/support/lists.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"

#include <kiln/bundle.hpp>
#include <kiln/compile.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace kiln::cli {
namespace {

struct BuildFlags : Flags {
  std::string out{};
  std::string bundle{};
};

void notice_unknown_types(const Image& image) {
  const detail::ImageData& data = detail::Access::impl(image);
  auto type = params::shared_types_of(image.settings().program()).begin();
  for (const std::vector<rtc::Recorded>& records : rtc::recorded_in(data)) {
    if (records.empty() && rtc::has_every_kernel(data))
      print({.level = Level::notice, .where = type->declared, .message = rtc::never_recorded(*type)});
    ++type;
  }
}

/// A fault that several targets share is reported once.
std::vector<Image> build_all(const BuildFlags& flags, const std::vector<Settings>& all) {
  std::vector<Diagnostic> said;
  CompileOptions options = flags.compile_options();
  options.on_notice = [&](const Diagnostic& notice) {
    const std::size_t before = said.size();
    rtc::merge_diagnostics(said, {notice});
    if (said.size() > before) print(notice);
  };
  const Compiler compiler(options);
  detail::Access::shared(compiler)->set_kept(false);
  const auto compilations = transformed(all, [&](const Settings& settings) { return compiler.start(settings); });

  std::vector<Image> images;
  std::vector<Diagnostic> errors;
  for (const Compilation& compilation : compilations) {
    try {
      rtc::check_bounds(images.emplace_back(compilation.get()));
      std::ranges::for_each(rtc::unreached_min_blocks(images.back()), print);
      notice_unknown_types(images.back());
    } catch (const CompileError& error) {
      rtc::merge_diagnostics(errors, error.diagnostics());
    } catch (const DeviceError& error) {
      rtc::merge_diagnostics(errors, error.diagnostics());
    }
  }
  if (!errors.empty()) throw CompileError(errors);
  return images;
}

/// Of those that a source defines.
std::vector<std::pair<std::string, rtc::Layout>> shared_layouts(const Image& image) {
  std::vector<std::pair<std::string, rtc::Layout>> layouts;
  auto type = params::shared_types_of(image.settings().program()).begin();
  for (const std::vector<rtc::Recorded>& records : rtc::recorded_in(detail::Access::impl(image))) {
    if (!records.empty()) layouts.emplace_back(type->name, records.front().layout);
    ++type;
  }
  return layouts;
}

Json describe_binaries(const Image& image) {
  Json binaries = Json::array();
  for (const detail::BinaryData& binary : detail::Access::impl(image).binaries) {
    Json steps = Json::array();
    for (const rtc::CompilerRun& run : binary.runs) {
      steps.push_back({{"step", run.step}});
      if (!run.reason.empty()) steps.back()["reason"] = run.reason;
    }
    binaries.push_back({{"name", binary.name}, {"kernels", binary.key.kernels}, {"steps", steps}});
  }
  return binaries;
}

Json describe_image(const Image& image) {
  Json kernels = Json::array();
  const std::vector<Binary> binaries = image.binaries();
  for (const CompiledKernel& kernel : image.kernels())
    kernels.push_back({{"name", kernel.name},
                       {"cached", kernel.cached},
                       {"registers", kernel.resources.registers},
                       {"spill_bytes", kernel.resources.spill_bytes},
                       {"stack_bytes", kernel.resources.stack_bytes},
                       {"shared_bytes", kernel.resources.shared_bytes},
                       {"max_threads", kernel.resources.max_threads},
                       {"min_blocks", kernel.resources.min_blocks},
                       {"waves_per_simd", kernel.resources.waves_per_simd},
                       {"signature", kernel.signature},
                       {"binary", binaries[kernel.binary].name}});
  const Target& target = image.settings().target();
  Json result{{"target", target.name()},
              {"warp_size", target.warp_size()},
              {"compiler", image.compiler()},
              {"kernels", kernels},
              {"binaries", describe_binaries(image)}};
  for (const auto& [type, layout] : shared_layouts(image))
    result["shared_types"].push_back({{"name", type}, {"size", layout.size}, {"alignment", layout.alignment}});
  return result;
}

void print_image(const Image& image) {
  const auto& kernels = image.kernels();
  const auto cached = std::ranges::count(kernels, true, &CompiledKernel::cached);
  const Target& target = image.settings().target();
  fmt::print("{}, warp size {}: {} compiled, {} cached{}\n", target.name(), target.warp_size(),
             std::ssize(kernels) - cached, cached, kernels.empty() ? "" : " (" + image.compiler() + ")");
  std::size_t width = std::string_view("kernel").size();
  for (const CompiledKernel& kernel : kernels) width = std::max(width, kernel.name.size());
  constexpr std::string_view row = "  {:<{}}  {:>11}  {:>9}  {:>6}  {:>6}  {:>6}\n";
  fmt::print(row, "kernel", width, "max threads", "registers", "spills", "stack", "shared");
  for (const CompiledKernel& kernel : kernels) {
    const Resources& r = kernel.resources;
    fmt::print(row, kernel.name, width, r.max_threads == 0 ? "-" : std::to_string(r.max_threads), r.registers,
               r.spill_bytes, r.stack_bytes, r.shared_bytes);
  }
  for (const params::Kernel& kernel : params::resolve(image.settings()).kernels)
    if (const std::size_t count = kernel.variants.size(); count != 0)
      fmt::print("  {} also has {} variant{}\n", kernel.name, count, count == 1 ? "" : "s");
  for (const auto& [type, layout] : shared_layouts(image)) fmt::print("  {} has {}\n", type, rtc::text_of(layout));
}

/// All or none.
void write_binaries(const std::filesystem::path& out, const std::vector<Image>& images) {
  for (const Image& image : images)
    for (const Binary& binary : image.binaries())
      check_replaceable(out / image.settings().target().name() / binary.name, Output::binary);
  for (const Image& image : images)
    for (const Binary& binary : image.binaries())
      if (!binary.code.empty()) write_file(out / image.settings().target().name() / binary.name, binary.code);
}

int build(const BuildFlags& flags) {
  const auto [program, settings_for, application] = open_subject(flags);
  std::vector<Settings> all;
  if (application != nullptr && flags.targets.empty())
    for (const Target& target : application->targets)
      all.push_back(settings_for(target.with_device_name(flags.device_name)));
  else
    std::ranges::transform(flags.all_targets(), std::back_inserter(all), settings_for);
  for (const Settings& settings : all) settings.check();
  if (!flags.bundle.empty()) check_replaceable(flags.bundle, Output::bundle, flags.input_files(&program));
  const std::vector<Image> images = build_all(flags, all);

  if (!flags.out.empty()) write_binaries(flags.out, images);
  Json targets = Json::array();
  for (const Image& image : images) targets.push_back(describe_image(image));
  if (!flags.bundle.empty()) {
    write_bundle(flags.bundle, images);
    const auto is_as_built = [](const Image& image) {
      const detail::ImageData& data = detail::Access::impl(image);
      return data.sources.empty() && std::ranges::all_of(data.binaries, &detail::BinaryData::is_as_built);
    };
    if (std::ranges::all_of(images, is_as_built))
      print({.level = Level::notice, .message = "the bundle is empty, since no override changes a module"});
    if (const auto notice = rtc::uncovered_devices(all.front())) print(*notice);
  }
  if (flags.json)
    print_json({{"targets", targets}});
  else
    std::ranges::for_each(images, print_image);
  return 0;
}

void define_build(const Command& command) {
  const auto flags = std::make_shared<BuildFlags>();
  flags->declare_with_program(command);
  command.option("--out", &flags->out, "Keep the binaries, in DIR/TARGET", "DIR");
  command.option("--bundle", &flags->bundle, "Pack them for nodes that have no compiler", "FILE");
  command.action([flags] { return build(*flags); });
}

const Registration build_command(50, "build", "Compile every kernel for the targets; needs no GPU", define_build);

} // namespace
} // namespace kiln::cli
