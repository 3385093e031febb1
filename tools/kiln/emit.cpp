#include "tools/kiln/flags.hpp"
#include "tools/kiln/json_output.hpp"

#include "rtc/source/writer.hpp"

namespace kiln::cli {
namespace {

struct EmitFlags : Flags {
  std::string kernel{};
};

int emit_source(const EmitFlags& flags) {
  const Settings settings = flags.settings(flags.read_program(), flags.one_target());
  for (const Diagnostic& notice : settings.notices()) print(notice);
  const rtc::Plan plan({settings, {flags.kernel}}, false);
  const rtc::Unit& unit = plan.units().front();
  const rtc::SourceSet source = rtc::write_source(unit, rtc::first_strategy(unit)).source;
  if (flags.json)
    print_json({{"target", settings.target().name()},
                {"kernels", unit.key.kernels},
                {"options", source.codegen.options},
                {"wrapper", unit.wrapper},
                {"source", rtc::listing(source)}});
  else
    std::cout << rtc::listing(source);
  return 0;
}

void define_emit(const Command& command) {
  const auto flags = std::make_shared<EmitFlags>();
  flags->declare_without_compiler(command);
  command.required("--kernel", &flags->kernel, "The kernel whose source to show", "K");
  command.action([flags] { return emit_source(*flags); });
}

const Registration emit_command(30, "emit", "Print the source that the compiler gets", define_emit);

} // namespace
} // namespace kiln::cli
