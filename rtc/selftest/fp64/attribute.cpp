#include "rtc/selftest/fp64/attribute.hpp"

#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

namespace kiln::selftest {
namespace {

/// A trace without the frames that are not the user's.
struct UserTrace {
  Trace frames{};
  bool allowed = false;

  [[nodiscard]] bool placed() const { return !frames.empty() && frames.front().line > 0; }
  [[nodiscard]] std::string key() const {
    return (frames.empty() ? "" : frames.front().text()) + (allowed ? "+" : "-");
  }

  [[nodiscard]] UserTrace called_from(const UserTrace& outer) const {
    UserTrace whole{frames, allowed || outer.allowed};
    whole.frames.insert(whole.frames.end(), outer.frames.begin(), outer.frames.end());
    std::erase_if(whole.frames, [](const Location& frame) { return frame.line == 0; });
    return whole;
  }
};

UserTrace user_part(const Trace& trace, UserFiles& files) {
  UserTrace part;
  for (const Location& frame : trace) {
    const UserFile* file = files.find(frame.file);
    if (file == nullptr) continue;
    part.frames.push_back({file->shown(), frame.line});
    part.allowed = part.allowed || file->allows(rules::fp64.id, frame.line);
  }
  return part;
}

/// An optimiser gives line 0 to what it merges or moves. Such an instruction goes with its neighbour in
/// double precision, and not with whatever line came last, which may be innocent.
std::vector<UserTrace> traces_of(const Listing::Function& function, UserFiles& files) {
  std::vector<UserTrace> traces;
  traces.reserve(function.doubles.size());
  for (const Listing::Instruction& instruction : function.doubles)
    traces.push_back(user_part(instruction.trace, files));
  auto neighbour = std::ranges::find_if(traces, &UserTrace::placed);
  for (auto trace = traces.begin(); trace != traces.end() && neighbour != traces.end(); ++trace) {
    if (trace->placed())
      neighbour = trace;
    else
      *trace = *neighbour;
  }
  return traces;
}

void count_at(std::vector<Fp64Site>& sites, const Trace& frames, const Listing::Instruction& instruction) {
  auto site = std::ranges::find_if(sites, [&](const Fp64Site& known) {
    return frames.empty() ? known.where.file.empty() : known.where == frames[0];
  });
  if (site == sites.end())
    site = sites.insert(site, {.where = frames.empty() ? Location{.line = instruction.line} : frames[0]});
  ++site->opcodes[instruction.opcode];
  for (const Location& frame : frames)
    if (frame != site->where && std::ranges::count(site->callers, frame) == 0) site->callers.push_back(frame);
}

} // namespace

Fp64Use attribute_fp64(const Listing& listing, std::string_view symbol, UserFiles& files) {
  Fp64Use use;
  // A math function counts at each line that calls it, so a function is visited once for each.
  std::set<std::pair<const Listing::Function*, std::string>> visited;
  std::set<const Listing::Function*> reached;
  std::set<std::pair<const Listing::Instruction*, std::string>> counted_at;
  std::deque<std::pair<std::string_view, UserTrace>> pending{{symbol, {}}};
  for (; !pending.empty(); pending.pop_front()) {
    const auto& [name, outer] = pending.front();
    const auto function = std::ranges::find(listing.functions, name, &Listing::Function::symbol);
    if (function == listing.functions.end() || !visited.emplace(&*function, outer.key()).second) continue;
    if (reached.insert(&*function).second) use.instructions += static_cast<int>(function->doubles.size());

    const std::vector<UserTrace> traces = traces_of(*function, files);
    for (std::size_t index = 0; index < traces.size(); ++index) {
      const Listing::Instruction& instruction = function->doubles[index];
      const UserTrace trace = traces[index].called_from(outer);
      if (!trace.allowed && counted_at.emplace(&instruction, trace.key()).second)
        count_at(use.sites, trace.frames, instruction);
    }
    for (const Listing::Call& call : function->calls)
      pending.emplace_back(call.callee, user_part(call.trace, files).called_from(outer));
  }
  return use;
}

void report_fp64(const Fp64Use& use, const std::string& target, const std::string& kernel, Level level,
                 const std::function<Location(int)>& unplaced, Findings& findings) {
  for (const Fp64Site& site : use.sites) {
    const bool placed = !site.where.file.empty();
    Finding finding{.level = level,
                    .where = placed ? site.where : unplaced(site.where.line),
                    .targets = {target},
                    .kernels = {kernel}};
    std::size_t total = 0;
    for (const auto& [opcode, count] : site.opcodes) {
      finding.instructions.push_back({target, kernel, opcode, count});
      total += static_cast<std::size_t>(count);
    }
    std::ranges::sort(finding.instructions, {},
                      [](const Instructions& each) { return std::pair(-each.count, std::string_view(each.opcode)); });
    std::vector<std::string> opcodes;
    opcodes.reserve(finding.instructions.size());
    for (const Instructions& each : finding.instructions)
      opcodes.push_back(fmt::format("{} x{}", each.opcode, each.count));
    finding.message = counted(total, "double-precision instruction") + ": " + abridge(opcodes);
    for (const Location& caller : site.callers) finding.notes.push_back({caller, "reached from here"});
    if (!placed) finding.notes.push_back({.message = "the compiler gave no source line for them"});
    const std::string cause = finding.where.text();
    findings.add(rules::fp64, cause, std::move(finding));
  }
}

} // namespace kiln::selftest
