#include "src/support/system.hpp"
#include "tools/bench/harness/stopwatch.hpp"
#include "tools/bench/matrix/generate.hpp"
#include "tools/bench/matrix/market.hpp"
#include "tools/bench/spmv/contenders.hpp"
#include "tools/bench/spmv/report.hpp"

#include <spmv/program.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>

namespace kiln::bench {
namespace {

struct SpmvFlags : SessionFlags {
  std::vector<std::string> files{};
  std::vector<std::string> generators{};
  std::string nonzeros{};
  std::string precision{};
  std::vector<std::string> methods{};
  Scalars scalars{};
};

/// Measures every contender on one matrix.
class Comparison {
public:
  Comparison(const Session& session, const Csr& matrix, const std::string& precision, Scalars scalars)
      : session_(session), scalars_(scalars), problem_(session.device, matrix, precision == "float"),
        analysis_(analyse(matrix)),
        settings_(session.settings([&](Settings& settings) { derive_settings(settings, analysis_); })),
        report_{matrix.name,      matrix.rows,       matrix.columns,         matrix.nonzeros(),
                matrix.abs_sum(), analysis_.lengths, problem_.bytes(scalars)} {
    settings_.set("real", precision);
  }

  /// With no methods, the one that suits the matrix.
  MatrixReport run(std::vector<std::string> methods) {
    const std::string suited = choose_method(problem_.matrix, analysis_, session_.device.target().backend());
    if (methods.empty()) methods = {suited};
    if (const auto found = std::ranges::find(methods, suited); found != methods.end())
      std::rotate(methods.begin(), found, found + 1);
    for (const std::string& method : methods) add_kernel(method);
    add_baselines();
    measure();
    if (report_.bytes < 2.0 * static_cast<double>(session_.device.info().cache_bytes))
      report_.notes.emplace_back("this matrix is small enough to stay largely in the device's cache");
    return report_;
  }

private:
  Settings tuned(const std::string& method) const {
    Contender candidate;
    const Image* prepared = nullptr; // Kept alive by the candidate, so no other has its address.
    const auto prepare = [&](const Module& module) {
      if (&module.image() != prepared) candidate = kiln_contender(problem_, analysis_, module, method);
      prepared = &module.image();
    };
    // The tuner resets before each run, so building the tables is not timed.
    const TuneStep step{.run = [&](const Module&) { candidate.multiply(scalars_); },
                        .reset = prepare,
                        .check = [&](const Module&) { return problem_.verify(candidate, scalars_).wrong_rows == 0; }};
    return session_.tuned(settings_, kernels_of(method), step, problem_.stream);
  }

  void add_kernel(const std::string& method) {
    const Settings settings = session_.flags.tune ? tuned(method) : settings_;
    const Stopwatch watch;
    const Module module = session_.load(settings, kernels_of(method));
    const double compile_ms = watch.milliseconds();
    add(kiln_contender(problem_, analysis_, module, method),
        {.values = baked_values(settings, method), .compile_ms = compile_ms});
  }

  void add_baselines() {
    try {
      switch (session_.device.target().backend()) {
      case Backend::cuda:
        for (Contender& contender : cusparse_contenders(problem_)) add(std::move(contender), {.baseline = true});
        break;
      case Backend::cpu: add(eigen_contender(problem_), {.baseline = true}); break;
      case Backend::hip: report_.notes.emplace_back("no baseline: kiln has none for AMD GPUs"); break;
      }
    } catch (const UnavailableError& error) {
      const bool named = session_.device.target().backend() == Backend::cuda && environment("KILN_CUSPARSE");
      if (named) throw;
      report_.notes.push_back("no baseline: " + error.diagnostic().message);
    }
  }

  void add(Contender contender, SpmvResult result) {
    result.name = contender.name;
    result.setup_ms = contender.setup_ms;
    result.verdict = problem_.verify(contender, scalars_);
    report_.results.push_back(std::move(result));
    contenders_.push_back(std::move(contender));
  }

