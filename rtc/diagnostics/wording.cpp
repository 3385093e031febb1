#include "rtc/diagnostics/wording.hpp"

#include "rtc/toolchain/elf.hpp"
#include "rtc/toolchain/requests.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

/// A linker's line about a name that no source defines, or two do; empty for any other.
std::string link_fault(std::string_view line) {
  const auto after = [&](std::string_view words) { return line.substr(line.find(words) + words.size()); };
  const auto twice = [](std::string_view name) {
    return "error: '" + demangle_symbol(name) + "' is defined in more than one of the linked sources\n";
  };
  if (has(line, "error: undefined ") && has(line, " symbol: ")) return never_defined(after(" symbol: "));
  if (has(line, "undefined reference to `"))
    return never_defined(split(after("undefined reference to `"), '\'').front());
  if (has(line, "duplicate symbol: ")) return twice(after("duplicate symbol: "));
  if (has(line, "Linking globals named '")) return twice(split(after("Linking globals named '"), '\'').front());
  return "";
}

std::string_view advice_on_amd(std::string_view line) {
  if (!has(line, "error: ")) return "";
  if (has(line, "' file not found") &&
      has_any(line, {"'cub/", "'thrust/", "'cuda/", "'nv/", "'mma.h", "'cooperative_groups/", "'curand"}))
    return R"(: it is one of NVIDIA's, which HIP lacks; give the kernel "backends": ["cuda"] in the defaults file)";
  if ((has(line, "constraint '") && has(line, "' in asm")) ||
      has_any(line, {"error: invalid instruction", "error: cannot compile inline asm"}))
    return R"(; if this is PTX, give the kernel "backends": ["cuda"] in the defaults file)";
  return "";
}

/// An error about what only a GPU can run; empty for any other line.
std::string fault_on_cpu(std::string_view line) {
  constexpr std::string_view advice = "; give the kernel \"backends\": [\"cuda\"], and keep this code from the CPU "
                                      "with a source of its own or #if !KILN_BACKEND_CPU\n";
  const std::size_t level = std::min({line.find(": error: "), line.find(": fatal error: "), line.find(": Error: ")});
  if (level == line.npos) return "";
  const std::string place = std::string(line.substr(0, level)) + ": error: ";
  const std::string_view message = line.substr(level);
  if (has_any(message, {"No such file", "file not found"}) &&
      has_any(message, {"cub/", "thrust/", "cuda/", "rocprim/", "mma.h", "cuda_", "cooperative_groups/"}))
    return place + "the CPU back end has no CUB, Thrust or other GPU library" + std::string(advice);
  if (has_any(message, {": Error: ", "'asm'", " asm", "invalid instruction mnemonic", "invalid register name",
                        "operand constraint", "output constraint"}))
    return place + "the CPU back end cannot run inline PTX or other GPU assembly" + std::string(advice);
  return "";
}

} // namespace

std::string in_plain_words(std::string_view log, Backend backend) {
  std::string text;
  for (const std::string_view line : split(log, '\n')) {
    if (has_any(line, {"ld returned", "command failed with exit code"}) || line.starts_with(">>>")) continue;
    std::string words = link_fault(line);
    if (words.empty() && backend == Backend::cpu) words = fault_on_cpu(line);
    std::string original(line);
    if (!words.empty()) {
      if (!has(text, words)) text += words;
      // The original stays as a note: it has the detail, and the fault is counted once.
      for (const char* level : {" fatal error: ", " error: ", " Error: "})
        original = replace_all(std::move(original), level, " note: ");
      if (original.starts_with("error: ")) continue;
    }
    text.append(original).append(backend == Backend::hip ? advice_on_amd(original) : "").append("\n");
  }
  return text;
}

} // namespace kiln::rtc
