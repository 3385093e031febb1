#include "rtc/build/front_end.hpp"

#include "rtc/build/inspection.hpp"
#include "rtc/cache/libraries.hpp"
#include "rtc/diagnostics/log.hpp"
#include "rtc/source/computed_includes.hpp"
#include "rtc/source/other_kernels.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

std::string with_own_names(const Unit& unit, std::string log) {
  for (const source::File* file : *unit.closure)
    if (const std::string path = unit.path_of(*file); path != file->path)
      log = replace_all(std::move(log), path, file->path);
  return log;
}

/// Whether the log has errors where kiln asks about types, and the next run can ask less.
bool ask_less(const std::string& log, Strategy& strategy) {
  std::set<std::size_t>& absent = strategy.absent_types;
  const std::size_t before = absent.size();
  absent.merge(errors_in_numbered_files(log, shared_file_prefix));
  absent.merge(errors_in_numbered_files(log, variable_file_prefix));
  if (absent.size() != before) return true;
  return errors_in_numbered_files(log, entry_file_prefix).empty() &&
         !errors_in_numbered_files(log, members_file_prefix).empty() &&
         std::exchange(strategy.describes_members, false);
}

/// NVRTC finds the same headers under every strategy, so none gets past such an `#include`.
bool always_lacks_a_header(const Unit& unit, const std::string& log) {
  const source::Scan& scan = unit.source().scan;
  const std::vector<std::string> missing = missing_headers(log);
  return unit.is_nvrtc() && std::ranges::any_of(scan.directives(), [&](const source::Directive& directive) {
           return directive.includes() && !directive.headers.empty() && !scan.is_conditional(directive.begin) &&
                  std::ranges::count(missing, directive.headers.front().name) != 0;
         });
}

} // namespace

Ir FrontEnd::compile(std::string reason) {
  std::vector<Attempt> attempts{{first_strategy(*unit_), std::move(reason), true}};
  std::optional<Failure> nearest;
  for (std::size_t at = 0; at < attempts.size(); ++at) {
    Ir ir;
    try {
      ir = run(attempts[at], "");
    } catch (Failure& failure) {
      if (failure.kind != Failure::Kind::rejected || !unit_->whole.empty()) throw;
      const bool is_plain = at != 0 || !has_used_prefix_; // The next run has the same errors, at the source's lines.
      const bool is_final = is_plain && always_lacks_a_header(*unit_, failure.log);
      if (is_plain && (!nearest || distance_from_success(failure.log) < distance_from_success(nearest->log)))
        nearest = std::move(failure);
      if (is_final) break;
      if (at == 0) std::ranges::move(attempts_after(attempts[0]), std::back_inserter(attempts));
      continue;
    }
    inspect_if_needed(*unit_, attempts[at].strategy, runner_, ir);
    ir.asked.clear();
    if (!discovered_.empty() || !discovered_.libraries.empty()) ir.provenance.discovered = {std::move(discovered_)};
    ir.provenance.digest = unit_->key.digest.hex();
    return ir;
  }
  throw std::move(nearest).value();
}

std::vector<FrontEnd::Attempt> FrontEnd::attempts_after(const Attempt& first) const {
  constexpr std::array dialect_names{"the built-in standard library", "the full standard library",
                                     "bare NVRTC's dialect"};
  std::vector<Attempt> more;
  Strategy strategy = first.strategy;
  const auto add = [&](std::string_view how) -> Attempt& {
    return more.emplace_back(Attempt{strategy, "the run before it failed; " + std::string(how)});
  };
  if (has_used_prefix_) add("without the precompiled prefix");
  // A kernel's name may be pasted together.
  if (unit_->closure->outside.contains(source::wrapper_name(unit_->view.settings.program())) &&
      unit_->closure->pastes() && unit_->view.kernels.size() < unit_->view.resolved.entry_count)
    add("with every kernel's values").sees_all_kernels = true;
  const std::vector<Dialect> dialects = dialects_for(*unit_);
  for (const Dialect dialect : std::span(dialects).subspan(1)) {
    strategy.dialect = dialect;
    add(std::string("with ") + dialect_names.at(static_cast<std::size_t>(dialect)));
  }
  if (can_leave_out_others(*unit_)) {
    strategy.dialect = std::ranges::count(dialects, Dialect::full_library) != 0 ? Dialect::full_library : dialects[0];
    strategy.keeps_others = !strategy.keeps_others;
    add(strategy.keeps_others ? "with the whole file" : "without the kernels of other binaries");
  }
  return more;
}

void FrontEnd::discover_includes() {
  Attempt attempt{first_strategy(*unit_)};
  (void)run(attempt, "#include <kiln_stops_here>\n");
  throw Failure("the compiler has a header kiln_stops_here");
}

bool FrontEnd::discover(const std::string& asked, const std::vector<std::string>& missing) {
  add_discovered(*unit_, asked, missing, discovered_);
  const Unit* extended = plan_.extend(*unit_, discovered_);
  return std::exchange(unit_, extended) != extended;
}

Ir FrontEnd::run(Attempt& attempt, std::string_view ending) {
  if (attempt.sees_all_kernels) {
    discovered_.sees_all_kernels = true;
    (void)discover("", {});
  }
  // A type may be absent only because this strategy lacks something else.
  for (std::set<std::size_t>& absent = attempt.strategy.absent_types = {};;) {
    try {
      Ir ir = run_once(attempt, ending);
      if (!discover(ir.asked, {})) {
        if (!attempt.strategy.keeps_others && may_lack_a_kernel(*unit_, ir)) throw Failure("");
        ir.provenance.log = with_own_names(*unit_, std::move(ir.provenance.log));
        return ir;
      }
    } catch (Failure& failure) {
      failure.log = with_own_names(*unit_, std::move(failure.log));
      if (failure.kind != Failure::Kind::rejected) throw;
      if (!discover(failure.asked, missing_headers(failure.log))) {
        if (!has_only_generated_errors(failure.log) || !ask_less(failure.log, attempt.strategy)) throw;
        attempt.reason = "without a type that kiln asked about";
        continue;
      }
    }
    absent.clear();
    attempt.reason = "with a header that only the compiler could name";
  }
}

Ir FrontEnd::run_once(const Attempt& attempt, std::string_view ending) {
  WrittenSource written = write_source(*unit_, attempt.strategy);
  written.source.text += ending;
  const cache::LibraryReads reads(written.source,
                                  unit_->is_full() || unit_->view.settings.target().backend() == Backend::cpu,
                                  unit_->closure->has_computed_includes);
  const std::optional<std::string> strays = reads.stat_signature_of_strays();
  if (const auto end = attempt.may_use_prefix && prefixes_ != nullptr && strays ? prefixes_->end_for(*unit_, written)
                                                                                : std::nullopt) {
    SourceSet rest = written.source;
    has_used_prefix_ =
        runner_.precompile(prefixes_->id_of(*end) + strays.value_or(""), take_prefix(*unit_, *end, rest));
    if (has_used_prefix_) written.source = std::move(rest);
  }
  Ir ir = runner_.front_end(std::move(written.source), attempt.reason);
  // Only a run without the prefix can give that warning its line.
  if (has(ir.provenance.log, prefix_place)) throw Failure("");
  discovered_.libraries = reads.complete(ir.provenance.inputs);
  return ir;
}

} // namespace kiln::rtc
