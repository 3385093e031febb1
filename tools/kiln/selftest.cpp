#include "src/source/destination.hpp"
#include "src/support/publish.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/application.hpp"

#include <kiln/selftest.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

namespace kiln::cli {
namespace {

using selftest::Format;

struct ReportFormat {
  Format format;
  std::string_view name;
  std::string_view extension;
};

constexpr std::array<ReportFormat, 7> report_formats{{{Format::text, "text", ".txt"},
                                                      {Format::json, "json", ".json"},
                                                      {Format::github, "github", ""},
                                                      {Format::junit, "junit", ".xml"},
                                                      {Format::sarif, "sarif", ".sarif"},
                                                      {Format::html, "html", ".html"},
                                                      {Format::codequality, "codequality", ""}}};

struct ReportFile {
  Format format;
  std::filesystem::path path;
};

/// `FORMAT=FILE`, else by the extension, else as on standard output.
ReportFile report_file(const std::string& argument, Format printed) {
  for (const ReportFormat& known : report_formats)
    if (argument.starts_with(std::string(known.name) + "="))
      return {known.format, argument.substr(known.name.size() + 1)};
  if (argument.ends_with(".sarif.json") || (argument.ends_with(".json") && printed == Format::sarif))
    return {Format::sarif, argument};
  for (const ReportFormat& known : report_formats)
    if (!known.extension.empty() && argument.ends_with(known.extension)) return {known.format, argument};
  return {printed, argument};
}

/// One line on standard error that rewrites itself, if that is a terminal.
class StepLine {
public:
  StepLine() = default;
  StepLine(const StepLine&) = delete;
  StepLine& operator=(const StepLine&) = delete;
  ~StepLine() { show(""); }

  void show(const std::string& text) const {
    if (terminal_) std::cerr << "\r\033[K" + text << std::flush;
  }

private:
  bool terminal_ = ::isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb";
};

struct SelftestFlags {
  Flags common{};
  std::vector<std::string> inputs{};
  std::string format{};
  std::vector<std::string> outputs{};
  std::string baseline{};
  bool no_probe = false;
  selftest::Options options{};

  [[nodiscard]] Format printed_format() const {
    if (common.json && !format.empty() && format != "json")
      throw InputError("--json and --format " + format + " both ask for standard output; use --out for one of them");
    if (format.empty()) return common.json ? Format::json : Format::text;
    return std::ranges::find(report_formats, format, &ReportFormat::name)->format;
  }
};

selftest::Report selftest_ptx(const SelftestFlags& flags) {
  const Flags& common = flags.common;
  if (!common.targets.empty() || !common.configs.empty() || !common.assignments.empty() || flags.options.sweep)
    throw InputError("PTX files are compiled already: --target, --config, --set and --sweep need a defaults file");
  return selftest::check_ptx({flags.inputs.begin(), flags.inputs.end()}, flags.options);
}

selftest::Report selftest_program(const SelftestFlags& flags, const Subject& subject) {
  const Flags& common = flags.common;
  if (common.targets.empty() && !common.device_name.empty()) throw InputError("--device-name needs a --target to name");
  const StepLine line;
  selftest::Options options = flags.options;
  if (!common.targets.empty()) options.targets = common.all_targets();
  // The overrides are read once, since one of them may be a pipe.
  std::optional<Settings> layers;
  options.configure = [&](Settings& settings) {
    if (!layers || subject.application != nullptr) layers = subject.settings(settings.target());
    settings = subject.application != nullptr ? *layers : layers->for_target(settings.target());
  };
  options.probe = !flags.no_probe;
  options.compile = common.compile_options();
  options.compile.on_notice = [&](const Diagnostic& notice) {
    line.show("");
    print(notice);
  };
  options.on_step = [&](const selftest::Step& step) {
    line.show(fmt::format("{} {}: {} of {}", step.stage, step.target, step.done, step.total));
  };
  return selftest::run(subject.program, options);
}

std::vector<ReportFile> report_files(const SelftestFlags& flags, const std::optional<Subject>& subject) {
  std::vector<ReportFile> files;
  for (const std::string& argument : flags.outputs) {
    const ReportFile file = report_file(argument, flags.printed_format());
    if (!file.path.has_filename()) throw InputError("--out takes a file, not '" + argument + "'");
    std::vector<std::filesystem::path> kept = flags.common.input_files(subject ? &subject->program : nullptr);
    kept.insert(kept.end(), flags.inputs.begin(), flags.inputs.end());
    if (file.format != Format::json) kept.emplace_back(flags.baseline); // A new baseline may replace the old one.
    for (const ReportFile& other : files)
      if (other.format != file.format) kept.push_back(other.path);
    check_report_file(file.path, kept);
    files.push_back(file);
  }
  return files;
}

int run_selftest(SelftestFlags& flags) {
  const Format printed = flags.printed_format();
  if (!flags.common.bundles.empty())
    throw InputError(
        "the self-test needs the compilers' assembly, which no bundle holds, so it takes no --from-bundle");
  flags.options.baseline = flags.baseline;
  const bool ptx = std::ranges::all_of(flags.inputs, [](const std::string& input) { return input.ends_with(".ptx"); });
  if (!ptx && flags.inputs.size() > 1)
    throw InputError("give one defaults file, one application or any number of .ptx files, not " +
                     join(flags.inputs, ", "));
  flags.common.program = flags.inputs.front();
  const std::optional<Subject> subject = ptx ? std::nullopt : std::optional(open_subject(flags.common));
  const std::vector<ReportFile> files = report_files(flags, subject);

  const selftest::Report report = subject ? selftest_program(flags, *subject) : selftest_ptx(flags);
  std::cout << render(report, printed);
  // Whoever sends a document to a file still has to learn why the command ended with 3.
  for (const selftest::Finding& finding : report.findings)
    if (printed != Format::text && finding.rule == "unavailable")
      print({.message = finding.message, .notes = finding.notes});
  for (const auto& [format, path] : files) write_file(path, render(report, format));
  return report.exit_code();
}

void define_selftest(const Command& command) {
  const auto flags = std::make_shared<SelftestFlags>();
  std::vector<std::string> names;
  names.reserve(report_formats.size());
  for (const ReportFormat& known : report_formats) names.emplace_back(known.name);

  command.required("input", &flags->inputs,
                   "A defaults file, a compiled application, or PTX files for the FP64 check alone",
                   "P.json|APP|F.ptx");
  flags->common.declare(command);
  flags->common.declare_uses(command);
  command.choice("--format", flags->format, names, "What to print (default: text)");
  command.option("--out", &flags->outputs, "Write a report too: .txt .json .xml .sarif .html, or FORMAT=FILE", "FILE");
  command.option("--baseline", &flags->baseline, "Compare with an earlier JSON report", "FILE");
  command.option("--strict", &flags->options.strict, "Make warnings errors");
  command.option("--sweep", &flags->options.sweep, "Also compile each listed value and range end");
  command.option("--combinations", &flags->options.combinations, "How many the sweep builds a target (default: 8)",
                 "N");
  command.option("--seed", &flags->options.seed, "Picks those combinations (default: 1)", "S");
  command.option("--no-probe", &flags->no_probe, "Load nothing on this machine's devices");
  command.action([flags] { return run_selftest(*flags); });
}

const Registration selftest_registration(60, "selftest", "Check every kernel on every target, with no GPU",
                                         define_selftest);

} // namespace
} // namespace kiln::cli
