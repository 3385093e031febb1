#include "rtc/build/runner.hpp"

#include "rtc/toolchain/driver.hpp"

#include <fmt/format.h>

namespace kiln::rtc {

Runner::Runner(Worker& worker, const Tool& tool, const CompileOptions& options, const std::atomic<bool>& cancelled,
               std::vector<CompilerRun>& runs)
    : worker_(worker), tool_(tool), options_(options), runs_(runs),
      give_up_([this, &cancelled] { return is_late() || cancelled.load(); }) {
  for (const CompilerRun& earlier : runs) start_ -= earlier.time;
  worker.expect(tool.toolchain, tool.links, tool.identity.code);
}

bool Runner::is_late() const {
  return std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start_) > options_.time_limit;
}

void Runner::complete(Codegen& codegen) const {
  codegen.toolchain = tool_.toolchain;
  codegen.assembly = options_.assembly;
  codegen.keeps_folder = codegen.keeps_folder && options_.in_process;
}

template <class Result> Result Runner::run(Call call, CompilerRun record, bool in_fork) {
  complete(codegen_of(call));
  const auto start = Clock::now();
  std::optional<Reply> reply = in_fork ? worker_.run_in_fork(call, give_up_) : std::nullopt;
  // Only the fork has the prefix, but any worker can assemble.
  if (!reply && in_fork && (give_up_() || std::holds_alternative<SourceSet>(call)))
    reply = Failure("the compile worker has ended", give_up_() ? Failure::Kind::stopped : Failure::Kind::rejected);
  if (!reply) reply = worker_.run(call, give_up_);
  record.time = Clock::now() - start;
  runs_.push_back(std::move(record));

  if (Result* result = std::get_if<Result>(&*reply)) return std::move(*result);
  auto& failure = std::get<Failure>(*reply);
  if (failure.kind == Failure::Kind::unavailable) throw UnavailableError(failure.log);
  if (failure.kind == Failure::Kind::stopped && is_late())
    failure.log = fmt::format("the compiler passed its time limit of {} s and was stopped",
                              std::chrono::duration<double>(options_.time_limit).count());
  throw std::move(failure);
}

bool Runner::precompile(const std::string& prefix_id, SourceSet prefix) {
  complete(prefix.codegen);
  const auto start = Clock::now();
  bool has_parsed = false;
  worker_.fork_for(prefix_id_ = prefix_id, PrecompileRequest{std::move(prefix)}, give_up_, has_parsed);
  if (has_parsed)
    runs_.push_back(
        {"precompile", "its leading includes are parsed once, for all that share them", Clock::now() - start});
  return worker_.has_fork_for(prefix_id);
}

Ir Runner::front_end(SourceSet source, std::string reason) {
  const bool in_fork = source.has_prefix;
  return run<Ir>(std::move(source), {"front end", std::move(reason)}, in_fork);
}

Inspection Runner::inspect(SourceSet source, std::string reason) {
  return run<Inspection>(InspectRequest{std::move(source)}, {"inspect", std::move(reason)}, false);
}

Ir Runner::link(LinkRequest request) { return run<Ir>(std::move(request), {"link"}, false); }

Binary Runner::assemble(AssembleRequest request) {
  // The fork has the compiler loaded already.
  return run<Binary>(std::move(request), {"assemble"}, worker_.has_fork_for(prefix_id_));
}

Binary Runner::rebuild(RebuildRequest request) { return run<Binary>(std::move(request), {"assemble"}, false); }

Binary Runner::assemble_with_driver(AssembleRequest request, std::string reason) {
  complete(request.codegen);
  runs_.push_back({"assemble", std::move(reason)});
  return cuda::assemble_with_driver(request);
}

} // namespace kiln::rtc
