#include "rtc/selftest/fp64/attribute.hpp"
#include "rtc/selftest/report/formats.hpp"
#include "rtc/selftest/rules/baseline.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/support/input.hpp"

#include <algorithm>
#include <set>

namespace kiln::selftest {
namespace {

/// `ns::scale<float>`: without the return type and the parameters.
std::string readable_name(const std::string& symbol) {
  const std::string text = rtc::demangle_symbol(symbol);
  std::string_view name = text;
  for (int depth = 0; !name.empty() && (depth > 0 || name.ends_with(')'));) {
    depth += static_cast<int>(name.back() == ')') - static_cast<int>(name.back() == '(');
    name.remove_suffix(1);
  }
  if (name.starts_with("void ")) name.remove_prefix(std::string_view("void ").size());
  return std::string(name);
}

/// The kernels, and the functions that only another file can call.
std::vector<std::string> roots_of(const Listing& listing) {
  std::set<std::string_view> called;
  for (const Listing::Function& function : listing.functions)
    for (const Listing::Call& call : function.calls)
      if (call.callee != function.symbol) called.insert(call.callee);
  std::vector<std::string> roots;
  for (const Listing::Function& function : listing.functions)
    if (function.entry || !called.contains(function.symbol)) roots.push_back(function.symbol);
  return roots;
}

/// Files for one architecture share a target.
TargetResult& named(std::vector<TargetResult>& all, const std::string& name) {
  const auto known = std::ranges::find(all, name, &TargetResult::name);
  return known == all.end() ? all.emplace_back(TargetResult{.name = name}) : *known;
}

void check_file(const std::string& path, UserFiles& files, Report& report, Findings& findings) {
  const std::string text = read_input(path, input::ptx);
  const Listing listing = scan_ptx(text, path);
  TargetResult& target = named(report.targets, listing.target);
  target.warp_size = 32;

  bool unplaced = false;
  const auto in_ptx = [&](int line) {
    unplaced = true;
    return Location{path, line};
  };
  std::map<std::string, std::size_t> rows; // Kernels of one name share a row.
  for (const KernelResult& kernel : target.kernels) rows.emplace(kernel.name, rows.size());
  const Fp64Attribution attribution(listing, files);
  for (const std::string& symbol : roots_of(listing)) {
    const Fp64Use use = attribution.of(symbol);
    const auto [row, is_new] = rows.emplace(readable_name(symbol), rows.size());
    KernelResult& kernel =
        is_new ? target.kernels.emplace_back(KernelResult{.name = row->first}) : target.kernels[row->second];
    kernel.status = Status::scanned;
    kernel.fp64_instructions += use.instructions;
    report_fp64(use, target.name, kernel.name, Level::warning, in_ptx, findings);
  }
  const auto notice = [&](const char* message) {
    findings.add(rules::coverage, path, {.level = Level::notice, .where = {path}, .message = message});
  };
  if (unplaced) notice("build it with `nvcc -lineinfo` to get source lines");
  if (listing.functions.empty()) notice("it holds no code");
}

} // namespace

Report check_ptx(const std::vector<std::filesystem::path>& files, const Options& options) {
  if (files.empty()) throw InputError("there is no PTX file to check");
  const auto baseline = options.baseline.empty() ? std::vector<TargetResult>{} : read_targets(options.baseline);
  Report report{.program = files.size() == 1 ? files.front().filename().string() : "PTX",
                .file = files.front(),
                .baseline = options.baseline};
  Findings findings;
  UserFiles user_files(UserFiles::Others::on_disk);
  for (const std::filesystem::path& file : files) check_file(file, user_files, report, findings);
  if (!options.baseline.empty()) compare_with_baseline(baseline, report, findings);
  report.findings = findings.sorted(options.strict);
  return report;
}

} // namespace kiln::selftest
