#include "src/support/library.hpp"
#include "src/support/process.hpp"
#include "src/support/system.hpp"
#include "tools/bench/harness/compare.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

// `kiln selftest` on each shipped program: with an empty cache, then again with nothing changed.
namespace {

namespace fs = std::filesystem;
using namespace kiln;

/// Runs the whole command, as CI does, and gives its JSON report.
std::string selftest_report(const fs::path& defaults, const fs::path& folder) {
  Invocation command{.arguments = {executable_path().parent_path() / "kiln", "selftest", defaults, "--cache",
                                   folder / "cache", "--out", folder / "report.json"}};
  for (const char* target : {"sm_75", "sm_80", "sm_90", "sm_120", "gfx906", "gfx90a", "gfx942", "gfx1100", "cpu"})
    command.arguments.insert(command.arguments.end(), {"--target", target});
  command.environment = whole_environment();
  const Descriptor discard(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  const int status = Child(command, {-1, discard.get(), STDERR_FILENO}).wait().value();
  if (WIFEXITED(status) && WEXITSTATUS(status) == 3)
    throw UnavailableError("it needs NVRTC, hiprtc and a host compiler");
  if (status != 0) throw Error("the self-test of " + defaults.string() + " failed");
  return read_file(folder / "report.json").value();
}

void measure_reruns() {
  constexpr int reruns = 7;
  const fs::path params = fs::path(__FILE__).parent_path() / "../../../params";
  fmt::print("selftest on 9 targets   first run     rerun   ratio   (a rerun is to take under 1 s)\n");
  for (const char* name : {"tracker", "memory", "spmv"}) {
    const TemporaryDirectory folder;
    const fs::path defaults = (params / name).replace_extension(".json");
    std::string first;
    const double cold = benchmarks::seconds([&] { first = selftest_report(defaults, folder.path()); });
    const auto rerun = [&] {
      return benchmarks::seconds([&] {
        if (selftest_report(defaults, folder.path()) != first) throw Error("a rerun gave another report");
      });
    };
    const double warm = benchmarks::in_turn(reruns, {rerun}).front();
    fmt::print("  {:<20} {:8.2f} s {:7.3f} s {:6.0f}x   same report\n", name, cold, warm, cold / warm);
  }
}

} // namespace

int main() { return kiln::benchmarks::run("selftest", measure_reruns); }