  /// The contenders take turns, so that drift in clocks or load falls on all alike.
  void measure() {
    constexpr int turn = 10;
    const SessionFlags& flags = session_.flags;
    for (const Contender& contender : contenders_) (void)problem_.time(contender, scalars_, flags.warmup);
    std::vector<std::vector<double>> samples(contenders_.size());
    for (int done = 0; done < flags.repeats; done += turn)
      for (std::size_t i = 0; i < contenders_.size(); ++i)
        std::ranges::copy(problem_.time(contenders_[i], scalars_, std::min(turn, flags.repeats - done)),
                          std::back_inserter(samples[i]));
    for (std::size_t i = 0; i < contenders_.size(); ++i) report_.results[i].ms = spread_of(samples[i]);
  }

  const Session& session_;
  Scalars scalars_;
  Problem problem_;
  Analysis analysis_;
  Settings settings_;
  MatrixReport report_;
  std::vector<Contender> contenders_;
};

/// Whether there were none.
bool print_wrong_results(const SpmvReport& report) {
  bool right = true;
  for (const MatrixReport& matrix : report.matrices)
    for (const SpmvResult& result : matrix.results) {
      if (result.verdict.wrong_rows == 0) continue;
      right = false;
      cli::print({.message = fmt::format("{} is wrong in {} of the {} rows of {}, first in row {}", result.name,
                                         result.verdict.wrong_rows, matrix.rows, matrix.name,
                                         result.verdict.first_wrong_row + 1)});
    }
  return right;
}

int run_spmv(const SpmvFlags& flags) {
  std::vector<std::string> generators = parse_names(flags.generators, generator_names(), "--generate");
  if (generators.empty() && flags.files.empty()) generators = generator_names();
  if (generators.empty() && !flags.nonzeros.empty()) throw InputError("--nonzeros is for --generate, not --matrix");
  if (generators.size() + flags.files.size() > 1 && !flags.tune_out.empty())
    throw InputError("--tune-out holds the values for one matrix; name one with --matrix or --generate");
  if (!std::isfinite(flags.scalars.alpha) || !std::isfinite(flags.scalars.beta))
    throw InputError("--alpha and --beta must be finite");
  const auto methods = parse_names(flags.methods, {"rows", "staged", "balanced"}, "--method");

  const Session session(flags, spmv::program());
  const char* usual_size = session.device.target().backend() == Backend::cpu ? "1M" : "50M";
  const std::uint64_t nonzeros = parse_count(flags.nonzeros.empty() ? usual_size : flags.nonzeros, "--nonzeros");
  SpmvReport report{.device = session.device.info(),
                    .precision = flags.precision.empty() ? session.settings().value("real").text() : flags.precision,
                    .scalars = flags.scalars};
  const auto compare = [&](const Csr& matrix) {
    report.matrices.push_back(Comparison(session, matrix, report.precision, flags.scalars).run(methods));
    if (flags.json) return;
    std::cout << (report.matrices.size() == 1 ? heading_text(report) : "") << matrix_text(report.matrices.back())
              << std::flush;
  };
  for (const std::string& file : flags.files) compare(read_matrix_market(file));
  for (const std::string& kind : generators) compare(generate_matrix(kind, nonzeros));
  std::cout << (flags.json ? to_json(report) : summary_text(report)) << std::flush;
  return print_wrong_results(report) ? 0 : 1;
}

} // namespace

void define_spmv(const cli::Command& command) {
  const auto flags = std::make_shared<SpmvFlags>();
  flags->repeats = 50;
  command.option("--matrix", &flags->files, "A Matrix Market file; repeatable", "FILE");
  command.option("--generate", &flags->generators,
                 "stencil7, stencil27, banded, random, powerlaw or all (the default with no --matrix)", "LIST");
  command.option("--nonzeros", &flags->nonzeros, "Of a generated matrix (default: 50M; on the CPU 1M)", "N");
  command.choice("--precision", flags->precision, {"float", "double"}, "Default: the parameter `real`, double");
  command.option("--alpha", &flags->scalars.alpha, "In y = alpha A x + beta y (default: 1)", "X");
  command.option("--beta", &flags->scalars.beta, "Likewise (default: 0)", "X");
  command.option("--method", &flags->methods, "rows, staged, balanced or all (default: what suits the matrix)", "LIST");
  flags->declare_for_benchmark(command);
  command.action([flags] { return run_spmv(*flags); });
}

} // namespace kiln::bench
