#include "rtc/selftest/fp64/attribute.hpp"

#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

namespace kiln::selftest {
namespace {

using Trace = Fp64Attribution::Trace;

/// Without a limit, each function of a chain of calls would list all before it.
constexpr std::size_t most_callers = 16;

Trace called_from(Trace inner, const Trace& outer) {
  const std::size_t more = std::min(outer.frames.size(), 1 + most_callers - inner.frames.size());
  std::ranges::copy(std::span(outer.frames).first(more), std::back_inserter(inner.frames));
  inner.allowed = inner.allowed || outer.allowed;
  return inner;
}

} // namespace

/// A function's code that has lines of its own is looked at once. The rest, such as that of a math function, counts at
/// each line that calls it.
class Fp64Attribution::Walk {
public:
  Walk(const Fp64Attribution& all, std::string_view symbol) : all_(all), pending_{{symbol, {}}} {}

  Fp64Use run() {
    for (; !pending_.empty(); pending_.pop_front()) {
      const auto& [symbol, outer] = pending_.front();
      const Listing::Function* function = all_.listing_.find(symbol);
      if (function == nullptr || !visited_.emplace(function, key_of(outer), outer.allowed).second) continue;
      if (reached_.insert(function).second) use_.instructions += static_cast<int>(function->doubles.size());
      const auto [rest, is_new] = rests_.try_emplace({function, outer.allowed});
      if (is_new) rest->second = visit_own_lines(*function, outer);
      for (const auto& [opcode, count] : rest->second.opcodes) count_at(outer, rest->second.line, opcode, count);
      for (const std::string_view callee : rest->second.callees) pending_.emplace_back(callee, outer);
    }
    return std::move(use_);
  }

private:
  using Key = std::pair<std::string_view, int>;

  /// What a function has with no line of the user's.
  struct Rest {
    std::map<std::string, int> opcodes;
    std::set<std::string_view> callees;
    int line = 0; ///< In the assembly.
  };

  [[nodiscard]] Key key_of(const Trace& trace) const {
    if (trace.frames.empty()) return {};
    const Location& where = all_.shown_[trace.frames.front()];
    return {where.file, where.line};
  }

  Rest visit_own_lines(const Listing::Function& function, const Trace& outer) {
    Rest rest;
    // An optimiser gives line 0 to what it merges or moves. Such an instruction goes with its neighbour in
    // double precision, and not with whatever line came last, which may be innocent.
    const auto is_placed = [&](const Listing::Instruction& each) { return all_.traces_[each.frame].placed; };
    const auto first = std::ranges::find_if(function.doubles, is_placed);
    const Listing::Instruction* neighbour = first == function.doubles.end() ? nullptr : &*first;
    for (const Listing::Instruction& instruction : function.doubles) {
      if (is_placed(instruction)) neighbour = &instruction;
      const Trace& own = all_.traces_[(neighbour == nullptr ? instruction : *neighbour).frame];
      if (!own.frames.empty()) {
        count_at(called_from(own, outer), 0, instruction.opcode, 1);
      } else {
        if (rest.opcodes.empty()) rest.line = instruction.line;
        ++rest.opcodes[instruction.opcode];
      }
    }
    for (const Listing::Call& call : function.calls) {
      if (const Trace& own = all_.traces_[call.frame]; own.frames.empty())
        rest.callees.insert(call.callee);
      else
        pending_.emplace_back(call.callee, called_from(own, outer));
    }
    return rest;
  }

  void count_at(const Trace& trace, int line, const std::string& opcode, int count) {
    if (trace.allowed) return;
    const auto [known, is_new] = sites_.try_emplace(key_of(trace), use_.sites.size());
    if (is_new) use_.sites.push_back({trace.frames.empty() ? Location{.line = line} : all_.shown_[trace.frames[0]]});
    Fp64Site& site = use_.sites[known->second];
    site.opcodes[opcode] += count;
    for (const std::size_t frame : trace.frames)
      if (const Location& where = all_.shown_[frame];
          site.callers.size() < most_callers && where != site.where && std::ranges::count(site.callers, where) == 0)
        site.callers.push_back(where);
  }

  const Fp64Attribution& all_;
  std::deque<std::pair<std::string_view, Trace>> pending_;
  std::set<const Listing::Function*> reached_;
  std::set<std::tuple<const Listing::Function*, Key, bool>> visited_;
  std::map<std::pair<const Listing::Function*, bool>, Rest> rests_;
  std::map<Key, std::size_t> sites_;
  Fp64Use use_;
};

Fp64Attribution::Fp64Attribution(const Listing& listing, UserFiles& files)
    : listing_(listing), shown_(listing.frames.size()), traces_(listing.frames.size()) {
  for (std::size_t at = 1; at < listing.frames.size(); ++at) {
    const auto& [where, caller] = listing.frames[at];
    const UserFile* file = files.find(where.file);
    if (file == nullptr) {
      traces_[at] = traces_[caller];
      continue;
    }
    shown_[at] = {file->shown(), where.line};
    Trace own{.placed = where.line > 0, .allowed = file->allows(rules::fp64.id, where.line)};
    if (own.placed) own.frames.push_back(at);
    traces_[at] = called_from(std::move(own), traces_[caller]);
  }
}

Fp64Use Fp64Attribution::of(std::string_view symbol) const { return Walk(*this, symbol).run(); }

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
    const auto opcodes = transformed(finding.instructions,
                                     [](const auto& each) { return fmt::format("{} x{}", each.opcode, each.count); });
    finding.message = counted(total, "double-precision instruction") + ": " + abridge(opcodes);
    for (const Location& caller : site.callers) finding.notes.push_back({caller, "reached from here"});
    if (!placed) finding.notes.push_back({.message = "the compiler gave no source line for them"});
    const std::string cause = finding.where.text();
    findings.add(rules::fp64, cause, std::move(finding));
  }
}

} // namespace kiln::selftest
