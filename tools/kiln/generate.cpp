#include "tools/kiln/flags.hpp"
#include "tools/kiln/json_output.hpp"

#include "rtc/compile/plan.hpp"
#include "rtc/cuda/compiler/flags.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::cli {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

struct GenerateFlags : Flags {
  std::string out{};
};

Words vendor_flags(const Target& target, params::Math math, const Words& options) {
  Words flags;
  if (target.backend() == Backend::cuda) {
    flags = rtc::cuda::language_flags(math, options);
    flags.insert(flags.begin(), {"-arch=" + target.name(), "--expt-relaxed-constexpr"});
    return flags;
  }
  flags.emplace_back("-std=c++20");
  if (target.backend() == Backend::hip) {
    flags.push_back("--offload-arch=" + replace_all(target.name(), ":warp64", ""));
    if (target.warp_size() == 64) flags.emplace_back("-mwavefrontsize64");
  }
  for (const std::string& option : options)
    if (math != params::Math::strict || !source::relaxes_math(option)) flags.push_back(option);
  if (math == params::Math::fast) flags.emplace_back("-ffast-math");
  if (math == params::Math::strict) flags.emplace_back("-ffp-contract=off");
  return flags;
}

Words flags_for(const rtc::Plan& plan, const params::Kernel& kernel, const fs::path& out) {
  const Settings& settings = plan.settings();
  const params::Sources& sources = params::sources_of(settings.program());
  const source::Options options(kernel.options, kernel.declared);
  Words flags = vendor_flags(settings.target(), kernel.math, options.passed);
  flags.push_back("-I" + out.string());
  for (const Words* folders : {&sources.include_dirs, &options.include_dirs})
    for (const std::string& folder : *folders)
      flags.push_back("-I" + (sources.folder / folder).lexically_normal().string());
  for (const std::string& folder : sources.system_folders()) flags.insert(flags.end(), {"-isystem", folder});
  if (kernel.defines) {
    flags.insert(flags.end(),
                 {"-DKILN_DEFINES_" + kernel.name, "-include", out / source::wrapper_name(settings.program())});
    for (const rtc::Unit& unit : plan.units())
      if (std::ranges::count(unit.kernels, kernel.key, [&](std::size_t index) { return unit.kernel(index).key; }) > 0 &&
          !unit.closure->names("__launch_bounds__") && !unit.closure->names("KILN_BOUNDS"))
        flags.emplace_back("-DKILN_INJECT_BOUNDS");
  }
  for (const std::string& file : options.pre_includes)
    flags.insert(flags.end(),
                 {"-include", fs::exists(sources.folder / file) ? (sources.folder / file).string() : file});
  return flags;
}

std::string for_a_shell(Words words) {
  const auto is_plain = [](char c) {
    return continues_identifier(c) || std::string_view("-+=/.,:").find(c) != std::string::npos;
  };
  for (std::string& word : words)
    if (!std::ranges::all_of(word, is_plain)) word = "'" + replace_all(word, "'", "'\\''") + "'";
  return join(words, " ");
}

int generate(const GenerateFlags& flags) {
  const Settings settings = flags.settings(flags.read_program(), flags.one_target());
  for (const Diagnostic& notice : settings.notices()) print(notice);
  const rtc::Plan plan({settings}, false);
  const fs::path out = fs::absolute(flags.out).lexically_normal();
  const fs::path header = out / source::wrapper_name(settings.program());
  update_file(header, emit::standalone_wrapper(settings));
  for (const source::BuiltinHeader& builtin : source::builtin_headers())
    if (builtin.group == "all" && builtin.name.starts_with("kiln/device"))
      update_file(out / builtin.name, builtin.text);

  Json kernels = Json::object();
  std::map<std::string, Words> kernels_by_flags;
  for (const params::Kernel& kernel : params::resolve(settings).entries()) {
    if (!kernel.on_backend) continue;
    const Words words = flags_for(plan, kernel, out);
    kernels[kernel.name] = words;
    kernels_by_flags[for_a_shell(words)].push_back(kernel.name);
  }
  if (flags.json) {
    print_json({{"target", settings.target().name()}, {"header", header.string()}, {"flags", kernels}});
    return 0;
  }
  for (const auto& [line, names] : kernels_by_flags)
    std::cout << (kernels_by_flags.size() > 1 ? "# " + join(names, ", ") + "\n" : "") << line << '\n';
  return 0;
}

void define_generate(const Command& command) {
  const auto flags = std::make_shared<GenerateFlags>();
  flags->declare_without_compiler(command);
  command.required("--out", &flags->out, "Gets NAME/params.hpp and kiln/device.hpp", "DIR");
  command.action([flags] { return generate(*flags); });
}

const Registration generate_command(40, "generate", "Write the wrapper for nvcc or hipcc, and print their flags",
                                    define_generate);

} // namespace
} // namespace kiln::cli
